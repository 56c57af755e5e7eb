CREATE SCHEMA bronze; CREATE SCHEMA SILVER; CREATE TABLE bronze.orders (id INT, qty INT, region STRING);
INSERT INTO bronze.orders VALUES (1, 2, 'north'), (2, 0, 'north'), (3, NULL, 'south'), (4, 500, NULL), (5, 1, 'south')

CREATE MATERIALIZED LAKE VIEW silver.Orders
TBLPROPERTIES (delta.enableChangeDataFeed = true) COMMENT "Clean, isn't it"
(CONSTRAINT has_id CHECK (id IS NOT NULL),
 CONSTRAINT sold CHECK ((qty > 0) AND (qty < 100)) ON MISMATCH DROP,
 CONSTRAINT placed CHECK (region IS NOT NULL) ON MISMATCH DROP)
PARTITIONED BY (region)
AS SELECT * FROM bronze.orders -- all of them

SELECT * FROM silver.orders ORDER BY id; SELECT * FROM dropped_rows('silver.orders') ORDER BY id; SELECT violations FROM sys.view_runs

SHOW MATERIALIZED LAKE VIEWS IN silver; SHOW CREATE MATERIALIZED LAKE VIEW silver.orders

CREATE MATERIALIZED LAKE VIEW IF NOT EXISTS silver.orders AS SELECT 1 AS other

CREATE MATERIALIZED LAKE VIEW silver.orders AS SELECT 1 AS other

-- FAIL wins over DROP, and the last good version stays.
INSERT INTO bronze.orders VALUES (NULL, 0, 'west'); VALIDATE MATERIALIZED LAKE VIEW silver.orders

REFRESH MATERIALIZED LAKE VIEW silver.orders

--! reopen
SELECT count(*) AS kept, (SELECT count(*) FROM dropped_rows('silver.orders')) AS dropped FROM silver.orders

CREATE MATERIALIZED LAKE VIEW never (CONSTRAINT has_id CHECK (id IS NOT NULL)) AS SELECT * FROM bronze.orders

SHOW TABLES

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.orders AS SELECT region, sum(qty) AS total FROM bronze.orders GROUP BY region;
SELECT * FROM silver.orders ORDER BY region; SELECT * FROM dropped_rows('silver.orders')

INSERT INTO silver.orders VALUES ('east', 1)

COPY INTO silver.orders FROM 'Files/in' FILEFORMAT = CSV

CREATE OR REPLACE TABLE silver.orders (id INT)

DROP TABLE silver.orders

REFRESH MATERIALIZED LAKE VIEW bronze.orders

CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM bronze.orders VERSION AS OF 1

CREATE TEMP VIEW scratch AS SELECT 1 AS a; CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM scratch

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty > 0)) AS SELECT qty AS quantity FROM bronze.orders

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty)) AS SELECT qty FROM bronze.orders

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (count(*) > 0)) AS SELECT qty FROM bronze.orders

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty IN (SELECT id FROM bronze.orders))) AS SELECT qty FROM bronze.orders

CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (qty > 0), CONSTRAINT C CHECK (qty > 1)) AS SELECT qty FROM bronze.orders

CREATE MATERIALIZED VIEW v AS SELECT 1 AS a

-- Every dropped row is counted, and the first are kept.
CREATE MATERIALIZED LAKE VIEW picky (CONSTRAINT rare CHECK (id < 5) ON MISMATCH DROP) AS SELECT id FROM range(30000);
SELECT count(*) AS kept FROM dropped_rows('picky')

ALTER MATERIALIZED LAKE VIEW picky RENAME TO silver.choosy; REFRESH MATERIALIZED LAKE VIEW silver.choosy;
SELECT view, rows, rows_dropped FROM sys.views ORDER BY view

DROP MATERIALIZED LAKE VIEW silver.choosy; DROP MATERIALIZED LAKE VIEW IF EXISTS silver.choosy
