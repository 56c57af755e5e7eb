CREATE TABLE t (id BIGINT, p INT) PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true');
EXEC sys.sp_get_table_health_metrics 'dbo.t'
--> Created table dbo.t
--> PotentialAnomalyType: int | PotentialAnomalyDescription: string | SnapshotVersion: bigint | CheckpointVersion: bigint | PhysicalRowCount: bigint | DeletedRowCount: bigint | FileCount: bigint | DeletedBitmapCount: bigint | FileSizeInBytes: bigint | FileRowCount[0]: bigint | FileRowCount[1,10): bigint | FileRowCount[10,100): bigint | FileRowCount[100,1k): bigint | FileRowCount[1k,10k): bigint | FileRowCount[10k,100k): bigint | FileRowCount[100k,1M): bigint | FileRowCount[1M,10M): bigint | FileRowCount[10M+): bigint | FileDeletedRowCount[0]: bigint | FileDeletedRowCount[1,10): bigint | FileDeletedRowCount[10,100): bigint | FileDeletedRowCount[100,1k): bigint | FileDeletedRowCount[1k,10k): bigint | FileDeletedRowCount[10k,100k): bigint | FileDeletedRowCount[100k,1M): bigint | FileDeletedRowCount[1M,10M): bigint | FileDeletedRowCount[10M+): bigint | FileSize[0]: bigint | FileSize[1,1KiB): bigint | FileSize[1KiB,16KiB): bigint | FileSize[16KiB,256KiB): bigint | FileSize[256KiB,4MiB): bigint | FileSize[4MiB,64MiB): bigint | FileSize[64MiB,1GiB): bigint | FileSize[1GiB,16GiB): bigint | FileSize[16GiB+): bigint
--> 0 | None | 0 | NULL | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0

BEGIN FOR r AS SELECT id AS n FROM range(12) DO INSERT INTO t SELECT n * 100 + id, id % 2 FROM range(100); END FOR; END;
CREATE MATERIALIZED LAKE VIEW total AS SELECT count(*) AS n, sum(id) AS s FROM t;
CREATE MATERIALIZED LAKE VIEW below AS SELECT * FROM total;
CREATE VIEW summary AS SELECT PotentialAnomalyType, PotentialAnomalyDescription, FileCount, PhysicalRowCount, DeletedRowCount,
  DeletedBitmapCount, `FileRowCount[10,100)`, `FileDeletedRowCount[0]` FROM table_health('t');
SELECT * FROM summary
--> Ran a script of 13 steps
--> Created materialized lake view dbo.total with 1 row
--> Created materialized lake view dbo.below with 1 row
--> Created view dbo.summary
--> PotentialAnomalyType: int | PotentialAnomalyDescription: string | FileCount: bigint | PhysicalRowCount: bigint | DeletedRowCount: bigint | DeletedBitmapCount: bigint | FileRowCount[10,100): bigint | FileDeletedRowCount[0]: bigint
--> 3 | Many small files | 24 | 1200 | 0 | 0 | 24 | 24

OPTIMIZE t WHERE id = 1
--> error DELTA_NON_PARTITION_COLUMN_REFERENCE at «id = 1»
--> This WHERE can name only partition columns, and `id` is none.

OPTIMIZE t ZORDER BY (p)
--> error DELTA_ZORDERING_ON_PARTITION_COLUMN at «p»
--> `p` is a partition column, so each file has one value of it already.

OPTIMIZE t ZORDER BY idd
--> error DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST at «idd»
--> The table has no top-level column `idd`.
--> Did you mean `id`?

OPTIMIZE summary
--> error EXPECT_TABLE_NOT_VIEW at «summary»
--> dbo.summary is a view, so it holds no rows of its own.

