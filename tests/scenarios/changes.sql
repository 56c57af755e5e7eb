CREATE TABLE stock (id INT NOT NULL, item VARCHAR(8), qty INT, shop STRING) PARTITIONED BY (shop)
TBLPROPERTIES (delta.enableChangeDataFeed = true);
INSERT INTO stock VALUES (1, 'tea', 5, 'a'), (2, 'cocoa', 0, 'a'), (3, 'milk', NULL, 'b'), (4, 'rice', 9, NULL)
--> Created table dbo.stock
--> Inserted 4 rows into dbo.stock

UPDATE stock s SET s.qty = qty + 1, shop = 'c' WHERE item LIKE 't%';
DELETE FROM stock WHERE qty < 1;
SELECT * FROM stock ORDER BY id
--> num_affected_rows: bigint
--> 1
--> Updated 1 row in dbo.stock
--> num_affected_rows: bigint
--> 1
--> Deleted 1 row from dbo.stock
--> id: int | item: string | qty: int | shop: string
--> 1 | tea | 6 | c
--> 3 | milk | NULL | b
--> 4 | rice | 9 | NULL

-- A NULL condition takes no row, and a statement that changes nothing makes no version.
UPDATE stock SET qty = 0 WHERE qty > 100;
SELECT max(version) FROM (DESCRIBE HISTORY stock)
--> num_affected_rows: bigint
--> 0
--> Updated 0 rows in dbo.stock
--> max(version): bigint
--> 3

MERGE INTO stock t USING (VALUES (1, 'tea', 0, 'c'), (3, 'oat milk', 2, 'b'), (5, 'salt', 1, 'a'), (6, 'none', 0, 'a')) AS s(id, item, qty, shop)
ON t.id = s.id
WHEN MATCHED AND s.qty = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET *
WHEN NOT MATCHED AND qty > 0 THEN INSERT *
WHEN NOT MATCHED BY SOURCE THEN UPDATE SET qty = -qty;
SELECT * FROM stock ORDER BY id
--> num_affected_rows: bigint | num_updated_rows: bigint | num_deleted_rows: bigint | num_inserted_rows: bigint
--> 4 | 2 | 1 | 1
--> Merged into dbo.stock: 2 updated, 1 deleted, 1 inserted
--> id: int | item: string | qty: int | shop: string
--> 3 | oat milk | 2 | b
--> 4 | rice | -9 | NULL
--> 5 | salt | 1 | a

SELECT _commit_version, _change_type, id, qty, shop FROM table_changes('stock', 1) ORDER BY ALL
--> _commit_version: bigint | _change_type: string | id: int | qty: int | shop: string
--> 1 | insert | 1 | 5 | a
--> 1 | insert | 2 | 0 | a
--> 1 | insert | 3 | NULL | b
--> 1 | insert | 4 | 9 | NULL
--> 2 | update_postimage | 1 | 6 | c
--> 2 | update_preimage | 1 | 5 | a
--> 3 | delete | 2 | 0 | a
--> 4 | delete | 1 | 6 | c
--> 4 | insert | 5 | 1 | a
--> 4 | update_postimage | 3 | 2 | b
--> 4 | update_postimage | 4 | -9 | NULL
--> 4 | update_preimage | 3 | NULL | b
--> 4 | update_preimage | 4 | 9 | NULL

SELECT version, operation, operationParameters.predicate, operationMetrics.numCopiedRows, operationMetrics.numSourceRows,
  operationMetrics.numTargetRowsNotMatchedBySourceUpdated AS by_source
FROM (DESCRIBE HISTORY stock LIMIT 3)
--> version: bigint | operation: string | predicate: string | numCopiedRows: string | numSourceRows: string | by_source: string
--> 4 | MERGE | ["t.id = s.id"] | NULL | 4 | 1
--> 3 | DELETE | ["qty < 1"] | 0 | NULL | NULL
--> 2 | UPDATE | ["item LIKE 't%'"] | 1 | NULL | NULL

