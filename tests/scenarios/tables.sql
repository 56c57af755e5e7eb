CREATE SCHEMA shop; CREATE SCHEMA IF NOT EXISTS Shop; SHOW SCHEMAS
--> Created schema shop
--> Schema shop already exists
--> namespace: string
--> dbo
--> shop

CREATE SCHEMA shop
--> error SCHEMA_ALREADY_EXISTS at «shop»
--> There is already a schema `shop`. Add IF NOT EXISTS to keep it.

CREATE TABLE nowhere.t (id INT)
--> error SCHEMA_NOT_FOUND at «nowhere.t»
--> There is no schema `nowhere`.
--> Make it with CREATE SCHEMA nowhere.

CREATE TABLE shop.items (id INT NOT NULL COMMENT 'The key', name VARCHAR(5), price DECIMAL(5,2), tags ARRAY<STRING>, day DATE)
PARTITIONED BY (day) COMMENT "It's stock" TBLPROPERTIES (delta.appendOnly = false, 'owner' = 'ops');
INSERT INTO shop.items VALUES (1, 'rake', 9.5, array('a'), DATE '2026-01-01'), (2, NULL, NULL, NULL, NULL);
INSERT INTO shop.items (name, id) VALUES ('hoe', 3);
INSERT INTO shop.items BY NAME SELECT 'saw' AS name, 4 AS id;
INSERT INTO shop.items PARTITION (day = '2026-01-02') VALUES (5, 'axe', 1, array())
--> Created table shop.items
--> Inserted 2 rows into shop.items
--> Inserted 1 row into shop.items
--> Inserted 1 row into shop.items
--> Inserted 1 row into shop.items

--! reopen
SELECT * FROM lake.shop.ITEMS ORDER BY id
--> id: int | name: string | price: decimal(5,2) | tags: array<string> | day: date
--> 1 | rake | 9.50 | [a] | 2026-01-01
--> 2 | NULL | NULL | NULL | NULL
--> 3 | hoe | NULL | NULL | NULL
--> 4 | saw | NULL | NULL | NULL
--> 5 | axe | 1.00 | [] | 2026-01-02

USE shop; DESCRIBE EXTENDED items; SHOW PARTITIONS items; SHOW COLUMNS IN items; SHOW TBLPROPERTIES items; SHOW TABLES LIKE 'it*'
--> Using schema shop
--> col_name: string | data_type: string | comment: string
--> id | int | The key
--> name | varchar(5) | NULL
--> price | decimal(5,2) | NULL
--> tags | array<string> | NULL
--> day | date | NULL
--> # Partition Information | '' | ''
--> # col_name | data_type | comment
--> day | date | NULL
--> '' | '' | ''
--> # Detailed Table Information | '' | ''
--> Name | shop.items | ''
--> Type | MANAGED | ''
--> Comment | It's stock | ''
--> Location | Tables/shop/items | ''
--> Provider | delta | ''
--> Table Properties | [delta.appendOnly=false,owner=ops] | ''
--> partition: string
--> day=2026-01-01
--> day=2026-01-02
--> day=__HIVE_DEFAULT_PARTITION__
--> col_name: string
--> id
--> name
--> price
--> tags
--> day
--> key: string | value: string
--> delta.appendOnly | false
--> owner | ops
--> namespace: string | tableName: string | isTemporary: boolean
--> shop | items | false

SHOW CREATE TABLE items
--> createtab_stmt: string
--> CREATE TABLE shop.items (
-->   id INT NOT NULL COMMENT 'The key',
-->   name VARCHAR(5),
-->   price DECIMAL(5,2),
-->   tags ARRAY<STRING>,
-->   day DATE)
--> USING delta
--> PARTITIONED BY (day)
--> COMMENT 'It\'s stock'
--> TBLPROPERTIES ('delta.appendOnly' = 'false', 'owner' = 'ops')

-- A failed statement changes nothing.
INSERT INTO items (id, name) VALUES (6, 'ok'), (NULL, 'bad')
--> error DELTA_NOT_NULL_CONSTRAINT_VIOLATED at «INSERT INTO items»
--> Column `id` is NOT NULL, but a row has NULL there.

INSERT INTO items (id, name) VALUES (6, 'too long')
--> error DELTA_EXCEED_CHAR_VARCHAR_LIMIT at «VALUES (6, 'too long')»
--> Column `name` is VARCHAR(5), and 'too long' is longer.

INSERT INTO items (id, price) VALUES (6, 1000)
--> error CAST_OVERFLOW_IN_TABLE_INSERT at «VALUES (6, 1000)»
--> Column `price`: The INT value '1000' does not fit the type DECIMAL(5,2).

