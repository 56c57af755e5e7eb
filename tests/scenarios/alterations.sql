CREATE TABLE t (id INT, s STRUCT<a: INT>, day DATE) PARTITIONED BY (day);
INSERT INTO t VALUES (1, named_struct('a', 1), '2026-03-01'), (-2, NULL, NULL)
--> Created table dbo.t
--> Inserted 2 rows into dbo.t

ALTER TABLE t ADD COLUMNS (note STRING COMMENT 'Free text' AFTER id, s.b DOUBLE FIRST);
SELECT * FROM t ORDER BY id
--> Altered table dbo.t
--> id: int | note: string | s: struct<b:double,a:int> | day: date
--> -2 | NULL | NULL | NULL
--> 1 | NULL | {null, 1} | 2026-03-01

ALTER TABLE t ADD COLUMN ID INT
--> error COLUMN_ALREADY_EXISTS at «ID»
--> The column `ID` appears more than once. Give each its own name.

ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)
--> error DELTA_NEW_CHECK_CONSTRAINT_VIOLATION at «ALTER TABLE t ADD CONSTRAINT positive CHECK»
--> A row with id = -2 breaks the constraint `positive` (id > 0).

DELETE FROM t WHERE id < 0;
ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0);
INSERT INTO t (id) VALUES (NULL)
--> num_affected_rows: bigint
--> 1
--> Deleted 1 row from dbo.t
--> Altered table dbo.t
--> error DELTA_VIOLATE_CONSTRAINT_WITH_VALUES at «INSERT INTO t»
--> A row with id = NULL breaks the constraint `positive` (id > 0).

UPDATE t SET id = 0
--> error DELTA_VIOLATE_CONSTRAINT_WITH_VALUES at «UPDATE t SET id»
--> A row with id = 0 breaks the constraint `positive` (id > 0).

ALTER TABLE t ADD CONSTRAINT odd CHECK (rand() > 0)
--> error DELTA_UNSUPPORTED_EXPRESSION_CHECK_CONSTRAINT at «rand() > 0»
--> In the constraint `odd` (rand() > 0): This condition can depend only on the row's own columns.

ALTER TABLE t RENAME COLUMN note TO remark
--> error DELTA_UNSUPPORTED_RENAME_COLUMN at «note»
--> A column can be renamed only under column mapping. First SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name').

ALTER TABLE t SET TBLPROPERTIES (delta.columnMapping.mode = 'name', owner = 'sales');
ALTER TABLE t RENAME COLUMN day TO `the day`;
ALTER TABLE t RENAME COLUMN s.a TO z;
SELECT * FROM t WHERE `the day` = '2026-03-01'
--> Altered table dbo.t
--> Altered table dbo.t
--> Altered table dbo.t
--> id: int | note: string | s: struct<b:double,z:int> | the day: date
--> 1 | NULL | {null, 1} | 2026-03-01

ALTER TABLE t DROP COLUMN id
--> error DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE at «ALTER TABLE t DROP COLUMN id»
--> In the constraint `positive` (id > 0): There is no column `id`.
--> Drop the constraint first.

-- A column of an old name does not get the old values.
ALTER TABLE t DROP CONSTRAINT positive;
ALTER TABLE t DROP COLUMN id;
ALTER TABLE t ADD COLUMN id INT;
SELECT id FROM t
--> Altered table dbo.t
--> Altered table dbo.t
--> Altered table dbo.t
--> id: int
--> NULL

ALTER TABLE t ALTER COLUMN id SET NOT NULL
--> error DELTA_NOT_NULL_CONSTRAINT_VIOLATED at «ALTER TABLE t ALTER COLUMN id SET NOT NULL»
--> Column `id` is NOT NULL, but a row has NULL there.

ALTER TABLE t UNSET TBLPROPERTIES ('delta.columnMapping.mode')
--> error DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE at «ALTER TABLE t UNSET TBLPROPERTIES»
--> Column mapping cannot change from 'name' to 'none', since the files would no longer match.

ALTER TABLE t UNSET TBLPROPERTIES ('owner');
ALTER TABLE t ALTER COLUMN id COMMENT 'New';
COMMENT ON TABLE t IS 'Altered';
SHOW CREATE TABLE t
--> Altered table dbo.t
--> Altered table dbo.t
--> Altered table dbo.t
--> createtab_stmt: string
--> CREATE TABLE dbo.t (
-->   note STRING COMMENT 'Free text',
-->   s STRUCT<b: DOUBLE, z: INT>,
-->   `the day` DATE,
-->   id INT COMMENT 'New')
--> USING delta
--> PARTITIONED BY (`the day`)
--> COMMENT 'Altered'
--> TBLPROPERTIES ('delta.columnMapping.mode' = 'name')

SELECT name, description, partitionColumns, numFiles, properties, minReaderVersion, minWriterVersion, tableFeatures
FROM (DESCRIBE DETAIL t)
--> name: string | description: string | partitionColumns: array<string> | numFiles: bigint | properties: map<string,string> | minReaderVersion: int | minWriterVersion: int | tableFeatures: array<string>
--> dbo.t | Altered | [the day] | 1 | {delta.columnMapping.mode -> name} | 2 | 5 | [appendOnly, changeDataFeed, checkConstraints, columnMapping, generatedColumns, invariants]
