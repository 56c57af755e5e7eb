-- Work goes on in simulated.zip, in this order. Its views are up to date, although their source was compacted since.
CREATE VIEW last_refresh AS SELECT * FROM sys.view_runs WHERE run_id = (SELECT run_id FROM sys.runs LIMIT 1);
REFRESH MATERIALIZED LAKE VIEWS;
SELECT status, policy, count(*) FROM last_refresh WHERE view NOT IN ('dbo.slow', 'gold.currencies') GROUP BY 1, 2
--> ["Completed", "NoRefresh", 6]

-- One is still in its simulated duration. The other's shortcut may count as new, now that the lake has moved.
SELECT view, status FROM last_refresh WHERE view IN ('dbo.slow', 'gold.currencies') ORDER BY view
--> ["dbo.slow", "Skipped"]
--> ["gold.currencies", "Completed"]

-- Nothing is loaded twice.
COPY INTO bronze.orders FROM 'Files/orders' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> [0, 0, 0]

-- Each of these has forgotten one file.
COPY INTO bronze.replaced FROM 'Files/orders' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
COPY INTO bronze.restored FROM 'Files/orders' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
SELECT (SELECT sort_array(collect_list(id)) FROM bronze.replaced), (SELECT sort_array(collect_list(id)) FROM bronze.restored)
--> [[1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6]]

OPTIMIZE packed;
SELECT count(*) FROM (DESCRIBE HISTORY packed) WHERE operation = 'OPTIMIZE'
--> [1]

INSERT INTO bronze.orders VALUES (9, 'tea', -1, NULL)
--> "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"

INSERT INTO bronze.orders VALUES (NULL, 'tea', 1, NULL)
--> "DELTA_NOT_NULL_CONSTRAINT_VIOLATED"

DELETE FROM kinds
--> "DELTA_CANNOT_MODIFY_APPEND_ONLY"

-- Only the version that wrote a view may add to it. Any other rebuilds it once.
LAND CSV IN 'Files/orders' AS SELECT 9 AS id, 'tea' AS item, 2 AS qty, DATE '2026-03-04' AS day;
COPY INTO bronze.orders FROM 'Files/orders' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
UPDATE bronze.orders SET qty = 8 WHERE id = 2;
ADVANCE CLOCK BY INTERVAL 1 DAY;
REFRESH MATERIALIZED LAKE VIEWS VERIFY;
SELECT view, if(version() <> '3.5 mlv-0.1.0' AND reason LIKE '%another version%', 'IncrementalRefresh', policy)
FROM last_refresh ORDER BY view
--> ["dbo.slow", "NoRefresh"]
--> ["gold.amounts", "IncrementalRefresh"]
--> ["gold.currencies", "NoRefresh"]
--> ["gold.means", "IncrementalRefresh"]
--> ["gold.recent", "IncrementalRefresh"]
--> ["silver.arrivals", "IncrementalRefresh"]
--> ["silver.mirrored", "FullRefresh"]
--> ["silver.sales", "IncrementalRefresh"]

DELETE FROM bronze.orders WHERE id = 7;
DELETE FROM bronze.items WHERE item = 'cocoa';
REFRESH MATERIALIZED LAKE VIEWS VERIFY;
SELECT view, policy, rows_added, rows_removed FROM last_refresh WHERE policy <> 'NoRefresh' ORDER BY view
--> ["gold.amounts", "IncrementalRefresh", 0, 4]
--> ["gold.means", "IncrementalRefresh", 1, 1]
--> ["gold.recent", "IncrementalRefresh", 0, 1]
--> ["silver.sales", "IncrementalRefresh", 0, 1]

SELECT id, qty, hour FROM silver.sales ORDER BY id
--> [1, 4, 10]
--> [2, 8, 11]
--> [3, 6, 12]
--> [5, 2, 14]
--> [6, 7, 15]
--> [9, 2, 18]

SELECT id FROM dropped_rows('silver.sales')
--> [8]

SELECT * FROM gold.means ORDER BY item
--> ["cocoa", 5]
--> ["milk", 7]
--> ["tea", 4]

SELECT * FROM gold.amounts ORDER BY id
--> [1, 110]
--> [3, 165]
--> [6, 96.25]
--> [9, 55]

SELECT sort_array(collect_list(id)) FROM gold.recent
--> [[3, 5, 8, 9]]

SELECT (SELECT sort_array(collect_list(id)) FROM silver.mirrored), (SELECT sort_array(collect_list(id)) FROM silver.arrivals)
--> [[1, 2, 3, 4, 5, 6, 9], [1, 3, 4, 5, 6, 9]]

-- The day that passed fired a schedule, under its own schema and time zone.
SELECT * FROM bronze.ticks ORDER BY day
--> ["2026-03-04", 14]
--> ["2026-03-05", 14]

INSERT INTO bronze.orders VALUES (1000, 'tea', 1, NULL);
REFRESH MATERIALIZED LAKE VIEW silver.sales
--> "MLV_CONSTRAINT_NOT_MET"
