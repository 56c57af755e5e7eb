CREATE SCHEMA IF NOT EXISTS bronze;
CREATE SCHEMA IF NOT EXISTS silver;
CREATE SCHEMA IF NOT EXISTS gold;

-- A trip whose bike was never docked has no finish.
CREATE TABLE IF NOT EXISTS bronze.trips (
  trip_id BIGINT,
  plan STRING,
  bike STRUCT<id: INT, kind: STRING>,
  start STRUCT<station: INT, at: TIMESTAMP>,
  finish STRUCT<station: INT, at: TIMESTAMP>,
  faults ARRAY<STRING>
);
COPY INTO bronze.trips FROM 'Files/bikes/trips.json' FILEFORMAT = JSON;

CREATE TABLE IF NOT EXISTS bronze.stations (station_id INT, name STRING, area STRING, docks INT);
COPY INTO bronze.stations FROM 'Files/bikes/stations.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
