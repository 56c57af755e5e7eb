CREATE SCHEDULE IF NOT EXISTS trip_feed DAILY AT '10:00', '14:00', '19:00'
COMMENT 'The docks deliver a file of trips, a few of them unfinished. They are loaded, and the views refreshed.'
AS BEGIN
  LAND JSON IN 'Files/bikes/incoming' AS
  SELECT trip_id,
         if(pmod(hash(trip_id, 1), 3) = 0, 'day pass', 'member') AS plan,
         named_struct('id', bike_id, 'kind', if(bike_id > 10, 'electric', 'classic')) AS bike,
         named_struct('station', 1 + pmod(hash(trip_id, 2), 6), 'at', timestamp_seconds(started)) AS start,
         if(luck = 0, NULL, named_struct(
           'station', 1 + pmod(hash(trip_id, 3), 6),
           'at', timestamp_seconds(started + if(luck = 1, 20, 240 + pmod(hash(trip_id, 4), 1800))))) AS finish,
         slice(array('brakes', 'chain', 'light', 'tyre'), 1 + luck % 4, if(luck >= 36, 1, 0)) AS faults
  FROM (SELECT unix_timestamp() DIV 60 * 10 + id AS trip_id, unix_timestamp() - 2400 - id * 1200 AS started,
               1 + pmod(hash(trip_id, 5), 14) AS bike_id, pmod(hash(trip_id), 40) AS luck
        FROM range(7));
  COPY INTO bronze.trips FROM 'Files/bikes/incoming' FILEFORMAT = JSON;
  REFRESH MATERIALIZED LAKE VIEWS;
END;
