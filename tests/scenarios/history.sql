--! put Files/in/1.csv "id\n1\n"
CREATE TABLE t (id INT);
COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS (header = true)
--> Created table dbo.t
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.t

--! put Files/in/2.csv "id\n2\n"
COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS (header = true);
ALTER TABLE t ADD COLUMN note STRING
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.t
--> Altered table dbo.t

SELECT * FROM t VERSION AS OF 1 old JOIN delta.`Tables/dbo/t` new ON new.id > old.id
--> id: int | id: int | note: string
--> 1 | 2 | NULL

SELECT * FROM t VERSION AS OF 9
--> error DELTA_VERSION_NOT_FOUND at «t VERSION AS OF 9»
--> There is no version 9. The newest is 3.

SELECT * FROM t VERSION AS OF 1.5
--> error INVALID_TIME_TRAVEL_SPEC at «t VERSION AS OF 1.5»
--> A version is a whole number from 0.

SELECT * FROM t TIMESTAMP AS OF 'yesterday-ish'
--> error INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT at «t TIMESTAMP AS OF 'yesterday-ish'»
--> This is not a time. Write one such as '2026-03-01 08:00:00'.

SELECT * FROM table_changes('t', 0)
--> error DELTA_MISSING_CHANGE_DATA at «table_changes('t', 0)»
--> No change data was recorded for version 0, since delta.enableChangeDataFeed was not true.

-- The file whose rows went away loads again, and the other does not.
RESTORE t VERSION AS OF 1;
COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS (header = true);
SELECT * FROM t ORDER BY id
--> table_size_after_restore: bigint | num_of_files_after_restore: bigint | num_removed_files: bigint | num_restored_files: bigint | removed_files_size: bigint | restored_files_size: bigint
--> * | 1 | 1 | 0 | * | *
--> Restored dbo.t to version 1
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.t
--> id: int
--> 1
--> 2

SELECT version, operation, readVersion, isBlindAppend FROM (DESCRIBE HISTORY t)
--> version: bigint | operation: string | readVersion: bigint | isBlindAppend: boolean
--> 5 | COPY INTO | 4 | true
--> 4 | RESTORE | 3 | false
--> 3 | ADD COLUMNS | 2 | true
--> 2 | COPY INTO | 1 | true
--> 1 | COPY INTO | 0 | true
--> 0 | CREATE TABLE | NULL | true

CREATE VIEW p AS SELECT * FROM t;
SELECT * FROM p VERSION AS OF 0
--> Created view dbo.p
--> error EXPECT_TABLE_NOT_VIEW at «p VERSION AS OF 0»
--> p is not a Delta table, so it has no versions.

-- Files and tables are read where they are.
CREATE TABLE delta.`Files/outside` AS SELECT 3 AS id;
CREATE SHORTCUT far TO 'Files/outside';
CREATE MATERIALIZED LAKE VIEW v AS SELECT id FROM far UNION ALL SELECT CAST(_c0 AS INT) FROM csv.`Files/in/1.csv`;
SELECT * FROM v ORDER BY id
--> Created table delta.`Files/outside` with 1 row
--> Created shortcut dbo.far
--> Created materialized lake view dbo.v with 3 rows
--> id: int
--> NULL
--> 1
--> 3

--! lineage
SHOW SHORTCUTS;
SHOW CREATE SHORTCUT far
--> csv.`Files/in/1.csv` (files) reads []
--> dbo.far (shortcut) reads []
--> dbo.v (materialized lake view, stale) reads [csv.`Files/in/1.csv`, dbo.far]
--> namespace: string | name: string
--> dbo | far
--> createtab_stmt: string
--> CREATE SHORTCUT dbo.far TO 'Files/outside'

INSERT INTO far VALUES (4)
--> error MLV_WRITE_NOT_ALLOWED at «far»
--> dbo.far is a shortcut, which is only read. Write to its table as delta.`address`.

ALTER TABLE far RENAME TO distant;
DROP TABLE distant;
SELECT * FROM delta.`Files/outside`
--> notice: dbo.far is still read by dbo.v, which will fail until it is back or they are redefined.
--> Renamed dbo.far to dbo.distant
--> Dropped shortcut dbo.distant
--> id: int
--> 3

DROP TABLE delta.`Files/outside`
--> error DELTA_OPERATION_NOT_ALLOWED at «delta.`Files/outside`»
--> Only what the lake has a name for can be dropped or renamed, not a path.

CREATE SHORTCUT lost TO 'Files/nothing'
--> error DELTA_MISSING_DELTA_TABLE at «'Files/nothing'»
--> There is no Delta table at 'Files/nothing': no _delta_log can be read there.

SELECT * FROM parquet.`Files/../../etc`
--> error MLV_INVALID_PATH at «parquet.`Files/../../etc`»
--> 'Files/../../etc' is not a path under the lake's Files/ folder.

PUBLISH LAKE TO 'Files/site';
SELECT * FROM delta.`Files/site/Tables/dbo/t` ORDER BY id;
SELECT * FROM delta.`Files/site/Tables/dbo/t` VERSION AS OF 1
--> Published 2 tables to Files/site
--> id: int
--> 1
--> 2
--> error DELTA_VERSION_NOT_FOUND at «delta.`Files/site/Tables/dbo/t` VERSION AS OF 1»
--> The log no longer reaches back to version 1.