INSERT INTO items (id) VALUES ('six')
--> error CAST_INVALID_INPUT at «VALUES ('six')»
--> Column `id`: The STRING value 'six' does not fit the type INT.

INSERT INTO items VALUES (6)
--> error INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS at «VALUES (6)»
--> Each row has 1 value for 5 columns: id, name, price, tags, day.

INSERT INTO items (id, nmae) VALUES (6, 'a')
--> error UNRESOLVED_COLUMN.WITH_SUGGESTION at «nmae»
--> The table has no column `nmae`.
--> Did you mean `name`?

SELECT count(*) AS n FROM items
--> n: bigint
--> 5

INSERT INTO items SELECT id + 10, name, price, tags, day FROM items WHERE id = 1;
INSERT OVERWRITE items SELECT * FROM items WHERE id > 4;
SELECT id FROM items ORDER BY id
--> Inserted 1 row into shop.items
--> Overwrote shop.items with 2 rows
--> id: int
--> 5
--> 11

CREATE TABLE items (id INT)
--> error TABLE_OR_VIEW_ALREADY_EXISTS at «items»
--> There is already a table called shop.items.
--> Add OR REPLACE to replace it, or IF NOT EXISTS to keep it.

CREATE OR REPLACE TABLE items AS SELECT id AS `Item No`, named_struct('a b', id) AS s FROM items; SELECT * FROM items ORDER BY 1
--> notice: The column name `Item No` needs column mapping, so it is now on. In Spark, add TBLPROPERTIES ('delta.columnMapping.mode' = 'name').
--> Replaced table shop.items with 2 rows
--> Item No: int | s: struct<a b:int>
--> 5 | {5}
--> 11 | {11}

CREATE TABLE twice AS SELECT 1 AS a, 2 AS A
--> error COLUMN_ALREADY_EXISTS at «CREATE TABLE twice AS SELECT 1 AS a, 2 AS A»
--> The column `A` appears more than once. Give each its own name.

CREATE TABLE untyped AS SELECT NULL AS a
--> error DELTA_UNSUPPORTED_DATA_TYPES at «SELECT NULL AS a»
--> Delta cannot store column `a`: it holds a NULL of no type (VOID). Cast it to another type.

CREATE TABLE t (a INT) PARTITIONED BY (b)
--> error DELTA_PARTITION_COLUMN_NOT_FOUND at «b»
--> The partition column `b` is not one of `a`.

CREATE TABLE t (a INT) TBLPROPERTIES ('mlv.view.state' = '{}')
--> error UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY at «'mlv.view.state'»
--> Properties that start with `mlv.` are mlv's own.

CREATE TABLE `../../out` (a INT)
--> error INVALID_SCHEMA_OR_RELATION_NAME at «`../../out`»
--> `../../out` is not a valid name. Use up to 128 letters, digits and underscores.

CREATE TABLE sys.t (a INT)
--> error INVALID_SCHEMA_OR_RELATION_NAME at «sys.t»
--> `sys` is reserved.

ALTER TABLE items RENAME TO stock; SELECT count(*) AS n FROM stock
--> Renamed shop.items to shop.stock
--> n: bigint
--> 2

SELECT * FROM stok
--> error TABLE_OR_VIEW_NOT_FOUND at «stok»
--> There is no table or view shop.stok.
--> Did you mean shop.stock?

SELECT * FROM dbo.stock
--> error TABLE_OR_VIEW_NOT_FOUND at «dbo.stock»
--> There is no table or view dbo.stock.
--> Did you mean shop.stock?

SELECT * FROM sales.shop.stock
--> error MLV_UNKNOWN_LAKEHOUSE at «sales.shop.stock»
--> This lake is called `lake`, not `sales`.
--> If `sales` means this lake, first run: SET mlv.lakehouse.sales = this

SET mlv.lakehouse.sales = this; SELECT count(*) AS n FROM `My Workspace`.Sales.shop.stock
--> Set mlv.lakehouse.sales
--> n: bigint
--> 2

DROP SCHEMA shop
--> error SCHEMA_NOT_EMPTY at «shop»
--> The schema `shop` holds 1 object.
--> Add CASCADE to drop them too.

DROP TABLE IF EXISTS nothing; DROP SCHEMA shop CASCADE; SHOW SCHEMAS; SELECT current_schema() AS now
--> nothing does not exist
--> Dropped schema shop
--> namespace: string
--> dbo
--> now: string
--> dbo

CREATE SCHEMA shop; SHOW TABLES IN shop
--> Created schema shop
--> namespace: string | tableName: string | isTemporary: boolean