BEGIN OPTIMIZE t WHERE p = 1 VORDER; SELECT * FROM summary; END
--> notice: V-Order is Fabric's own way to write Parquet. mlv compacts the files without it.
--> PotentialAnomalyType: int | PotentialAnomalyDescription: string | FileCount: bigint | PhysicalRowCount: bigint | DeletedRowCount: bigint | DeletedBitmapCount: bigint | FileRowCount[10,100): bigint | FileDeletedRowCount[0]: bigint
--> 3 | Many small files | 13 | 1200 | 0 | 0 | 12 | 13
--> Ran a script of 2 steps

BEGIN OPTIMIZE t; OPTIMIZE t; OPTIMIZE total; SELECT * FROM summary; END;
SELECT output FROM sys.steps WHERE statement LIKE 'OPTIMIZE%';
SELECT count(*), sum(id), sum(p) FROM t
--> PotentialAnomalyType: int | PotentialAnomalyDescription: string | FileCount: bigint | PhysicalRowCount: bigint | DeletedRowCount: bigint | DeletedBitmapCount: bigint | FileRowCount[10,100): bigint | FileDeletedRowCount[0]: bigint
--> 0 | None | 2 | 1200 | 0 | 0 | 0 | 2
--> Ran a script of 4 steps
--> output: string
--> Rewrote 12 files of dbo.t as 1
--> dbo.t has no files to rewrite
--> dbo.total has no files to rewrite
--> Rewrote 12 files of dbo.t as 1
--> V-Order is Fabric's own way to write Parquet. mlv compacts the files without it.
--> count(1): bigint | sum(id): bigint | sum(p): bigint
--> 1200 | 719400 | 600

--! reopen
--! lineage
REFRESH MATERIALIZED LAKE VIEWS
--> dbo.t (table) reads []
--> dbo.total (materialized lake view) reads [dbo.t]
--> dbo.below (materialized lake view) reads [dbo.total]
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.total | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.below | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 2 views

DELETE FROM t WHERE id < 12;
BEGIN OPTIMIZE t WHERE p = 0; SELECT * FROM summary; END
--> num_affected_rows: bigint
--> 12
--> Deleted 12 rows from dbo.t
--> PotentialAnomalyType: int | PotentialAnomalyDescription: string | FileCount: bigint | PhysicalRowCount: bigint | DeletedRowCount: bigint | DeletedBitmapCount: bigint | FileRowCount[10,100): bigint | FileDeletedRowCount[0]: bigint
--> 0 | None | 2 | 1194 | 6 | 1 | 0 | 1
--> Ran a script of 2 steps

DELETE FROM t WHERE id < 300;
SELECT * FROM summary
--> num_affected_rows: bigint
--> 288
--> Deleted 288 rows from dbo.t
--> PotentialAnomalyType: int | PotentialAnomalyDescription: string | FileCount: bigint | PhysicalRowCount: bigint | DeletedRowCount: bigint | DeletedBitmapCount: bigint | FileRowCount[10,100): bigint | FileDeletedRowCount[0]: bigint
--> 2 | Many deleted rows | 2 | 1194 | 294 | 2 | 0 | 0

BEGIN REORG TABLE t APPLY (PURGE); OPTIMIZE t ZORDER BY (id); SELECT * FROM summary; END;
SELECT count(*), sum(id), sum(p) FROM t;
SELECT operation, operationParameters, isolationLevel, operationMetrics.numRemovedFiles FROM (DESCRIBE HISTORY t LIMIT 2)
--> PotentialAnomalyType: int | PotentialAnomalyDescription: string | FileCount: bigint | PhysicalRowCount: bigint | DeletedRowCount: bigint | DeletedBitmapCount: bigint | FileRowCount[10,100): bigint | FileDeletedRowCount[0]: bigint
--> 0 | None | 2 | 900 | 0 | 0 | 0 | 2
--> Ran a script of 3 steps
--> count(1): bigint | sum(id): bigint | sum(p): bigint
--> 900 | 674550 | 450
--> operation: string | operationParameters: map<string,string> | isolationLevel: string | numRemovedFiles: string
--> OPTIMIZE | {auto -> false, predicate -> [], zOrderBy -> ["id"]} | SnapshotIsolation | 2
--> REORG | {applyPurge -> true, predicate -> []} | SnapshotIsolation | 2