MERGE INTO stock t USING (VALUES (3), (3)) AS s(id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET qty = 1
--> error DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE at «MERGE INTO stock t USING»
--> Several source rows match one row of the target, so it is not clear which should change it.
--> Keep one source row a key, such as the first by row_number() OVER (PARTITION BY key ORDER BY ...).

-- Repeats are harmless where the only clause deletes.
WITH gone AS (SELECT 3 AS id UNION ALL SELECT 3)
MERGE INTO stock USING gone ON stock.id = gone.id WHEN MATCHED THEN DELETE
--> num_affected_rows: bigint | num_updated_rows: bigint | num_deleted_rows: bigint | num_inserted_rows: bigint
--> 1 | 0 | 1 | 0
--> Merged into dbo.stock: 0 updated, 1 deleted, 0 inserted

MERGE INTO stock t USING (SELECT 7 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *
--> error DELTA_MERGE_UNRESOLVED_EXPRESSION at «WHEN NOT MATCHED THEN INSERT *»
--> * takes every column from the source, which has no `item`.

MERGE INTO stock t USING (SELECT 7 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, qty) VALUES (s.id, t.qty)
--> error UNRESOLVED_COLUMN.WITH_SUGGESTION at «t.qty»
--> `t.qty` cannot be resolved: there is no table or alias `t` here. The query has `s`.
--> Did you mean `s.qty`?

MERGE WITH SCHEMA EVOLUTION INTO stock t USING (VALUES (5, true), (7, false)) AS s(id, fresh) ON t.id = s.id
WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
SELECT * FROM stock ORDER BY id
--> num_affected_rows: bigint | num_updated_rows: bigint | num_deleted_rows: bigint | num_inserted_rows: bigint
--> 2 | 1 | 0 | 1
--> Merged into dbo.stock: 1 updated, 0 deleted, 1 inserted
--> id: int | item: string | qty: int | shop: string | fresh: boolean
--> 4 | rice | -9 | NULL | NULL
--> 5 | salt | 1 | a | true
--> 7 | NULL | NULL | NULL | false

UPDATE stock SET id = NULL
--> error DELTA_NOT_NULL_CONSTRAINT_VIOLATED at «UPDATE stock SET id»
--> Column `id` is NOT NULL, but a row has NULL there.

UPDATE stock SET item = 'far too long' WHERE id = 5
--> error DELTA_EXCEED_CHAR_VARCHAR_LIMIT at «stock SET item = 'far too long' WHERE id = 5»
--> Column `item` is VARCHAR(8), and 'far too long' is longer.

UPDATE stock SET qty = 1, QTY = 2
--> error DELTA_CONFLICT_SET_COLUMN at «QTY»
--> QTY is set more than once.

UPDATE stock SET qnty = 1
--> error UNRESOLVED_COLUMN.WITH_SUGGESTION at «qnty»
--> There is no column `qnty`.
--> Did you mean `qty`?

DELETE FROM stock WHERE id IN (SELECT max(id) FROM stock)
--> notice: Delta on Spark 3.5 takes no subquery in UPDATE or DELETE. On Fabric, write this as a MERGE.
--> num_affected_rows: bigint
--> 1
--> Deleted 1 row from dbo.stock

INSERT OVERWRITE stock PARTITION (shop = 'a') VALUES (8, 'figs', 2, NULL);
INSERT INTO stock REPLACE WHERE qty < 0 VALUES (9, 'debt', -1, 'z', NULL);
SELECT id, shop FROM stock ORDER BY id
--> Overwrote dbo.stock with 1 row
--> Overwrote dbo.stock with 1 row
--> id: int | shop: string
--> 8 | a
--> 9 | z

INSERT INTO stock REPLACE WHERE qty < 0 VALUES (10, 'stray', 1, 'z', NULL)
--> error DELTA_REPLACE_WHERE_MISMATCH at «INSERT INTO stock REPLACE WHERE qty < 0 VALUES»
--> A row with qty = 1 breaks REPLACE WHERE qty < 0.

SET spark.sql.sources.partitionOverwriteMode = dynamic;
INSERT OVERWRITE stock VALUES (11, 'nuts', 1, 'z', NULL);
SELECT id, shop FROM stock ORDER BY id
--> Set spark.sql.sources.partitionOverwriteMode
--> Overwrote dbo.stock with 1 row
--> id: int | shop: string
--> 8 | a
--> 11 | z

TRUNCATE TABLE stock;
SELECT _change_type, id FROM table_changes('stock', 11) ORDER BY id
--> Truncated dbo.stock
--> _change_type: string | id: int
--> delete | 8
--> delete | 11

-- Struct fields are set one by one, and matched by name.
CREATE TABLE nest (id INT, s STRUCT<a: INT, b: STRUCT<c: STRING, d: INT>>);
INSERT INTO nest VALUES (1, (1, ('x', 2))), (2, NULL);
UPDATE nest SET s.b.d = id * 10;
UPDATE nest SET s.b = named_struct('d', 5, 'c', 'y') WHERE id = 1;
SELECT * FROM nest ORDER BY id
--> Created table dbo.nest
--> Inserted 2 rows into dbo.nest
--> num_affected_rows: bigint
--> 2
--> Updated 2 rows in dbo.nest
--> num_affected_rows: bigint
--> 1
--> Updated 1 row in dbo.nest
--> id: int | s: struct<a:int,b:struct<c:string,d:int>>
--> 1 | {1, {y, 5}}
--> 2 | {null, {null, 20}}

-- With deletion vectors, the file stays.
CREATE TABLE masked TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true) AS SELECT id FROM range(10);
DELETE FROM masked WHERE id % 3 = 0;
UPDATE masked SET id = -id WHERE id > 6;
SELECT count(*), sum(id) FROM masked;
SELECT version, operationMetrics.numRemovedFiles, operationMetrics.numDeletionVectorsUpdated FROM (DESCRIBE HISTORY masked LIMIT 2)
--> Created table dbo.masked with 10 rows
--> num_affected_rows: bigint
--> 4
--> Deleted 4 rows from dbo.masked
--> num_affected_rows: bigint
--> 2
--> Updated 2 rows in dbo.masked
--> count(1): bigint | sum(id): bigint
--> 6 | -3
--> version: bigint | numRemovedFiles: string | numDeletionVectorsUpdated: string
--> 2 | 0 | 1
--> 1 | 0 | 0

--! reopen
RESTORE TABLE masked TO VERSION AS OF 0;
SELECT _change_type, id FROM table_changes('masked', 3, 3) ORDER BY ALL
--> table_size_after_restore: bigint | num_of_files_after_restore: bigint | num_removed_files: bigint | num_restored_files: bigint | removed_files_size: bigint | restored_files_size: bigint
--> * | 1 | 2 | 1 | * | *
--> Restored dbo.masked to version 0
--> _change_type: string | id: bigint
--> delete | -8
--> delete | -7
--> insert | 0
--> insert | 3
--> insert | 6
--> insert | 7
--> insert | 8
--> insert | 9

CREATE TABLE ledger TBLPROPERTIES (delta.appendOnly = true) AS SELECT 1 AS id;
MERGE INTO ledger l USING range(3) r ON l.id = r.id WHEN NOT MATCHED THEN INSERT *;
DELETE FROM ledger WHERE id = 5
--> Created table dbo.ledger with 1 row
--> num_affected_rows: bigint | num_updated_rows: bigint | num_deleted_rows: bigint | num_inserted_rows: bigint
--> 2 | 0 | 0 | 2
--> Merged into dbo.ledger: 0 updated, 0 deleted, 2 inserted
--> error DELTA_CANNOT_MODIFY_APPEND_ONLY at «DELETE FROM ledger WHERE id»
--> The table has delta.appendOnly set, so its rows cannot be changed or removed.

CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM ledger;
UPDATE v SET id = 1
--> Created materialized lake view dbo.v with 3 rows
--> error MLV_WRITE_NOT_ALLOWED at «v»
--> dbo.v is a materialized lake view, so only its query fills it.
--> Change its sources and REFRESH it, or change its definition with CREATE OR REPLACE.

CREATE TABLE tally AS SELECT id, 0L AS n FROM range(1, 5)
--> Created table dbo.tally with 4 rows

-- A CTE is in reach of every part of a change.
WITH s AS (SELECT 1 AS id)
MERGE INTO tally USING s ON tally.id = s.id WHEN MATCHED AND tally.id IN (SELECT id FROM s) THEN DELETE
--> num_affected_rows: bigint | num_updated_rows: bigint | num_deleted_rows: bigint | num_inserted_rows: bigint
--> 1 | 0 | 1 | 0
--> Merged into dbo.tally: 0 updated, 1 deleted, 0 inserted

WITH s AS (SELECT 2 AS id), ten AS (SELECT id * 5 AS n FROM s)
UPDATE tally SET n = (SELECT max(n) FROM ten) WHERE id IN (SELECT id FROM s)
--> notice: Delta on Spark 3.5 takes no subquery in UPDATE or DELETE. On Fabric, write this as a MERGE.
--> num_affected_rows: bigint
--> 1
--> Updated 1 row in dbo.tally

-- It hides a table that is read, but not the one that changes.
WITH tally AS (SELECT 3 AS id) DELETE FROM tally WHERE id IN (SELECT id FROM tally)
--> notice: Delta on Spark 3.5 takes no subquery in UPDATE or DELETE. On Fabric, write this as a MERGE.
--> num_affected_rows: bigint
--> 1
--> Deleted 1 row from dbo.tally

WITH s AS (SELECT 5L AS id, 0L AS n, 'new' AS note)
MERGE WITH SCHEMA EVOLUTION INTO tally USING s ON tally.id = s.id WHEN NOT MATCHED THEN INSERT *
--> num_affected_rows: bigint | num_updated_rows: bigint | num_deleted_rows: bigint | num_inserted_rows: bigint
--> 1 | 0 | 0 | 1
--> Merged into dbo.tally: 0 updated, 0 deleted, 1 inserted

SELECT * FROM tally ORDER BY id
--> id: bigint | n: bigint | note: string
--> 2 | 10 | NULL
--> 4 | 0 | NULL
--> 5 | 0 | new

WITH s AS (SELECT 2 AS id) INSERT INTO tally REPLACE WHERE id IN (SELECT id FROM s) VALUES (2, 0, 'x')
--> error MLV_UNSUPPORTED at «id IN (SELECT id FROM s)»
--> REPLACE WHERE cannot read a table or a CTE.

INSERT OVERWRITE stock PARTITION (shop = (SELECT max(note) FROM tally)) VALUES (12, 'figs', 1, NULL)
--> error MLV_UNSUPPORTED at «(SELECT max(note) FROM tally)»
--> PARTITION cannot read a table or a CTE.
