CREATE SCHEMA shop; CREATE SCHEMA IF NOT EXISTS Shop; SHOW SCHEMAS

CREATE SCHEMA shop

CREATE TABLE nowhere.t (id INT)

CREATE TABLE shop.items (id INT NOT NULL COMMENT 'The key', name VARCHAR(5), price DECIMAL(5,2), tags ARRAY<STRING>, day DATE)
PARTITIONED BY (day) COMMENT "It's stock" TBLPROPERTIES (delta.appendOnly = false, 'owner' = 'ops');
INSERT INTO shop.items VALUES (1, 'rake', 9.5, array('a'), DATE '2026-01-01'), (2, NULL, NULL, NULL, NULL);
INSERT INTO shop.items (name, id) VALUES ('hoe', 3);
INSERT INTO shop.items BY NAME SELECT 'saw' AS name, 4 AS id;
INSERT INTO shop.items PARTITION (day = '2026-01-02') VALUES (5, 'axe', 1, array())

--! reopen
SELECT * FROM lake.shop.ITEMS ORDER BY id

USE shop; DESCRIBE EXTENDED items; SHOW PARTITIONS items; SHOW COLUMNS IN items; SHOW TBLPROPERTIES items; SHOW TABLES LIKE 'it*'

SHOW CREATE TABLE items

-- A failed statement changes nothing.
INSERT INTO items (id, name) VALUES (6, 'ok'), (NULL, 'bad')

INSERT INTO items (id, name) VALUES (6, 'too long')

INSERT INTO items (id, price) VALUES (6, 1000)

INSERT INTO items (id) VALUES ('six')

INSERT INTO items VALUES (6)

INSERT INTO items (id, nmae) VALUES (6, 'a')

SELECT count(*) AS n FROM items

INSERT INTO items SELECT id + 10, name, price, tags, day FROM items WHERE id = 1;
INSERT OVERWRITE items SELECT * FROM items WHERE id > 4;
SELECT id FROM items ORDER BY id

CREATE TABLE items (id INT)

CREATE OR REPLACE TABLE items AS SELECT id AS `Item No`, named_struct('a b', id) AS s FROM items; SELECT * FROM items ORDER BY 1

CREATE TABLE twice AS SELECT 1 AS a, 2 AS A

CREATE TABLE untyped AS SELECT NULL AS a

CREATE TABLE t (a INT) PARTITIONED BY (b)

CREATE TABLE t (a INT) TBLPROPERTIES ('mlv.view.state' = '{}')

CREATE TABLE `../../out` (a INT)

CREATE TABLE sys.t (a INT)

ALTER TABLE items RENAME TO stock; SELECT count(*) AS n FROM stock

SELECT * FROM stok

SELECT * FROM dbo.stock

SELECT * FROM sales.shop.stock

SET mlv.lakehouse.sales = this; SELECT count(*) AS n FROM `My Workspace`.Sales.shop.stock

DROP SCHEMA shop

DROP TABLE IF EXISTS nothing; DROP SCHEMA shop CASCADE; SHOW SCHEMAS; SELECT current_schema() AS now

CREATE SCHEMA shop; SHOW TABLES IN shop
