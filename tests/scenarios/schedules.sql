--! simulated
ADVANCE CLOCK TO '2100-01-01';
EXPLAIN CREATE SCHEDULE s MONTHLY ON 31 AT '06:30' AS SELECT 1;
EXPLAIN CREATE SCHEDULE s EVERY 3 MONTHS ON 1, LAST AT '00:00' STARTS '2100-02-10' AS SELECT 1;
EXPLAIN CREATE SCHEDULE s WEEKLY ON THU, monday AT '18:00', '6:30' TIME ZONE 'Tokyo Standard Time' AS SELECT 1;
EXPLAIN CREATE SCHEDULE s EVERY 90 MINUTES STARTS TIMESTAMP '2100-01-02 00:10' ENDS '2100-01-02 03:10' AS SELECT 1;
EXPLAIN CREATE SCHEDULE s CRON '0 12 30 2 *' AS SELECT 1
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> The clock is at 2100-01-01 00:00:00 UTC, after 0 runs
--> next_run: timestamp | local_time: string
--> 2100-01-31 06:30:00 | Sun 2100-01-31 06:30 +00:00
--> 2100-02-28 06:30:00 | Sun 2100-02-28 06:30 +00:00
--> 2100-03-31 06:30:00 | Wed 2100-03-31 06:30 +00:00
--> 2100-04-30 06:30:00 | Fri 2100-04-30 06:30 +00:00
--> 2100-05-31 06:30:00 | Mon 2100-05-31 06:30 +00:00
--> next_run: timestamp | local_time: string
--> 2100-02-28 00:00:00 | Sun 2100-02-28 00:00 +00:00
--> 2100-05-01 00:00:00 | Sat 2100-05-01 00:00 +00:00
--> 2100-05-31 00:00:00 | Mon 2100-05-31 00:00 +00:00
--> 2100-08-01 00:00:00 | Sun 2100-08-01 00:00 +00:00
--> 2100-08-31 00:00:00 | Tue 2100-08-31 00:00 +00:00
--> next_run: timestamp | local_time: string
--> 2100-01-03 21:30:00 | Mon 2100-01-04 06:30 +09:00
--> 2100-01-04 09:00:00 | Mon 2100-01-04 18:00 +09:00
--> 2100-01-06 21:30:00 | Thu 2100-01-07 06:30 +09:00
--> 2100-01-07 09:00:00 | Thu 2100-01-07 18:00 +09:00
--> 2100-01-10 21:30:00 | Mon 2100-01-11 06:30 +09:00
--> next_run: timestamp | local_time: string
--> 2100-01-02 00:10:00 | Sat 2100-01-02 00:10 +00:00
--> 2100-01-02 01:40:00 | Sat 2100-01-02 01:40 +00:00
--> 2100-01-02 03:10:00 | Sat 2100-01-02 03:10 +00:00
--> next_run: timestamp | local_time: string

CREATE SCHEDULE s DAILY AT '24:00' AS SELECT 1
--> error MLV_INVALID_SCHEDULE at «'24:00'»
--> '24:00' is not a time of day. Write one from '00:00' to '23:59'.

CREATE SCHEDULE s EVERY 0 MINUTES AS SELECT 1
--> error MLV_INVALID_SCHEDULE at «0»
--> The number must be from 1 to 4294967295.

CREATE SCHEDULE s EVERY 5 SECONDS AS SELECT 1
--> error PARSE_SYNTAX_ERROR at «SECONDS»
--> Syntax error at or near 'SECONDS': expected one of MINUTES, HOURS, DAYS, WEEKS, MONTHS.

CREATE SCHEDULE s CRON '* * *' AS SELECT 1
--> error MLV_INVALID_SCHEDULE at «CRON '* * *'»
--> '* * *' is not a cron pattern: Invalid pattern: Pattern must have 5 fields when seconds are disallowed.
--> It has a minute, an hour, a day, a month and a weekday, as in '30 6 * * MON-FRI'.

CREATE SCHEDULE s EVERY HOUR TIME ZONE 'Europe/Roma' AS SELECT 1
--> error INVALID_CONF_VALUE.TIME_ZONE at «'Europe/Roma'»
--> 'Europe/Roma' is not a time zone's name.
--> Did you mean `Europe/Rome`?

CREATE SCHEDULE s EVERY HOUR STARTS '2100-02-01' ENDS '2100-01-15' AS SELECT 1
--> error MLV_INVALID_SCHEDULE at «'2100-01-15'»
--> The schedule would end before it starts.

CREATE SCHEDULE s EVERY HOUR AS BEGIN SELECT :day; END
--> error UNBOUND_SQL_PARAMETER at «:day»
--> The parameter `day` has no value.
--> A schedule has no parameters. Write the value, or DECLARE a variable.

CREATE SCHEDULE s EVERY HOUR AS COPY INTO t FROM 'https://data.example.com/a.csv?sig=abc' FILEFORMAT = CSV
--> error MLV_SECRET_NOT_STORED at «COPY INTO t FROM 'https://data.example.com/a.csv?sig=abc' FILEFORMAT = CSV»
--> A schedule is stored in the lake, so it cannot hold a key.
--> Name a secret instead, as in WITH (CREDENTIAL my_secret).

