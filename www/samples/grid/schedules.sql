CREATE SCHEDULE IF NOT EXISTS meter_feed CRON '5 */6 * * *'
COMMENT 'The meters send their last six hours, and one hour again. The file is loaded, and the views refreshed.'
AS BEGIN
  LAND CSV IN 'Files/grid/incoming' AS
  SELECT meter_id, read_at,
         CASE pmod(hash(meter_id, read_at, now()), 80)
           WHEN 0 THEN 999.99  -- a fault
           WHEN 1 THEN -0.40
           ELSE if(hour(read_at) BETWEEN 8 AND 20, 0.90, 0.20) + pmod(hash(meter_id, read_at), 60) * 0.01
         END AS kwh,
         now() AS received_at
  FROM (SELECT int(m.id) AS meter_id, timestamp_seconds((unix_timestamp() DIV 3600 - h.id) * 3600) AS read_at
        FROM range(1, 7) m CROSS JOIN range(1, 8) h);
  COPY INTO bronze.readings FROM 'Files/grid/incoming' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
  REFRESH MATERIALIZED LAKE VIEWS;
END;
