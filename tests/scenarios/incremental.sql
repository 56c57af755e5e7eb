--! simulated
ADVANCE CLOCK TO '2100-01-01';
SET mlv.refreshPolicy = incremental;
CREATE TABLE orders AS SELECT * FROM VALUES (1, 'ann', 10.0), (2, 'ann', 5.0), (3, NULL, 7.0), (4, 'bob', -1.0) AS t (id, customer, total);
CREATE MATERIALIZED LAKE VIEW clean (CONSTRAINT positive CHECK (total > 0) ON MISMATCH DROP) (REFRESH_HINT pk UNIQUE (customer))
AS SELECT * FROM orders;
CREATE MATERIALIZED LAKE VIEW spend AS SELECT customer, avg(total) AS mean, max(total) AS largest FROM clean GROUP BY customer;
CREATE MATERIALIZED LAKE VIEW latest AS SELECT customer, id FROM (
  SELECT *, row_number() OVER (PARTITION BY customer ORDER BY id DESC) AS n FROM clean) WHERE n = 1;
CREATE MATERIALIZED LAKE VIEW top AS SELECT * FROM spend
ORDER BY mean DESC LIMIT 1
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> The clock is at 2100-01-01 00:00:00 UTC, after 0 runs
--> Set mlv.refreshPolicy
--> Created table dbo.orders with 4 rows
--> Created materialized lake view dbo.clean with 3 rows (1 dropped)
--> Created materialized lake view dbo.spend with 2 rows
--> Created materialized lake view dbo.latest with 2 rows
--> Created materialized lake view dbo.top with 1 row

SHOW CREATE MATERIALIZED LAKE VIEW clean
--> createtab_stmt: string
--> CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.clean (
-->   CONSTRAINT positive CHECK (total > 0) ON MISMATCH DROP
--> )
--> (REFRESH_HINT pk UNIQUE (customer))
--> AS SELECT * FROM orders

UPDATE orders SET total = -total WHERE id IN (1, 4);
INSERT INTO orders VALUES (5, NULL, 1.0);
SELECT count(*) FROM orders
--> num_affected_rows: bigint
--> 2
--> Updated 2 rows in dbo.orders
--> Inserted 1 row into dbo.orders
--> count(1): bigint
--> 5

EXPLAIN REFRESH MATERIALIZED LAKE VIEWS
--> view: string | policy: string | reason: string | rows_to_read: bigint | bytes_to_read: bigint | source_rows: bigint | source_bytes: bigint | fabric_policy: string | fabric_reason: string
--> dbo.clean | IncrementalRefresh | dbo.orders changed | 9 | * | 5 | * | FullRefresh | dbo.orders does not have delta.enableChangeDataFeed on
--> dbo.latest | IncrementalRefresh | dbo.clean is refreshed first, and its change is followed unless that is large | NULL | * | 3 | * | FullRefresh | The window function row_number() (line 2, column 13 of the query) is not incremental in Fabric
--> dbo.spend | IncrementalRefresh | dbo.clean is refreshed first, and its change is followed unless that is large | NULL | * | 3 | * | FullRefresh | avg() (line 1, column 18 of the query) is not incremental in Fabric
--> dbo.top | FullRefresh | LIMIT (line 2, column 20 of the query) makes each row depend on all the others | 2 | * | 2 | * | FullRefresh | ORDER BY (line 2, column 1 of the query) is not incremental in Fabric

REFRESH MATERIALIZED LAKE VIEWS VERIFY
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.clean | Completed | IncrementalRefresh | dbo.orders changed | 2 | 1 | 1 | 9 | * | * | NULL
--> dbo.latest | Completed | IncrementalRefresh | dbo.clean changed | 2 | 1 | 0 | 4 | * | * | NULL
--> dbo.spend | Completed | IncrementalRefresh | dbo.clean changed | 3 | 2 | 0 | 4 | * | * | NULL
--> dbo.top | Completed | FullRefresh | LIMIT (line 2, column 20 of the query) makes each row depend on all the others | 1 | 1 | 0 | 3 | * | * | NULL
--> Refreshed 4 of 4 views, and found no wrong rows