REFRESH MATERIALIZED LAKE VIEWS
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.total | Completed | FullRefresh | dbo.t changed, and a view this small is quicker to rebuild | 1 | 1 | 0 | 900 | * | * | NULL
--> dbo.below | Completed | FullRefresh | dbo.total changed, and a view this small is quicker to rebuild | 1 | 1 | 0 | 1 | * | * | NULL
--> Refreshed 2 of 2 views

VACUUM t RETAIN 0 HOURS
--> error DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT at «0»
--> dbo.t keeps old files for 7 days, and running queries and time travel may need them.
--> To go ahead, first run: SET spark.databricks.delta.retentionDurationCheck.enabled = false

VACUUM t RETAIN -1 HOURS
--> error PARSE_SYNTAX_ERROR at «-»
--> Syntax error at or near '-': expected a number of hours from 0.

SET spark.databricks.delta.retentionDurationCheck.enabled = false;
BEGIN VACUUM t; VACUUM t RETAIN 0 HOURS DRY RUN; SELECT count(*) FROM t VERSION AS OF 3; END
--> Set spark.databricks.delta.retentionDurationCheck.enabled
--> count(1): bigint
--> 300
--> Ran a script of 3 steps

BEGIN VACUUM t RETAIN 0 HOURS; VACUUM total RETAIN 0 HOURS; SELECT count(*), sum(id), sum(p) FROM t; END;
SELECT operation, operationMetrics.numDeletedFiles FROM (DESCRIBE HISTORY t LIMIT 2);
REFRESH MATERIALIZED LAKE VIEWS
--> count(1): bigint | sum(id): bigint | sum(p): bigint
--> 900 | 674550 | 450
--> Ran a script of 3 steps
--> operation: string | numDeletedFiles: string
--> VACUUM END | 31
--> VACUUM START | NULL
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.total | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> dbo.below | Completed | NoRefresh | No source changed | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 2 views

CREATE TABLE slow (id BIGINT) TBLPROPERTIES ('delta.checkpointInterval' = '1000', 'delta.autoOptimize.autoCompact' = 'true');
SET spark.databricks.delta.autoCompact.minNumFiles = 5;
BEGIN FOR SELECT id AS n FROM range(90) DO INSERT INTO slow VALUES (n); END FOR; END;
SELECT PotentialAnomalyType, SnapshotVersion, CheckpointVersion, FileCount, PhysicalRowCount FROM table_health('slow');
SELECT TableName, Evidence FROM sys.table_health
--> Created table dbo.slow
--> Set spark.databricks.delta.autoCompact.minNumFiles
--> Ran a script of 91 steps
--> PotentialAnomalyType: int | SnapshotVersion: bigint | CheckpointVersion: bigint | FileCount: bigint | PhysicalRowCount: bigint
--> 4 | 112 | NULL | 2 | 90
--> TableName: string | Evidence: string
--> dbo.below | NULL
--> dbo.slow | No recent checkpoint: A reader must replay 112 commits that no checkpoint covers.
--> dbo.t | NULL
--> dbo.total | NULL

BEGIN
  OPTIMIZE slow;
  SELECT PotentialAnomalyType, SnapshotVersion, CheckpointVersion, FileCount, PhysicalRowCount FROM table_health('slow');
END
--> PotentialAnomalyType: int | SnapshotVersion: bigint | CheckpointVersion: bigint | FileCount: bigint | PhysicalRowCount: bigint
--> 0 | 113 | 113 | 1 | 90
--> Ran a script of 2 steps

EXECUTE sys.sp_get_table_health_metrics @table_name = N'[dbo].[slo]'
--> error TABLE_OR_VIEW_NOT_FOUND at «'[dbo].[slo]'»
--> There is no table or view dbo.slo.
--> Did you mean dbo.slow?

EXEC sp_who
--> error MLV_UNSUPPORTED at «sp_who»
--> mlv does not support the procedure sp_who.
--> Its only procedure is sys.sp_get_table_health_metrics.
