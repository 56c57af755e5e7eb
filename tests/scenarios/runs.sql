REFRESH MATERIALIZED LAKE VIEWS

-- A diamond, a branch beside it, and sources behind a CTE, a subquery and a plain view.
CREATE SCHEMA gold; CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 1 AS id; CREATE TABLE shadowed AS SELECT 1 AS id;
CREATE VIEW through AS SELECT * FROM a;
CREATE MATERIALIZED LAKE VIEW west (CONSTRAINT small CHECK (id < 100)) AS WITH shadowed AS (SELECT * FROM through) SELECT * FROM shadowed;
CREATE MATERIALIZED LAKE VIEW east AS SELECT * FROM a WHERE id IN (SELECT id FROM b);
CREATE MATERIALIZED LAKE VIEW gold.both AS SELECT * FROM west UNION ALL SELECT * FROM east;
CREATE MATERIALIZED LAKE VIEW gold.above AS SELECT count(*) AS n FROM gold.both;
SELECT * FROM sys.lineage

REFRESH MATERIALIZED LAKE VIEWS

INSERT INTO b VALUES (2)

--! lineage
REFRESH MATERIALIZED LAKE VIEWS

-- A failure skips what is below it, and the other branch finishes.
INSERT INTO a VALUES (2), (100); REFRESH MATERIALIZED LAKE VIEWS

--! reopen
SELECT trigger, status, views_completed, views_failed, views_skipped FROM sys.runs LIMIT 4

-- A plain view's new definition is a change.
CREATE OR REPLACE VIEW through AS SELECT * FROM a WHERE id < 100;
REFRESH MATERIALIZED LAKE VIEW gold.above; REFRESH MATERIALIZED LAKE VIEW gold.above WITH UPSTREAM; SELECT * FROM gold.above

REFRESH MATERIALIZED LAKE VIEWS IN gold FULL

CREATE OR REPLACE MATERIALIZED LAKE VIEW west AS SELECT n AS id FROM gold.above

CREATE OR REPLACE VIEW through AS SELECT * FROM gold.both

CREATE OR REPLACE MATERIALIZED LAKE VIEW east AS SELECT * FROM east

DROP TABLE b

--! lineage
REFRESH MATERIALIZED LAKE VIEW east

ALTER MATERIALIZED LAKE VIEW gold.above RENAME TO dbo.b

-- A table made anew is a change, even at the same version; and a view's columns follow its query.
CREATE TABLE b AS SELECT 2 AS id; INSERT INTO b VALUES (100); CREATE OR REPLACE TABLE a AS SELECT 2 AS id, 'x' AS note;
REFRESH MATERIALIZED LAKE VIEW east; SELECT * FROM east

CREATE MATERIALIZED LAKE VIEW today AS SELECT current_date() > DATE '2020-01-01' AS recent; REFRESH MATERIALIZED LAKE VIEW today
