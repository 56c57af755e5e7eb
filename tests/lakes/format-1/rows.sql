-- What simulated.zip holds now, and so published.zip too.
SELECT count(*) FROM shop.bronze.orders
--> [7]

SHOW SCHEMAS
--> ["bronze"]
--> ["dbo"]
--> ["gold"]
--> ["silver"]
--> ["spare"]

SELECT * FROM bronze.orders ORDER BY id
--> [1, "tea", 4, "2026-03-01"]
--> [2, "cocoa", 0, "2026-03-01"]
--> [3, "tea", 6, "2026-03-02"]
--> [5, "cocoa", 2, "2026-03-02"]
--> [6, "milk", 7, "2026-03-01"]
--> [7, "milk", 1, "2026-03-02"]
--> [8, "cocoa", 0, "2026-03-02"]

SELECT (SELECT sort_array(collect_list(id)) FROM bronze.replaced), (SELECT sort_array(collect_list(id)) FROM bronze.restored)
--> [[4, 5, 6], [1, 2, 3]]

SELECT item, `unit price` FROM bronze.items ORDER BY item
--> ["cocoa", 4]
--> ["milk", 1.25]
--> ["tea", 2.5]

SELECT flag, tiny, small, whole, big, single, wide, string(exact), text, code, hex(bytes) FROM kinds, padded
--> [true, 1, 2, 3, 4, 1.5, 2.25, "12345678901234567890.12", "é漢", "ab ", "00FF"]

SELECT day, string(instant), string(wall), typeof(wall), list, pairs['k'], nested FROM kinds
--> ["2026-03-01", "2026-03-01 08:00:00.123456", "2026-03-01 09:30:00", "timestamp_ntz", [1, null], 1, {"a": 1, "b": ["x"]}]

SELECT * FROM awkward ORDER BY id
--> [1, "a b/50%"]
--> [2, "é漢"]
--> [3, null]

SELECT sort_array(collect_list(id)) FROM trimmed
--> [[1, 2, 3, 4]]

SELECT count(*), count(id) FROM large LEFT JOIN range(4500) ON hash = xxhash64(id)
--> [4500, 4500]

SELECT count(*), sum(id), count_if(label = concat(repeat('label ', 20), id)) FROM packed
--> [1200, 719400, 1200]

SELECT * FROM bronze.rates ORDER BY currency
--> ["EUR", 1]
--> ["SEK", 11]

SELECT * FROM silver.priced WHERE amount > 8 ORDER BY id
--> [1, "tea", 10]
--> [3, "tea", 15]
--> [6, "milk", 8.75]

SELECT * FROM silver.sales ORDER BY id
--> [1, "tea", 4, "2026-03-01", 10]
--> [3, "tea", 6, "2026-03-02", 12]
--> [5, "cocoa", 2, "2026-03-02", 14]
--> [6, "milk", 7, "2026-03-01", 15]
--> [7, "milk", 1, "2026-03-02", 16]

SELECT id, _violations FROM dropped_rows('silver.sales') ORDER BY id
--> [2, ["sold"]]
--> [8, ["sold"]]

SELECT * FROM gold.means ORDER BY item
--> ["cocoa", 2]
--> ["milk", 4]
--> ["tea", 5]

SELECT * FROM gold.amounts ORDER BY id
--> [1, 110]
--> [2, 0]
--> [3, 165]
--> [5, 88]
--> [6, 96.25]
--> [7, 13.75]
--> [8, 0]

SELECT sort_array(collect_list(currency)) FROM gold.currencies
--> [["EUR", "SEK"]]

SELECT sort_array(collect_list(id)) FROM gold.recent
--> [[1, 2, 3, 5, 6, 7, 8]]

SELECT sort_array(collect_list(id)) FROM silver.mirrored
--> [[1, 2, 3, 4, 5, 6]]

SELECT sort_array(collect_list(id)), (SELECT collect_list(id) FROM dropped_rows('silver.arrivals')) FROM silver.arrivals
--> [[1, 3, 4, 5, 6], [2]]

SELECT * FROM bronze.ticks
--> ["2026-03-04", 14]
