CREATE SCHEMA s; USE s; CREATE TABLE t AS SELECT id FROM range(4);
CREATE VIEW evens (n) COMMENT 'Even ids' AS SELECT id FROM t WHERE id % 2 = 0;
CREATE TEMPORARY VIEW big AS SELECT n FROM evens WHERE n > 0;
USE dbo;
SELECT * FROM s.evens ORDER BY n; SELECT * FROM big; SHOW VIEWS IN s; DESCRIBE big; SHOW CREATE VIEW s.evens
--> Created schema s
--> Using schema s
--> Created table s.t with 4 rows
--> Created view s.evens
--> Created temporary view big
--> Using schema dbo
--> n: bigint
--> 0
--> 2
--> n: bigint
--> 2
--> namespace: string | viewName: string | isTemporary: boolean
--> s | evens | false
--> '' | big | true
--> col_name: string | data_type: string | comment: string
--> n | bigint | NULL
--> createtab_stmt: string
--> USE s;
--> CREATE VIEW s.evens (n)
--> COMMENT 'Even ids'
--> AS SELECT id FROM t WHERE id % 2 = 0

CREATE VIEW stored AS SELECT * FROM big
--> error INVALID_TEMP_OBJ_REFERENCE at «big»
--> big is a temporary view, which ends with this session, so a stored definition cannot read it.
--> Make it with CREATE VIEW instead.

CREATE OR REPLACE TEMP VIEW big AS SELECT * FROM big
--> error RECURSIVE_VIEW at «CREATE OR REPLACE TEMP VIEW big AS SELECT * FROM big»
--> The temporary view `big` would read itself. To read a table of that name, put its schema before it.

CREATE VIEW s.outer_view AS SELECT * FROM s.evens; CREATE OR REPLACE VIEW s.evens AS SELECT * FROM s.outer_view
--> Created view s.outer_view
--> error MLV_CYCLE at «s.evens»
--> s.evens would depend on itself: s.evens reads s.outer_view reads s.evens.

-- A temporary view hides a table from this session, but not from a stored view.
USE s; CREATE TEMP VIEW t AS SELECT 99L AS id; SELECT id FROM t UNION ALL SELECT n FROM evens ORDER BY 1; USE dbo
--> Using schema s
--> Created temporary view t
--> id: bigint
--> 0
--> 2
--> 99
--> Using schema dbo

INSERT INTO s.evens VALUES (1)
--> error EXPECT_TABLE_NOT_VIEW at «s.evens»
--> s.evens is a view, so it holds no rows of its own.

DROP TABLE s.evens
--> error WRONG_COMMAND_FOR_OBJECT_TYPE at «s.evens»
--> s.evens is a view, not a table.
--> Use DROP VIEW.

--! reopen
SELECT * FROM big
--> error TABLE_OR_VIEW_NOT_FOUND at «big»
--> There is no table or view dbo.big.

ALTER VIEW s.evens RENAME TO pairs; SELECT count(*) AS n FROM s.pairs
--> notice: s.evens is still read by s.outer_view, which will fail until it is back or they are redefined.
--> Renamed s.evens to s.pairs
--> n: bigint
--> 2

SELECT * FROM s.outer_view
--> error TABLE_OR_VIEW_NOT_FOUND at «s.outer_view»
--> In the view s.outer_view: There is no table or view s.evens.

DROP VIEW s.outer_view; DROP VIEW s.pairs; SHOW TABLES IN s
--> Dropped view s.outer_view
--> Dropped view s.pairs
--> namespace: string | tableName: string | isTemporary: boolean
--> s | t | false

-- A variable may name a view, but cannot stand in the text that is stored.
DECLARE chosen = 'dbo.named';
CREATE VIEW IDENTIFIER(chosen) AS SELECT 1 AS id;
CREATE MATERIALIZED LAKE VIEW IDENTIFIER(chosen || '_lake') (CONSTRAINT positive CHECK (id > 0)) AS SELECT id FROM dbo.named;
CREATE VIEW IDENTIFIER(chosen || '_again') AS SELECT * FROM IDENTIFIER(CHOSEN)
--> Declared chosen
--> Created view dbo.named
--> Created materialized lake view dbo.named_lake with 1 row
--> error UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT at «CHOSEN»
--> A view's definition cannot hold a parameter or a variable.
