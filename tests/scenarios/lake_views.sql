CREATE SCHEMA bronze; CREATE SCHEMA SILVER; CREATE TABLE bronze.orders (id INT, qty INT, region STRING);
INSERT INTO bronze.orders VALUES (1, 2, 'north'), (2, 0, 'north'), (3, NULL, 'south'), (4, 500, NULL), (5, 1, 'south')
--> notice: Fabric keeps no materialized lake views in a schema named in capitals. mlv calls this one silver.
--> Created schema bronze
--> Created schema silver
--> Created table bronze.orders
--> Inserted 5 rows into bronze.orders

CREATE MATERIALIZED LAKE VIEW silver.Orders
TBLPROPERTIES (delta.enableChangeDataFeed = true) COMMENT "Clean, isn't it"
(CONSTRAINT has_id CHECK (id IS NOT NULL),
 CONSTRAINT sold CHECK ((qty > 0) AND (qty < 100)) ON MISMATCH DROP,
 CONSTRAINT placed CHECK (region IS NOT NULL) ON MISMATCH DROP)
PARTITIONED BY (region)
AS SELECT * FROM bronze.orders -- all of them
--> Created materialized lake view silver.orders with 2 rows (3 dropped)

SELECT * FROM silver.orders ORDER BY id; SELECT * FROM dropped_rows('silver.orders') ORDER BY id; SELECT violations FROM sys.view_runs
--> id: int | qty: int | region: string
--> 1 | 2 | north
--> 5 | 1 | south
--> id: int | qty: int | region: string | _violations: array<string>
--> 2 | 0 | north | [sold]
--> 3 | NULL | south | [sold]
--> 4 | 500 | NULL | [sold, placed]
--> violations: string
--> {"has_id":0,"sold":3,"placed":1}

SHOW MATERIALIZED LAKE VIEWS IN silver; SHOW CREATE MATERIALIZED LAKE VIEW silver.orders
--> namespace: string | name: string
--> silver | orders
--> createtab_stmt: string
--> CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.orders (
-->   CONSTRAINT has_id CHECK (id IS NOT NULL) ON MISMATCH FAIL,
-->   CONSTRAINT sold CHECK ((qty > 0) AND (qty < 100)) ON MISMATCH DROP,
-->   CONSTRAINT placed CHECK (region IS NOT NULL) ON MISMATCH DROP
--> )
--> PARTITIONED BY (region)
--> COMMENT 'Clean, isn\'t it'
--> TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')
--> AS SELECT * FROM bronze.orders

CREATE MATERIALIZED LAKE VIEW IF NOT EXISTS silver.orders AS SELECT 1 AS other
--> silver.orders already exists

CREATE MATERIALIZED LAKE VIEW silver.orders AS SELECT 1 AS other
--> error TABLE_OR_VIEW_ALREADY_EXISTS at «silver.orders»
--> There is already a materialized lake view called silver.orders.
--> Add OR REPLACE to replace it, or IF NOT EXISTS to keep it.

-- FAIL wins over DROP, and the last good version stays.
INSERT INTO bronze.orders VALUES (NULL, 0, 'west'); VALIDATE MATERIALIZED LAKE VIEW silver.orders
--> Inserted 1 row into bronze.orders
--> constraint: string | on_mismatch: string | rows_checked: bigint | violations: bigint | example: string
--> has_id | FAIL | 6 | 1 | id = NULL, qty = 0, region = west
--> sold | DROP | 6 | 4 | id = 2, qty = 0, region = north
--> placed | DROP | 6 | 1 | id = 4, qty = 500, region = NULL
--> Checked 6 rows: a refresh of silver.orders would fail

REFRESH MATERIALIZED LAKE VIEW silver.orders
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> silver.orders | Failed | FullRefresh | bronze.orders changed, and a view this small is quicker to rebuild | 0 | 0 | 0 | 6 | * | * | [MLV_CONSTRAINT_NOT_MET] A row breaks the constraint `has_id`, CHECK (id IS NOT NULL): id = NULL, qty = 0, region = west
--> Refreshed 0 of 1 view
--> error MLV_CONSTRAINT_NOT_MET at «REFRESH MATERIALIZED LAKE VIEW silver.orders»
--> silver.orders failed: A row breaks the constraint `has_id`, CHECK (id IS NOT NULL): id = NULL, qty = 0, region = west
--> Mend the source, or add ON MISMATCH DROP to leave such rows out. A check that gives NULL counts as broken.

--! reopen
SELECT count(*) AS kept, (SELECT count(*) FROM dropped_rows('silver.orders')) AS dropped FROM silver.orders
--> kept: bigint | dropped: bigint
--> 2 | 3

CREATE MATERIALIZED LAKE VIEW never (CONSTRAINT has_id CHECK (id IS NOT NULL)) AS SELECT * FROM bronze.orders
--> error MLV_CONSTRAINT_NOT_MET at «id IS NOT NULL»
--> A row breaks the constraint `has_id`, CHECK (id IS NOT NULL): id = NULL, qty = 0, region = west
--> Mend the source, or add ON MISMATCH DROP to leave such rows out. A check that gives NULL counts as broken.