SELECT * FROM spend JOIN latest ON spend.customer <=> latest.customer ORDER BY id
--> customer: string | mean: decimal(7,5) | largest: decimal(3,1) | customer: string | id: int
--> ann | 5.00000 | 5.0 | ann | 2
--> bob | 1.00000 | 1.0 | bob | 4
--> NULL | 4.00000 | 7.0 | NULL | 5

SELECT * FROM dropped_rows('clean')
--> id: int | customer: string | total: decimal(3,1) | _violations: array<string>
--> 1 | ann | -10.0 | [positive]

-- No view below reads a row that changes.
INSERT INTO orders VALUES (6, 'cy', -3.0);
REFRESH MATERIALIZED LAKE VIEWS
--> Inserted 1 row into dbo.orders
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.clean | Completed | IncrementalRefresh | dbo.orders changed | 0 | 0 | 1 | 1 | * | * | NULL
--> dbo.latest | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.spend | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.top | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 1 of 4 views

CREATE MATERIALIZED LAKE VIEW ranked TBLPROPERTIES (mlv.refreshPolicy = strict)
AS SELECT id, rank() OVER (ORDER BY total) AS place FROM orders;
DELETE FROM orders WHERE id = 6;
REFRESH MATERIALIZED LAKE VIEW ranked
--> Created materialized lake view dbo.ranked with 6 rows
--> num_affected_rows: bigint
--> 1
--> Deleted 1 row from dbo.orders
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.ranked | Failed | NULL | The window of rank() (line 1, column 12 of the query) has no PARTITION BY, so each row depends on all the others | 0 | 0 | 0 | 0 | * | * | [MLV_NOT_INCREMENTAL] The window of rank() (line 1, column 12 of the query) has no PARTITION BY, so each row depends on all the others. Its mlv.refreshPolicy is strict, so it is not rebuilt.
--> Refreshed 0 of 1 view
--> error MLV_NOT_INCREMENTAL at «REFRESH MATERIALIZED LAKE VIEW ranked»
--> dbo.ranked failed: The window of rank() (line 1, column 12 of the query) has no PARTITION BY, so each row depends on all the others. Its mlv.refreshPolicy is strict, so it is not rebuilt.
--> REFRESH MATERIALIZED LAKE VIEW dbo.ranked FULL rebuilds it.

REFRESH MATERIALIZED LAKE VIEW ranked FULL
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.ranked | Completed | FullRefresh | FULL was asked for | 5 | 6 | 0 | 5 | * | * | NULL
--> Refreshed 1 of 1 view

CREATE MATERIALIZED LAKE VIEW lucky AS SELECT id FROM orders WHERE rand() < 2;
CREATE MATERIALIZED LAKE VIEW stamped AS SELECT id, current_date() AS seen FROM orders;
CREATE TABLE days AS SELECT current_date() - int(id) AS day FROM range(10);
CREATE MATERIALIZED LAKE VIEW recent AS SELECT * FROM days WHERE day > current_date() - 3;
ADVANCE CLOCK BY INTERVAL 1 DAY;
REFRESH MATERIALIZED LAKE VIEW lucky, stamped, recent
--> Created materialized lake view dbo.lucky with 5 rows
--> Created materialized lake view dbo.stamped with 5 rows
--> Created table dbo.days with 10 rows
--> Created materialized lake view dbo.recent with 3 rows
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> The clock is at 2100-01-02 00:00:00 UTC, after 0 runs
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.lucky | Completed | FullRefresh | rand() (line 1, column 29 of the query) gives other values each time. It gave the same rows, so the views below are not affected | 5 | 5 | 0 | 5 | * | * | NULL
--> dbo.recent | Completed | IncrementalRefresh | The clock has moved | 0 | 1 | 0 | 10 | * | * | NULL
--> dbo.stamped | Completed | FullRefresh | The clock (line 1, column 12 of the query) changes more than which rows a filter keeps | 5 | 5 | 0 | 5 | * | * | NULL
--> Refreshed 3 of 3 views

