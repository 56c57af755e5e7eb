-- The past, the definitions and the records of simulated.zip.
SELECT string(current_timestamp())
--> ["2026-03-04 09:00:00"]

SELECT version, string(timestamp), operation FROM (DESCRIBE HISTORY bronze.orders) ORDER BY version
--> [0, "2026-03-01 08:00:00", "CREATE TABLE"]
--> [1, "2026-03-01 08:00:00.001", "ADD CONSTRAINT"]
--> [2, "2026-03-01 08:00:00.002", "COPY INTO"]
--> [3, "2026-03-01 09:00:00", "UPDATE"]
--> [4, "2026-03-01 09:00:00.001", "DELETE"]
--> [5, "2026-03-04 09:00:00", "MERGE"]
--> [6, "2026-03-04 09:00:00.001", "WRITE"]
--> [7, "2026-03-04 09:00:00.002", "OPTIMIZE"]

SELECT count(*), sum(qty) FROM bronze.orders TIMESTAMP AS OF '2026-03-01 08:30:00'
--> [6, 19]

SELECT _commit_version, _change_type, id, qty FROM table_changes('bronze.orders', 3) ORDER BY 1, 2, 3
--> [3, "update_postimage", 1, 4]
--> [3, "update_preimage", 1, 3]
--> [4, "delete", 4, 5]
--> [5, "insert", 7, 1]
--> [5, "update_postimage", 3, 6]
--> [5, "update_preimage", 3, 2]
--> [6, "insert", 8, 0]

SELECT cost, note FROM bronze.items VERSION AS OF 0 WHERE item = 'rye'
--> [9, "d"]

SELECT min(version), (SELECT sum(id) FROM trimmed VERSION AS OF 2) FROM (DESCRIBE HISTORY trimmed)
--> [2, 3]

SELECT count(*) FROM (DESCRIBE HISTORY unshaped)
--> [1]

SELECT * FROM locked
--> "MLV_SECRET_MISSING"

SHOW CREATE TABLE bronze.orders
--> ["CREATE TABLE bronze.orders (\n  id INT NOT NULL,\n  item VARCHAR(10) COMMENT 'As sold',\n  qty INT,\n  day DATE)\nUSING delta\nPARTITIONED BY (day)\nCOMMENT 'One row an order'\nTBLPROPERTIES ('delta.checkpointInterval' = '4', 'delta.constraints.not_negative' = 'qty >= 0', 'delta.enableChangeDataFeed' = 'true', 'owner' = 'sales')"]

SHOW CREATE VIEW silver.priced
--> ["USE bronze;\nSET spark.sql.session.timeZone = Asia/Tokyo;\nCREATE VIEW silver.priced (id, item, amount)\nCOMMENT 'With its price'\nTBLPROPERTIES ('owner' = 'finance')\nAS SELECT id, item, qty * `unit price` FROM orders JOIN items USING (item)"]

SHOW CREATE MATERIALIZED LAKE VIEW silver.sales
--> ["USE bronze;\nSET spark.sql.session.timeZone = Asia/Tokyo;\nCREATE OR REPLACE MATERIALIZED LAKE VIEW silver.sales (\n  CONSTRAINT has_id CHECK (id < 1000) ON MISMATCH FAIL,\n  CONSTRAINT sold CHECK (qty > 0) ON MISMATCH DROP\n)\n(REFRESH_HINT one_each UNIQUE (id))\nPARTITIONED BY (day)\nCOMMENT 'Orders that sold something'\nTBLPROPERTIES ('mlv.refreshPolicy' = 'incremental')\nAS SELECT id, item, qty, day, hour(timestamp_seconds(id * 3600)) AS hour FROM orders"]

SHOW CREATE MATERIALIZED LAKE VIEW silver.arrivals
--> ["SET spark.sql.session.timeZone = UTC;\nCREATE OR REPLACE MATERIALIZED LAKE VIEW silver.arrivals (\n  CONSTRAINT sold CHECK (qty > 0) ON MISMATCH DROP\n)\nUSING OneLake_Files OPTIONS ('format' = 'csv', 'header' = 'true', 'inferschema' = 'true', 'path' = 'Files/orders/')\nTBLPROPERTIES ('refresh_mode' = 'APPEND_ONLY', 'schema_mode' = 'FIXED')\nAS SELECT id, qty"]

SHOW CREATE SCHEDULE feed
--> ["USE bronze;\nSET spark.sql.session.timeZone = Asia/Tokyo;\nCREATE OR REPLACE SCHEDULE feed DAILY AT '06:30'\n  TIME ZONE 'Europe/Rome'\n  STARTS '2026-03-01T00:00:00'\n  ENDS '2026-12-31T00:00:00'\n  TIMEOUT 3600 SECONDS\n  COMMENT 'Notes the hour in Tokyo'\nAS BEGIN\n  CREATE TABLE IF NOT EXISTS ticks (day DATE, hour INT);\n  INSERT INTO ticks SELECT current_date(), hour(current_timestamp());\nEND"]

SELECT view, rows, rows_dropped FROM sys.views ORDER BY view
--> ["dbo.slow", 1, 0]
--> ["gold.amounts", 7, 0]
--> ["gold.currencies", 2, 0]
--> ["gold.means", 3, 0]
--> ["gold.recent", 7, 0]
--> ["silver.arrivals", 5, 1]
--> ["silver.mirrored", 6, 0]
--> ["silver.sales", 5, 2]

SELECT regexp_replace(schedule, '^api_.*', 'api'), timing, paused, string(next_run) FROM sys.schedules ORDER BY 1
--> ["api", "DAILY AT '05:00'", false, "2026-06-01 05:00:00"]
--> ["feed", "DAILY AT '06:30'", false, "2026-03-05 05:30:00"]
--> ["fortnightly", "EVERY 2 WEEKS", false, "2026-03-17 09:00:00"]
--> ["monthly", "MONTHLY ON 1, 31 AT '12:00'", false, "2026-03-31 12:00:00"]
--> ["often", "EVERY 20 MINUTES", false, null]
--> ["quarterly", "EVERY 3 MONTHS ON 15 AT '12:00'", false, "2026-03-15 12:00:00"]
--> ["resting", "CRON '30 6 * * MON-FRI'", true, null]
--> ["weekly", "WEEKLY ON MON, THU AT '12:00'", false, "2026-03-05 12:00:00"]

SELECT schedule, count(*) FROM sys.runs WHERE schedule IS NOT NULL AND status = 'Completed' GROUP BY 1 ORDER BY 1
--> ["feed", 1]
--> ["often", 72]

SELECT status, regexp_extract(error, 'MLV_[A-Z_]+', 0) FROM sys.runs WHERE status <> 'Completed' ORDER BY 1, 2
--> ["Failed", "MLV_CONSTRAINT_NOT_MET"]
--> ["Failed", "MLV_RUN_INTERRUPTED"]
--> ["InProgress", null]

SELECT view, rows_added, rows_removed, rows_dropped FROM sys.view_runs WHERE policy = 'IncrementalRefresh' ORDER BY view
--> ["gold.amounts", 3, 1, 0]
--> ["gold.means", 2, 2, 0]
--> ["gold.recent", 2, 0, 0]
--> ["silver.sales", 2, 1, 1]

SELECT s.statement, s.status FROM sys.steps s JOIN sys.runs USING (run_id) WHERE schedule = 'feed' ORDER BY step
--> ["CREATE TABLE IF NOT EXISTS ticks (day DATE, hour INT)", "Completed"]
--> ["INSERT INTO ticks SELECT current_date(), hour(current_timestamp())", "Completed"]