CREATE SCHEDULE s EVERY HOUR AS BEGIN ADVANCE CLOCK BY INTERVAL 1 HOUR; END
--> error MLV_UNSUPPORTED at «ADVANCE CLOCK BY INTERVAL 1 HOUR»
--> Schedules and the clock cannot be managed from inside a script or a schedule.

CREATE SCHEMA app; USE app;
CREATE TABLE events (at TIMESTAMP, note STRING);
CREATE MATERIALIZED LAKE VIEW counts (CONSTRAINT few CHECK (n < 5)) AS SELECT count(*) AS n FROM events;
CREATE SCHEDULE feed EVERY 1 HOUR AS BEGIN
  LAND CSV IN 'Files/events' AS SELECT current_timestamp() AS at, '=text' AS note;
  COPY INTO events FROM 'Files/events' FILEFORMAT = CSV FORMAT_OPTIONS (header = true);
END;
CREATE SCHEDULE refresh EVERY 1 HOUR STARTS '2100-01-01 00:30' AS REFRESH MATERIALIZED LAKE VIEWS;
USE dbo;
ADVANCE CLOCK BY INTERVAL 3 HOURS;
SELECT * FROM app.events ORDER BY at;
SELECT * FROM app.counts;
SELECT timestamp, operation FROM (DESCRIBE HISTORY app.counts LIMIT 2);
SELECT * FROM app.events TIMESTAMP AS OF '2100-01-01 01:30'
--> Created schema app
--> Using schema app
--> Created table app.events
--> Created materialized lake view app.counts with 1 row
--> Created schedule feed, first due Fri 2100-01-01 01:00 +00:00
--> Created schedule refresh, first due Fri 2100-01-01 00:30 +00:00
--> Using schema dbo
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> feed | 3 | 3 | 0 | 0
--> refresh | 3 | 3 | 0 | 0
--> The clock is at 2100-01-01 03:00:00 UTC, after 6 runs
--> at: timestamp | note: string
--> 2100-01-01 01:00:00 | =text
--> 2100-01-01 02:00:00 | =text
--> 2100-01-01 03:00:00 | =text
--> n: bigint
--> 2
--> timestamp: timestamp | operation: string
--> 2100-01-01 02:30:00 | REFRESH MATERIALIZED LAKE VIEW
--> 2100-01-01 01:30:00 | REFRESH MATERIALIZED LAKE VIEW
--> at: timestamp | note: string
--> 2100-01-01 01:00:00 | =text

--! reopen
SELECT current_timestamp();
SHOW CREATE SCHEDULE refresh;
SELECT schedule, timing, paused, next_run FROM sys.schedules
--> current_timestamp(): timestamp
--> 2100-01-01 03:00:00
--> createtab_stmt: string
--> USE app;
--> CREATE OR REPLACE SCHEDULE refresh EVERY 1 HOUR
-->   TIME ZONE 'UTC'
-->   STARTS '2100-01-01T00:30:00'
--> AS REFRESH MATERIALIZED LAKE VIEWS
--> schedule: string | timing: string | paused: boolean | next_run: timestamp
--> feed | EVERY 1 HOUR | false | 2100-01-01 04:00:00
--> refresh | EVERY 1 HOUR | false | 2100-01-01 03:30:00

ADVANCE CLOCK BY INTERVAL 5 HOURS;
SELECT insight, evidence FROM sys.insights;
SELECT MLVName, RefreshPolicy, RefreshDate, TotalRowsProcessed, ViolationsPerConstraint FROM dbo.sys_dq_metrics LIMIT 1
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> feed | 5 | 5 | 0 | 0
--> refresh | 5 | 2 | 3 | 0
--> The clock is at 2100-01-01 08:00:00 UTC, after 10 runs
--> insight: string | evidence: string
--> Consecutive failures | Its last 3 refreshes failed, since 2100-01-01 05:30:00 UTC. [MLV_CONSTRAINT_NOT_MET] A row breaks the constraint `few`, CHECK (n < 5): n = 7
--> MLVName: string | RefreshPolicy: string | RefreshDate: date | TotalRowsProcessed: bigint | ViolationsPerConstraint: string
--> counts | FullRefresh | 2100-01-01 | 1 | {"few":0}

ALTER SCHEDULE feed PAUSE; DROP SCHEDULE refresh; DROP SCHEDULE IF EXISTS refresh;
ADVANCE CLOCK BY INTERVAL 5 HOURS;
ALTER SCHEDULE feed RESUME;
RUN SCHEDULE feed;
ADVANCE CLOCK BY INTERVAL 1 HOUR;
SELECT count(*), max(at) FROM app.events
--> Paused schedule feed
--> Dropped schedule refresh
--> There was no schedule refresh
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> The clock is at 2100-01-01 13:00:00 UTC, after 0 runs
--> Resumed schedule feed
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Ran a script of 2 steps
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> feed | 1 | 1 | 0 | 0
--> The clock is at 2100-01-01 14:00:00 UTC, after 1 run
--> count(1): bigint | max(at): timestamp
--> 10 | 2100-01-01 14:00:00

