SET TIME ZONE 'Asia/Tokyo'; SELECT CAST(0 AS TIMESTAMP) AS epoch; SET spark.sql.session.timeZone

-- A view keeps the settings that it was made under.
CREATE MATERIALIZED LAKE VIEW tokyo AS SELECT hour(CAST(0 AS TIMESTAMP)) AS h;
CREATE VIEW plain AS SELECT hour(CAST(0 AS TIMESTAMP)) AS h;
RESET;
REFRESH MATERIALIZED LAKE VIEW tokyo FULL;
SELECT tokyo.h AS stored, plain.h AS plain, hour(CAST(0 AS TIMESTAMP)) AS here FROM tokyo, plain;
SHOW CREATE MATERIALIZED LAKE VIEW tokyo

SET spark.sql.ansi.enabled = true

SET spark.sql.session.timeZone = Mars/Olympus

SET spark.sql.shuffle.partitions = 4; SET fs.azure.account.key.x = hunter2; SET
