REFRESH MATERIALIZED LAKE VIEWS
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> There are no materialized lake views to refresh

-- A diamond, a branch beside it, and sources behind a CTE, a subquery and a plain view.
CREATE SCHEMA gold; CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 1 AS id; CREATE TABLE shadowed AS SELECT 1 AS id;
CREATE VIEW through AS SELECT * FROM a;
CREATE MATERIALIZED LAKE VIEW west (CONSTRAINT small CHECK (id < 100)) AS WITH shadowed AS (SELECT * FROM through) SELECT * FROM shadowed;
CREATE MATERIALIZED LAKE VIEW east AS SELECT * FROM a WHERE id IN (SELECT id FROM b);
CREATE MATERIALIZED LAKE VIEW gold.both AS SELECT * FROM west UNION ALL SELECT * FROM east;
CREATE MATERIALIZED LAKE VIEW gold.above AS SELECT count(*) AS n FROM gold.both;
SELECT * FROM sys.lineage
--> Created schema gold
--> Created table dbo.a with 1 row
--> Created table dbo.b with 1 row
--> Created table dbo.shadowed with 1 row
--> Created view dbo.through
--> Created materialized lake view dbo.west with 1 row
--> Created materialized lake view dbo.east with 1 row
--> Created materialized lake view gold.both with 2 rows
--> Created materialized lake view gold.above with 1 row
--> view: string | source: string | source_type: string
--> dbo.east | dbo.a | table
--> dbo.east | dbo.b | table
--> dbo.west | dbo.a | table
--> gold.above | gold.both | materialized lake view
--> gold.both | dbo.east | materialized lake view
--> gold.both | dbo.west | materialized lake view

REFRESH MATERIALIZED LAKE VIEWS
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.east | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.west | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> gold.both | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> gold.above | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 4 views

INSERT INTO b VALUES (2)
--> Inserted 1 row into dbo.b

--! lineage
REFRESH MATERIALIZED LAKE VIEWS
--> dbo.a (table) reads []
--> dbo.b (table) reads []
--> dbo.east (materialized lake view, stale) reads [dbo.a, dbo.b]
--> dbo.west (materialized lake view) reads [dbo.a]
--> gold.both (materialized lake view, stale) reads [dbo.east, dbo.west]
--> gold.above (materialized lake view, stale) reads [gold.both]
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.east | Completed | FullRefresh | dbo.b changed, and a view this small is quicker to rebuild. It gave the same rows, so the views below are not affected | 1 | 1 | 0 | 3 | * | * | NULL
--> dbo.west | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> gold.both | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> gold.above | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 1 of 4 views

-- A failure skips what is below it, and the other branch finishes.
INSERT INTO a VALUES (2), (100); REFRESH MATERIALIZED LAKE VIEWS
--> Inserted 2 rows into dbo.a
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.east | Completed | FullRefresh | dbo.a changed, and a view this small is quicker to rebuild | 2 | 1 | 0 | 5 | * | * | NULL
--> dbo.west | Failed | FullRefresh | dbo.a changed, and a view this small is quicker to rebuild | 0 | 0 | 0 | 3 | * | * | [MLV_CONSTRAINT_NOT_MET] A row breaks the constraint `small`, CHECK (id < 100): id = 100
--> gold.both | Skipped | NULL | dbo.west failed | 0 | 0 | 0 | 0 | * | * | NULL
--> gold.above | Skipped | NULL | gold.both was skipped | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 1 of 4 views
--> error MLV_CONSTRAINT_NOT_MET at «REFRESH MATERIALIZED LAKE VIEWS»
--> dbo.west failed: A row breaks the constraint `small`, CHECK (id < 100): id = 100
--> Mend the source, or add ON MISMATCH DROP to leave such rows out. A check that gives NULL counts as broken.

--! reopen
SELECT trigger, status, views_completed, views_failed, views_skipped FROM sys.runs LIMIT 4
--> trigger: string | status: string | views_completed: bigint | views_failed: bigint | views_skipped: bigint
--> REFRESH MATERIALIZED LAKE VIEWS | Failed | 1 | 1 | 2
--> REFRESH MATERIALIZED LAKE VIEWS | Completed | 4 | 0 | 0
--> REFRESH MATERIALIZED LAKE VIEWS | Completed | 4 | 0 | 0
--> CREATE MATERIALIZED LAKE VIEW gold.above | Completed | 1 | 0 | 0