DROP SCHEDULE fed
--> error MLV_SCHEDULE_NOT_FOUND at «fed»
--> There is no schedule `fed`.
--> Did you mean `feed`?

ADVANCE CLOCK TO '2099-01-01'
--> error MLV_INVALID_TIME at «'2099-01-01'»
--> The clock is at 2100-01-01 14:00:00 UTC, and goes only forward, up to the year 9999.

ADVANCE CLOCK BY INTERVAL 100 YEARS
--> error MLV_LIMIT at «INTERVAL 100 YEARS»
--> That would fire schedules over 100000 times. Pause some, or take a shorter step.

CREATE OR REPLACE MATERIALIZED LAKE VIEW app.counts TBLPROPERTIES ('mlv.simulatedDuration' = '90 minutes') AS SELECT count(*) AS n FROM app.events;
CREATE MATERIALIZED LAKE VIEW app.child TBLPROPERTIES ('mlv.simulatedDuration' = '10 minutes') AS SELECT * FROM app.counts;
CREATE SCHEDULE refresh EVERY 1 HOUR AS REFRESH MATERIALIZED LAKE VIEWS;
ADVANCE CLOCK BY INTERVAL 3 HOURS;
SELECT status, duration_ms DIV 60000 AS minutes, error FROM sys.runs WHERE schedule = 'refresh' LIMIT 3
--> Replaced materialized lake view app.counts with 1 row
--> Created materialized lake view app.child with 1 row
--> Created schedule refresh, first due Fri 2100-01-01 15:00 +00:00
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> feed | 3 | 3 | 0 | 0
--> refresh | 3 | 2 | 0 | 1
--> The clock is at 2100-01-01 17:00:00 UTC, after 6 runs
--> status: string | minutes: bigint | error: string
--> InProgress | 100 | NULL
--> Skipped | 0 | [MLV_RUN_SKIPPED] The schedule's last run had not ended.
--> Completed | 100 | NULL

REFRESH MATERIALIZED LAKE VIEW app.counts FULL
--> view: string | status: string | policy: string | reason: string | rows_added: bigint | rows_removed: bigint | rows_dropped: bigint | rows_read: bigint | bytes_read: bigint | duration_ms: bigint | error: string
--> app.counts | Skipped | NULL | Another run is working on it | 0 | 0 | 0 | 0 | * | * | NULL
--> Refreshed 0 of 1 view

CREATE OR REPLACE SCHEDULE refresh EVERY 2 HOURS TIMEOUT 1 HOUR AS REFRESH MATERIALIZED LAKE VIEWS;
ADVANCE CLOCK BY INTERVAL 3 HOURS;
SELECT view, status, reason, duration_ms DIV 60000 AS minutes, error FROM sys.view_runs LIMIT 2
--> Replaced schedule refresh, first due Fri 2100-01-01 19:00 +00:00
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> feed | 3 | 3 | 0 | 0
--> refresh | 1 | 0 | 1 | 0
--> The clock is at 2100-01-01 20:00:00 UTC, after 4 runs
--> view: string | status: string | reason: string | minutes: bigint | error: string
--> app.counts | Failed | app.events changed | 60 | [MLV_RUN_TIMEOUT] The run timed out after 60 min.
--> app.child | Skipped | app.counts failed | 0 | NULL

DROP SCHEDULE refresh;
ALTER TABLE app.events ADD COLUMN source STRING;
SELECT view, insight, substring_index(evidence, ', and the', 1) AS evidence FROM sys.insights
--> Dropped schedule refresh
--> Altered table app.events
--> view: string | insight: string | evidence: string
--> app.counts | Source schema changed | Since the last good refresh, app.events has gained `source`.
--> app.counts | Duration regression | Its last 3 refreshes took about 90 min

DROP SCHEDULE feed;
CREATE SCHEDULE often CRON '*/5 * * * *' AS SELECT 1;
ADVANCE CLOCK BY INTERVAL 1 DAY;
SELECT count(*), count(DISTINCT started_at) FROM sys.runs WHERE schedule = 'often';
DROP SCHEDULE often;
ADVANCE CLOCK BY INTERVAL '29 12' DAY TO HOUR;
SELECT count(*) FROM sys.runs
--> Dropped schedule feed
--> Created schedule often, first due Fri 2100-01-01 20:05 +00:00
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> often | 288 | 288 | 0 | 0
--> The clock is at 2100-01-02 20:00:00 UTC, after 288 runs
--> count(1): bigint | count(DISTINCT started_at): bigint
--> 288 | 288
--> Dropped schedule often
--> schedule: string | runs: bigint | completed: bigint | failed: bigint | skipped: bigint
--> The clock is at 2100-02-01 08:00:00 UTC, after 0 runs
--> count(1): bigint
--> 145