REFRESH MATERIALIZED LAKE VIEW recent
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.recent | Completed | NoRefresh | The clock has not changed its rows | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 1 view

RESET mlv.refreshPolicy;
INSERT INTO orders VALUES (7, 'cy', 3.0);
REFRESH MATERIALIZED LAKE VIEW clean
--> Reset mlv.refreshPolicy
--> Inserted 1 row into dbo.orders
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.clean | Completed | FullRefresh | dbo.orders changed, and a view this small is quicker to rebuild | 5 | 4 | 1 | 6 | * | * | NULL
--> Refreshed 1 of 1 view

CREATE MATERIALIZED LAKE VIEW wrong TBLPROPERTIES (mlv.refreshPolicy = sometimes) AS SELECT 1 AS id
--> error MLV_INVALID_OPTION at «wrong»
--> `mlv.refreshPolicy` takes auto, incremental, strict or full, not 'sometimes'.

CREATE MATERIALIZED LAKE VIEW wrong (REFRESH_HINT pk UNIQUE (idd)) AS SELECT 1 AS id
--> error UNRESOLVED_COLUMN at «idd»
--> REFRESH_HINT names `idd`, which is no column of the view.
--> Did you mean `id`?

SET mlv.refreshPolicy = incremental;
CREATE MATERIALIZED LAKE VIEW refused AS SELECT id FROM dropped_rows('clean');
INSERT INTO orders VALUES (8, 'cy', -8.0);
REFRESH MATERIALIZED LAKE VIEW refused WITH UPSTREAM;
SELECT * FROM refused ORDER BY id
--> Set mlv.refreshPolicy
--> Created materialized lake view dbo.refused with 1 row
--> Inserted 1 row into dbo.orders
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.clean | Completed | IncrementalRefresh | dbo.orders changed | 0 | 0 | 1 | 1 | * | * | NULL
--> dbo.refused | Completed | FullRefresh | It reads dropped_rows() of dbo.clean, whose changes cannot be followed | 2 | 1 | 0 | 2 | * | * | NULL
--> Refreshed 2 of 2 views
--> id: int
--> 1
--> 8

CREATE MATERIALIZED LAKE VIEW expiring AS SELECT count(*) AS n FROM range(3) WHERE current_date() < '2100-01-03';
ADVANCE CLOCK BY INTERVAL 1 DAY;
REFRESH MATERIALIZED LAKE VIEW expiring VERIFY;
SELECT * FROM expiring
--> Created materialized lake view dbo.expiring with 1 row
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> The clock is at 2100-01-03 00:00:00 UTC, after 0 runs
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.expiring | Completed | IncrementalRefresh | The clock has moved | 1 | 1 | 0 | 0 | * | * | NULL
--> Refreshed 1 of 1 view, and found no wrong rows
--> n: bigint
--> 0

CREATE TABLE lists AS SELECT 1 AS id, array(0D, 1D) AS x;
CREATE MATERIALIZED LAKE VIEW least AS SELECT id, min(x) AS x FROM lists GROUP BY id;
INSERT INTO lists VALUES (1, array(-0.0D, 2D));
REFRESH MATERIALIZED LAKE VIEW least VERIFY;
SELECT * FROM least
--> Created table dbo.lists with 1 row
--> Created materialized lake view dbo.least with 1 row
--> Inserted 1 row into dbo.lists
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.least | Completed | IncrementalRefresh | dbo.lists changed | 0 | 0 | 0 | 3 | * | * | NULL
--> Refreshed 1 of 1 view, and found no wrong rows
--> id: int | x: array<double>
--> 1 | [0.0, 1.0]

DECLARE level = 1;
SET level = 2
--> Declared level
--> error UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET at «SET level»
--> `level` is a variable. Outside a script, write SET VAR level = ...