SHOW TABLES
--> namespace: string | tableName: string | isTemporary: boolean

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.orders AS SELECT region, sum(qty) AS total FROM bronze.orders GROUP BY region;
SELECT * FROM silver.orders ORDER BY region; SELECT * FROM dropped_rows('silver.orders')
--> Replaced materialized lake view silver.orders with 4 rows
--> region: string | total: bigint
--> NULL | 500
--> north | 2
--> south | 1
--> west | 0
--> region: string | total: bigint | _violations: array<string>

INSERT INTO silver.orders VALUES ('east', 1)
--> error MLV_WRITE_NOT_ALLOWED at «silver.orders»
--> silver.orders is a materialized lake view, so only its query fills it.
--> Change its sources and REFRESH it, or change its definition with CREATE OR REPLACE.

COPY INTO silver.orders FROM 'Files/in' FILEFORMAT = CSV
--> error MLV_WRITE_NOT_ALLOWED at «silver.orders»
--> silver.orders is a materialized lake view, so only its query fills it.
--> Change its sources and REFRESH it, or change its definition with CREATE OR REPLACE.

CREATE OR REPLACE TABLE silver.orders (id INT)
--> error TABLE_OR_VIEW_ALREADY_EXISTS at «silver.orders»
--> There is already a materialized lake view called silver.orders.
--> Choose another name, or first run DROP MATERIALIZED LAKE VIEW silver.orders.

DROP TABLE silver.orders
--> error WRONG_COMMAND_FOR_OBJECT_TYPE at «silver.orders»
--> silver.orders is a materialized lake view, not a table.
--> Use DROP MATERIALIZED LAKE VIEW.

REFRESH MATERIALIZED LAKE VIEW bronze.orders
--> error WRONG_COMMAND_FOR_OBJECT_TYPE at «bronze.orders»
--> bronze.orders is a table, not a materialized lake view.

CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM bronze.orders VERSION AS OF 1
--> error MLV_TIME_TRAVEL_NOT_ALLOWED at «bronze.orders VERSION AS OF 1»
--> A materialized lake view follows its sources, so its query cannot pin one to a version or a time.

CREATE TEMP VIEW scratch AS SELECT 1 AS a; CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM scratch
--> Created temporary view scratch
--> error INVALID_TEMP_OBJ_REFERENCE at «scratch»
--> scratch is a temporary view, which ends with this session, so a stored definition cannot read it.
--> Make it with CREATE VIEW instead.

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty > 0)) AS SELECT qty AS quantity FROM bronze.orders
--> error MLV_CONSTRAINT_SCHEMA_VIOLATION at «qty»
--> There is no column `qty`. A constraint sees the columns that the view's query gives.
--> The columns are `quantity`.

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty)) AS SELECT qty FROM bronze.orders
--> error DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN at «qty»
--> A CHECK must be true or false, and this is INT.

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (count(*) > 0)) AS SELECT qty FROM bronze.orders
--> error MISSING_GROUP_BY at «SELECT qty FROM bronze.orders»
--> A constraint checks one row at a time, so it cannot aggregate.

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty IN (SELECT id FROM bronze.orders))) AS SELECT qty FROM bronze.orders
--> error MLV_CONSTRAINT_SCHEMA_VIOLATION at «qty IN (SELECT id FROM bronze.orders)»
--> A constraint sees only the view's own columns. Join the other table in the query.

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty > 0), CONSTRAINT C CHECK (qty > 1)) AS SELECT qty FROM bronze.orders
--> error DELTA_CONSTRAINT_ALREADY_EXISTS at «C»
--> Two constraints are called `C`.

CREATE MATERIALIZED VIEW v AS SELECT 1 AS a
--> error PARSE_SYNTAX_ERROR at «MATERIALIZED»
--> Syntax error at or near 'MATERIALIZED': expected SCHEMA, TABLE, VIEW, SHORTCUT or MATERIALIZED LAKE VIEW.
--> Fabric spells it MATERIALIZED LAKE VIEW.

-- Every dropped row is counted, and the first are kept.
CREATE MATERIALIZED LAKE VIEW picky (CONSTRAINT rare CHECK (id < 5) ON MISMATCH DROP) AS SELECT id FROM range(30000);
SELECT count(*) AS kept FROM dropped_rows('picky')
--> notice: dbo.picky dropped 29995 rows, and keeps at most 10000 of them.
--> Created materialized lake view dbo.picky with 5 rows (29995 dropped)
--> kept: bigint
--> 10000

ALTER MATERIALIZED LAKE VIEW picky RENAME TO silver.choosy; REFRESH MATERIALIZED LAKE VIEW silver.choosy;
SELECT view, rows, rows_dropped FROM sys.views ORDER BY view
--> Renamed dbo.picky to silver.choosy
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> silver.choosy | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 1 view
--> view: string | rows: bigint | rows_dropped: bigint
--> silver.choosy | 5 | 29995
--> silver.orders | 4 | 0

DROP MATERIALIZED LAKE VIEW silver.choosy; DROP MATERIALIZED LAKE VIEW IF EXISTS silver.choosy
--> Dropped materialized lake view silver.choosy
--> silver.choosy does not exist
