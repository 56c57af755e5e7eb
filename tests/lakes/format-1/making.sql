-- Fills simulated.zip, from 08:00 UTC on 1 March 2026. make_format_1.py adds what SQL cannot.
CREATE SCHEMA bronze COMMENT 'As it arrived';
CREATE SCHEMA silver;
CREATE SCHEMA gold;
CREATE SCHEMA spare COMMENT 'Empty';

-- Partitions, a change feed, a CHECK constraint, and a checkpoint that holds the record of loaded files.
CREATE TABLE bronze.orders (id INT NOT NULL, item VARCHAR(10) COMMENT 'As sold', qty INT, day DATE)
  PARTITIONED BY (day) COMMENT 'One row an order'
  TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', 'delta.checkpointInterval' = '4', 'owner' = 'sales');
ALTER TABLE bronze.orders ADD CONSTRAINT not_negative CHECK (qty >= 0);
COPY INTO bronze.orders FROM 'Files/orders' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
ADVANCE CLOCK BY INTERVAL 1 HOUR;
UPDATE bronze.orders SET qty = 4 WHERE id = 1;
DELETE FROM bronze.orders WHERE id = 4;

-- A new epoch of loads, and a load that is taken back.
CREATE TABLE bronze.replaced (id INT, item STRING, qty INT, day DATE);
COPY INTO bronze.replaced FROM 'Files/orders' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
CREATE OR REPLACE TABLE bronze.replaced (id INT, item STRING, qty INT, day DATE);
COPY INTO bronze.replaced FROM 'Files/orders' FILEFORMAT = CSV FILES = ('2.csv') FORMAT_OPTIONS ('header' = 'true');
CREATE TABLE bronze.restored (id INT, item STRING, qty INT, day DATE);
COPY INTO bronze.restored FROM 'Files/orders' FILEFORMAT = CSV FILES = ('1.csv') FORMAT_OPTIONS ('header' = 'true');
COPY INTO bronze.restored FROM 'Files/orders' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
RESTORE TABLE bronze.restored TO VERSION AS OF 1;

-- Column mapping by name, deletion vectors, and a rename that was finished.
CREATE TABLE bronze.prices TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true')
AS SELECT * FROM VALUES ('tea', 2.50, 'a'), ('cocoa', 4.00, 'b'), ('milk', 1.25, 'c'), ('rye', 9.00, 'd') AS v (item, cost, note);
ALTER TABLE bronze.prices RENAME COLUMN cost TO `unit price`;
ALTER TABLE bronze.prices DROP COLUMN note;
DELETE FROM bronze.prices WHERE item = 'rye';
ALTER TABLE bronze.prices RENAME TO items;

-- Every type, column mapping by id, in-commit timestamps and appendOnly.
CREATE TABLE kinds TBLPROPERTIES (
  'delta.columnMapping.mode' = 'id', 'delta.enableInCommitTimestamps' = 'true', 'delta.appendOnly' = 'true'
) AS SELECT true AS flag, 1Y AS tiny, 2S AS small, 3 AS whole, 4L AS big, 1.5F AS single, 2.25D AS wide,
  12345678901234567890.12 AS exact, 'é漢' AS text, X'00FF' AS bytes,
  DATE '2026-03-01' AS day, TIMESTAMP '2026-03-01 08:00:00.123456' AS instant, TIMESTAMP_NTZ '2026-03-01 09:30:00' AS wall,
  array(1, NULL) AS list, map('k', 1) AS pairs, named_struct('a', 1, 'b', array('x')) AS nested;
CREATE TABLE awkward PARTITIONED BY (part) AS SELECT * FROM VALUES (1, 'a b/50%'), (2, 'é漢'), (3, NULL) AS v (id, part);
CREATE TABLE padded (code CHAR(3));
INSERT INTO padded VALUES ('ab');
CREATE TABLE unshaped;

-- A vacuum, and a log whose first commits have been cleaned up.
CREATE TABLE trimmed TBLPROPERTIES (
  'delta.checkpointInterval' = '2', 'delta.logRetentionDuration' = 'interval 1 hour',
  'delta.deletedFileRetentionDuration' = 'interval 1 hour'
) AS SELECT 0 AS id;
INSERT OVERWRITE trimmed VALUES (1);
INSERT INTO trimmed VALUES (2);
ADVANCE CLOCK BY INTERVAL 2 DAYS;
INSERT INTO trimmed VALUES (3);
INSERT INTO trimmed VALUES (4);
VACUUM trimmed;

-- A file large enough for a browser to keep it as a Blob.
CREATE TABLE large AS SELECT xxhash64(id) AS hash FROM range(4500);

-- Files that compaction fills, and that still come out small.
CREATE TABLE packed (id BIGINT, label STRING) TBLPROPERTIES ('delta.targetFileSize' = '16k');
BEGIN
  FOR r AS SELECT id FROM range(4) DO
    INSERT INTO packed SELECT r.id * 300 + id, concat(repeat('label ', 20), r.id * 300 + id) FROM range(300);
  END FOR;
