-- Silver: the nested JSON as flat columns, with the stations' names.
CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.trips (
  CONSTRAINT has_id CHECK (trip_id IS NOT NULL) ON MISMATCH FAIL,
  CONSTRAINT docked CHECK (destination IS NOT NULL) ON MISMATCH DROP,
  CONSTRAINT ridden CHECK (minutes IS NULL OR minutes >= 1) ON MISMATCH DROP
) AS
SELECT t.trip_id, t.plan, t.bike.id AS bike_id, t.bike.kind AS bike_kind,
       to_date(t.start.at) AS day, a.name AS origin, b.name AS destination,
       (unix_timestamp(t.finish.at) - unix_timestamp(t.start.at)) DIV 60
         AS minutes
FROM bronze.trips t
LEFT JOIN bronze.stations a ON t.start.station = a.station_id
LEFT JOIN bronze.stations b ON t.finish.station = b.station_id;

-- A row for each fault in a trip's list.
CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.faults AS
SELECT trip_id, bike.id AS bike_id, explode(faults) AS fault
FROM bronze.trips;

-- A trip takes a bike from one station, and gives it to another.
CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.movements AS
SELECT day, origin AS station, -1 AS bikes FROM silver.trips
UNION ALL
SELECT day, destination AS station, 1 AS bikes FROM silver.trips;

-- Gold: who rides, and where.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.rides_by_day AS
SELECT day, plan, count(*) AS trips, sum(minutes) AS minutes
FROM silver.trips
GROUP BY day, plan;

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.routes AS
SELECT origin, destination, count(*) AS trips, min(minutes) AS fastest
FROM silver.trips
GROUP BY origin, destination;

-- Where bikes pile up, and where they run out.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.station_balance AS
SELECT m.station, s.area, s.docks, sum(m.bikes) AS gained
FROM silver.movements m
JOIN bronze.stations s ON m.station = s.name
GROUP BY m.station, s.area, s.docks;

-- Two branches meet: the bikes with faults, and how much they are ridden.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.workshop AS
SELECT f.bike_id, f.reports, coalesce(t.minutes, 0) AS minutes
FROM (SELECT bike_id, count(*) AS reports
      FROM silver.faults GROUP BY bike_id) f
LEFT JOIN (SELECT bike_id, sum(minutes) AS minutes
           FROM silver.trips GROUP BY bike_id) t
  ON f.bike_id = t.bike_id;

SELECT * FROM gold.station_balance ORDER BY gained;
