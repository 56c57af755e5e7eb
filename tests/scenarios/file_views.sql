--! put Files/in/1.csv "id,qty\n1,2\n2,-1\n"
CREATE MATERIALIZED LAKE VIEW mirror
USING OneLake_Files OPTIONS ('format' = 'csv', 'header' = 'true', 'inferSchema' = 'true',
  'path' = 'abfss://sales@onelake.dfs.fabric.microsoft.com/lake.Lakehouse/Files/in/')
AS SELECT __filepath__ AS file, sum(qty) AS qty GROUP BY 1;
CREATE MATERIALIZED LAKE VIEW log (CONSTRAINT sold CHECK (qty > 0) ON MISMATCH DROP)
USING OneLake_Files OPTIONS ('format' = 'csv', 'header' = 'true', 'inferSchema' = 'true', 'path' = 'Files/in')
TBLPROPERTIES ('refresh_mode' = 'APPEND_ONLY');
CREATE MATERIALIZED LAKE VIEW strict
USING OneLake_Files OPTIONS ('format' = 'csv', 'header' = 'true', 'path' = 'Files/in') TBLPROPERTIES ('schema_mode' = 'FIXED');
REFRESH MATERIALIZED LAKE VIEWS
--> Created materialized lake view dbo.mirror with 1 row
--> Created materialized lake view dbo.log with 1 row (1 dropped)
--> Created materialized lake view dbo.strict with 2 rows
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.log | Completed | NoRefresh | No new files | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.mirror | Completed | NoRefresh | No new files | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.strict | Completed | NoRefresh | No new files | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 3 views

--! put Files/in/late/2.csv "qty,id,note\n5,3,new\n0,4,none\n"
--! lineage
REFRESH MATERIALIZED LAKE VIEWS
--> csv.`Files/in` (files) reads []
--> dbo.log (materialized lake view, stale) reads [csv.`Files/in`]
--> dbo.mirror (materialized lake view, stale) reads [csv.`Files/in`]
--> dbo.strict (materialized lake view, stale) reads [csv.`Files/in`]
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.log | Completed | IncrementalRefresh | csv.`Files/in` changed | 1 | 0 | 1 | 0 | * | * | NULL
--> dbo.mirror | Completed | FullRefresh | csv.`Files/in` changed | 2 | 1 | 0 | 0 | * | * | NULL
--> dbo.strict | Failed | NULL | '' | 0 | 0 | 0 | 0 | * | * | [MLV_SCHEMA_MISMATCH] Files/in/1.csv lacks columns that other files have, and the view's schema_mode is FIXED.
--> Refreshed 2 of 3 views
--> error MLV_SCHEMA_MISMATCH at «REFRESH MATERIALIZED LAKE VIEWS»
--> dbo.strict failed: Files/in/1.csv lacks columns that other files have, and the view's schema_mode is FIXED.

SELECT * FROM mirror ORDER BY file; SELECT * FROM log ORDER BY id; SELECT view, rows_dropped FROM sys.views
--> file: string | qty: bigint
--> Files/in/1.csv | 1
--> Files/in/late/2.csv | 5
--> id: int | qty: int | note: string
--> 1 | 2 | NULL
--> 3 | 5 | new
--> view: string | rows_dropped: bigint
--> dbo.log | 2
--> dbo.mirror | 0
--> dbo.strict | 0

REFRESH MATERIALIZED LAKE VIEW log FULL; REFRESH MATERIALIZED LAKE VIEW log; SHOW CREATE MATERIALIZED LAKE VIEW log
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.log | Completed | FullRefresh | FULL was asked for | 2 | 2 | 2 | 0 | * | * | NULL
--> Refreshed 1 of 1 view
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.log | Completed | NoRefresh | No new files | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 1 view
--> createtab_stmt: string
--> CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.log (
-->   CONSTRAINT sold CHECK (qty > 0) ON MISMATCH DROP
--> )
--> USING OneLake_Files OPTIONS ('format' = 'csv', 'header' = 'true', 'inferschema' = 'true', 'path' = 'Files/in')
--> TBLPROPERTIES ('refresh_mode' = 'APPEND_ONLY')
--> AS SELECT *

CREATE MATERIALIZED LAKE VIEW sums USING OneLake_Files OPTIONS ('format' = 'csv', 'path' = 'Files/in')
TBLPROPERTIES ('refresh_mode' = 'APPEND_ONLY') AS SELECT count(*) AS n
--> error MLV_INVALID_OPTION at «SELECT count(*) AS n»
--> APPEND_ONLY sees each file once, so its query cannot group rows or use a window. Use MIRROR.
