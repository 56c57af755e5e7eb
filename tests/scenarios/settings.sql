SET TIME ZONE 'Asia/Tokyo'; SELECT CAST(0 AS TIMESTAMP) AS epoch; SET spark.sql.session.timeZone
--> Set spark.sql.session.timeZone
--> epoch: timestamp
--> 1970-01-01 09:00:00
--> key: string | value: string
--> spark.sql.session.timeZone | Asia/Tokyo

-- A view keeps the settings that it was made under.
CREATE MATERIALIZED LAKE VIEW tokyo AS SELECT hour(CAST(0 AS TIMESTAMP)) AS h;
CREATE VIEW plain AS SELECT hour(CAST(0 AS TIMESTAMP)) AS h;
RESET;
REFRESH MATERIALIZED LAKE VIEW tokyo FULL;
SELECT tokyo.h AS stored, plain.h AS plain, hour(CAST(0 AS TIMESTAMP)) AS here FROM tokyo, plain;
SHOW CREATE MATERIALIZED LAKE VIEW tokyo
--> Created materialized lake view dbo.tokyo with 1 row
--> Created view dbo.plain
--> Reset all settings
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> dbo.tokyo | Completed | FullRefresh | FULL was asked for | 1 | 1 | 0 | 0 | * | * | NULL
--> Refreshed 1 of 1 view
--> stored: int | plain: int | here: int
--> 9 | 9 | 0
--> createtab_stmt: string
--> SET spark.sql.session.timeZone = Asia/Tokyo;
--> CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.tokyo
--> AS SELECT hour(CAST(0 AS TIMESTAMP)) AS h

SET spark.sql.ansi.enabled = true
--> error MLV_UNSUPPORTED at «SET spark.sql.ansi.enabled»
--> mlv does not support spark.sql.ansi.enabled = true.
--> It takes only `false` for this setting.

SET spark.sql.session.timeZone = Mars/Olympus
--> error INVALID_CONF_VALUE.TIME_ZONE at «SET spark.sql.session.timeZone»
--> 'Mars/Olympus' is not a time zone. Use a name such as Europe/Rome, or +01:00.

SET spark.sql.shuffle.partitions = 4; SET fs.azure.account.key.x = hunter2; SET
--> Set spark.sql.shuffle.partitions
--> Set fs.azure.account.key.x
--> key: string | value: string
--> fs.azure.account.key.x | *********(redacted)
--> spark.sql.shuffle.partitions | 4