-- A plain view's new definition is a change.
CREATE OR REPLACE VIEW through AS SELECT * FROM a WHERE id < 100;
REFRESH MATERIALIZED LAKE VIEW gold.above; REFRESH MATERIALIZED LAKE VIEW gold.above WITH UPSTREAM; SELECT * FROM gold.above
--> Replaced view dbo.through
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> gold.above | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 1 view
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.east | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.west | Completed | FullRefresh | dbo.through was replaced | 2 | 1 | 0 | 3 | * | * | NULL
--> gold.both | Completed | FullRefresh | dbo.east changed; dbo.west changed, and a view this small is quicker to rebuild | 4 | 2 | 0 | 4 | * | * | NULL
--> gold.above | Completed | FullRefresh | gold.both changed, and a view this small is quicker to rebuild | 1 | 1 | 0 | 0 | * | * | NULL
--> Refreshed 3 of 4 views
--> n: bigint
--> 4

REFRESH MATERIALIZED LAKE VIEWS IN gold FULL
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> gold.both | Completed | FullRefresh | FULL was asked for | 4 | 4 | 0 | 4 | * | * | NULL
--> gold.above | Completed | FullRefresh | FULL was asked for | 1 | 1 | 0 | 0 | * | * | NULL
--> Refreshed 2 of 2 views

CREATE OR REPLACE MATERIALIZED LAKE VIEW west AS SELECT n AS id FROM gold.above
--> error MLV_CYCLE at «west»
--> dbo.west would depend on itself: dbo.west reads gold.above reads gold.both reads dbo.west.

CREATE OR REPLACE VIEW through AS SELECT * FROM gold.both
--> error MLV_CYCLE at «through»
--> dbo.through would depend on itself: dbo.through reads gold.both reads dbo.west reads dbo.through.

CREATE OR REPLACE MATERIALIZED LAKE VIEW east AS SELECT * FROM east
--> error MLV_CYCLE at «east»
--> dbo.east would depend on itself: dbo.east reads dbo.east.

DROP TABLE b
--> notice: dbo.b is still read by dbo.east, which will fail until it is back or they are redefined.
--> Dropped table dbo.b

--! lineage
REFRESH MATERIALIZED LAKE VIEW east
--> dbo.a (table) reads []
--> dbo.b (missing) reads []
--> dbo.east (materialized lake view) reads [dbo.a, dbo.b] There is no table or view dbo.b. (At `b` in the definition.)
--> dbo.west (materialized lake view) reads [dbo.a]
--> gold.both (materialized lake view) reads [dbo.east, dbo.west]
--> gold.above (materialized lake view) reads [gold.both]
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.east | Failed | NULL | '' | 0 | 0 | 0 | 0 | * | * | [TABLE_OR_VIEW_NOT_FOUND] There is no table or view dbo.b. (At `b` in the definition.)
--> Refreshed 0 of 1 view
--> error TABLE_OR_VIEW_NOT_FOUND at «REFRESH MATERIALIZED LAKE VIEW east»
--> dbo.east failed: There is no table or view dbo.b. (At `b` in the definition.)

ALTER MATERIALIZED LAKE VIEW gold.above RENAME TO dbo.b
--> error MLV_CYCLE at «dbo.b»
--> dbo.b would depend on itself: dbo.b reads gold.both reads dbo.east reads dbo.b.

-- A table made anew is a change, even at the same version; and a view's columns follow its query.
CREATE TABLE b AS SELECT 2 AS id; INSERT INTO b VALUES (100); CREATE OR REPLACE TABLE a AS SELECT 2 AS id, 'x' AS note;
REFRESH MATERIALIZED LAKE VIEW east; SELECT * FROM east
--> notice: The columns of dbo.east changed with its sources. Fabric may fail such a refresh with MLV_SCHEMA_MISMATCH.
--> Created table dbo.b with 1 row
--> Inserted 1 row into dbo.b
--> Replaced table dbo.a with 1 row
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.east | Completed | FullRefresh | dbo.a changed; dbo.b was replaced, and the view's columns have changed | 1 | 2 | 0 | 3 | * | * | NULL
--> Refreshed 1 of 1 view
--> id: int | note: string
--> 2 | x

CREATE MATERIALIZED LAKE VIEW today AS SELECT current_date() > DATE '2020-01-01' AS recent; REFRESH MATERIALIZED LAKE VIEW today
--> Created materialized lake view dbo.today with 1 row
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.today | Completed | FullRefresh | The clock has moved, and a view this small is quicker to rebuild. It gave the same rows, so the views below are not affected | 1 | 1 | 0 | 0 | * | * | NULL
--> Refreshed 1 of 1 view