END;
OPTIMIZE packed;

CREATE TABLE delta.`Files/exports/rates` AS SELECT * FROM VALUES ('EUR', 1), ('SEK', 11) AS v (currency, rate);
CREATE SHORTCUT bronze.rates TO 'Files/exports/rates';

-- These keep the schema and the time zone that they are made under.
USE bronze;
SET TIME ZONE 'Asia/Tokyo';
CREATE VIEW silver.priced (id, item, amount) COMMENT 'With its price' TBLPROPERTIES ('owner' = 'finance')
AS SELECT id, item, qty * `unit price` FROM orders JOIN items USING (item);
CREATE MATERIALIZED LAKE VIEW silver.sales (
  CONSTRAINT has_id CHECK (id < 1000) ON MISMATCH FAIL,
  CONSTRAINT sold CHECK (qty > 0) ON MISMATCH DROP
) (REFRESH_HINT one_each UNIQUE (id))
PARTITIONED BY (day) COMMENT 'Orders that sold something' TBLPROPERTIES ('mlv.refreshPolicy' = 'incremental')
AS SELECT id, item, qty, day, hour(timestamp_seconds(id * 3600)) AS hour FROM orders;
CREATE SCHEDULE feed DAILY AT '06:30' TIME ZONE 'Europe/Rome' STARTS '2026-03-01' ENDS '2026-12-31' TIMEOUT 1 HOUR
COMMENT 'Notes the hour in Tokyo'
AS BEGIN
  CREATE TABLE IF NOT EXISTS ticks (day DATE, hour INT);
  INSERT INTO ticks SELECT current_date(), hour(current_timestamp());
END;
USE dbo;
SET TIME ZONE LOCAL;

-- Totals; deletion vectors in a view; a plain view, a shortcut and the clock as sources.
CREATE MATERIALIZED LAKE VIEW gold.means TBLPROPERTIES ('mlv.refreshPolicy' = 'incremental')
AS SELECT item, avg(qty) AS mean FROM silver.sales GROUP BY item;
CREATE MATERIALIZED LAKE VIEW gold.amounts
TBLPROPERTIES ('mlv.refreshPolicy' = 'incremental', 'delta.enableDeletionVectors' = 'true')
AS SELECT id, amount * 11 AS kronor FROM silver.priced;
CREATE MATERIALIZED LAKE VIEW gold.currencies AS SELECT currency FROM bronze.rates;
CREATE MATERIALIZED LAKE VIEW gold.recent TBLPROPERTIES ('mlv.refreshPolicy' = 'incremental')
AS SELECT id FROM bronze.orders WHERE day >= current_date() - 3;

CREATE MATERIALIZED LAKE VIEW silver.mirrored
USING OneLake_Files OPTIONS ('format' = 'csv', 'path' = 'Files/orders/', 'header' = 'true', 'inferSchema' = 'true')
AS SELECT id;
CREATE MATERIALIZED LAKE VIEW silver.arrivals (CONSTRAINT sold CHECK (qty > 0) ON MISMATCH DROP)
USING OneLake_Files OPTIONS ('format' = 'csv', 'path' = 'Files/orders/', 'header' = 'true', 'inferSchema' = 'true')
TBLPROPERTIES ('refresh_mode' = 'APPEND_ONLY', 'schema_mode' = 'FIXED')
AS SELECT id, qty;

-- A schedule of each other timing. The first fills a pack of runs.
CREATE SCHEDULE often EVERY 20 MINUTES ENDS '2026-03-04 09:00' AS SELECT 1;
CREATE SCHEDULE weekly WEEKLY ON MON, THU AT '12:00' AS SELECT 1;
CREATE SCHEDULE monthly MONTHLY ON 1, LAST AT '12:00' AS SELECT 1;
CREATE SCHEDULE quarterly EVERY 3 MONTHS ON 15 AT '12:00' AS SELECT 1;
CREATE SCHEDULE fortnightly EVERY 2 WEEKS AS SELECT 1;
CREATE SCHEDULE resting CRON '30 6 * * MON-FRI' PAUSED AS SELECT 1;
ADVANCE CLOCK BY INTERVAL 1 DAY;

-- An incremental refresh, and then a compaction that leaves the views up to date.
MERGE INTO bronze.orders o
USING (SELECT * FROM VALUES (3, 'tea', 6, DATE '2026-03-02'), (7, 'milk', 1, DATE '2026-03-02') AS v (id, item, qty, day)) n
ON o.id = n.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
INSERT INTO bronze.orders VALUES (8, 'cocoa', 0, DATE '2026-03-02');
REFRESH MATERIALIZED LAKE VIEWS;
OPTIMIZE bronze.orders;
