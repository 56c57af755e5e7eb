CREATE TABLE t AS SELECT * FROM VALUES (1, 'tea'), (2, 'jam'), (2, 'jam') AS t (id, item);
INSERT INTO t VALUES (2, 'jam'), (3, NULL);
UPDATE t SET item = 'rye' WHERE id = 1;
SELECT * FROM table_diff('t', 0) ORDER BY id, _change_type
--> Created table dbo.t with 3 rows
--> Inserted 2 rows into dbo.t
--> num_affected_rows: bigint
--> 1
--> Updated 1 row in dbo.t
--> id: int | item: string | _change_type: string
--> 1 | tea | delete
--> 1 | rye | insert
--> 2 | jam | insert
--> 3 | NULL | insert

SELECT * FROM table_diff('t', 0, 1) ORDER BY id;
SELECT * FROM table_diff('t', 1, 0) ORDER BY id
--> id: int | item: string | _change_type: string
--> 2 | jam | insert
--> 3 | NULL | insert
--> id: int | item: string | _change_type: string
--> 2 | jam | delete
--> 3 | NULL | delete

INSERT OVERWRITE t SELECT * FROM t;
SELECT count(*) AS n FROM table_diff('t', 2, 3)
--> Overwrote dbo.t with 5 rows
--> n: bigint
--> 0

ALTER TABLE t ADD COLUMNS (price INT);
UPDATE t SET price = 4 WHERE id = 3;
SELECT * FROM table_diff('t', 3) ORDER BY _change_type
--> Altered table dbo.t
--> num_affected_rows: bigint
--> 1
--> Updated 1 row in dbo.t
--> id: int | item: string | price: int | _change_type: string
--> 3 | NULL | NULL | delete
--> 3 | NULL | 4 | insert

SELECT * FROM table_diff('t', 9)
--> error DELTA_VERSION_NOT_FOUND at «table_diff('t', 9)»
--> There is no version 9. The newest is 5.

SELECT * FROM table_diff('t')
--> error WRONG_NUM_ARGS.WITHOUT_SUGGESTION at «table_diff('t')»
--> `table_diff` takes a table's name, a version or time, and perhaps another.

SELECT action, rows, path LIKE '%.parquet' AS is_file, bytes > 0 AS has_bytes FROM table_log('t', 0) ORDER BY action;
SELECT get_json_object(entry, '$.operation') AS operation FROM table_log('t') WHERE action = 'commitInfo';
SELECT action FROM table_log('t', 4) ORDER BY action
--> action: string | rows: bigint | is_file: boolean | has_bytes: boolean
--> add | 3 | true | true
--> commitInfo | NULL | NULL | NULL
--> metaData | NULL | NULL | NULL
--> protocol | NULL | NULL | NULL
--> operation: string
--> UPDATE
--> action: string
--> commitInfo
--> metaData

SELECT * FROM table_log('t', 9)
--> error DELTA_VERSION_NOT_FOUND at «table_log('t', 9)»
--> The log has no version 9. The newest is 5.

CREATE TABLE r AS SELECT 1 AS id;
CREATE MATERIALIZED LAKE VIEW v AS SELECT id * 10 AS n FROM r;
CREATE OR REPLACE MATERIALIZED LAKE VIEW v AS SELECT id * 20 AS n FROM r;
SELECT * FROM table_diff('v', 0) ORDER BY n
--> Created table dbo.r with 1 row
--> Created materialized lake view dbo.v with 1 row
--> Replaced materialized lake view dbo.v with 1 row
--> n: int | _change_type: string
--> 10 | delete
--> 20 | insert
