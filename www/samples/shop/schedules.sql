
CREATE SCHEDULE IF NOT EXISTS hourly CRON '0 * * * *'
COMMENT 'The shop delivers a file of orders, some late and some bad. They are loaded, and the views refreshed.'
AS BEGIN
  LAND CSV IN 'Files/shop/incoming' AS
  SELECT int(hour * 10 + id) AS order_id,
         if(luck = 0, 99, 1 + pmod(hash(hour, id, 1), 6)) AS customer_id,  -- nobody has the id 99
         timestamp_seconds(hour * 3600 - if(luck >= 36, 2 * 86400, 0) - id * 600) AS ordered_at,  -- two days late
         array('cane sugar', 'cocoa', 'coffee beans', 'green tea', 'oat milk', 'paper cups')[item] AS product,
         if(luck = 1, 0, 1 + pmod(hash(hour, id, 2), 9)) AS quantity,
         array(3.20, 12.00, 18.50, 9.90, 2.40, 6.75)[item] AS unit_price
  FROM (SELECT id, unix_timestamp() DIV 3600 AS hour, pmod(hash(hour, id), 40) AS luck, pmod(hash(hour, id, 3), 6) AS item
        FROM range(5));
  COPY INTO bronze.orders FROM 'Files/shop/incoming' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
  REFRESH MATERIALIZED LAKE VIEWS;
END;

CREATE SCHEDULE IF NOT EXISTS nightly DAILY AT '02:30'
COMMENT 'Compacts the tables that need it, and deletes the files of versions over a week old.'
AS BEGIN
  FOR t AS SELECT TableName, PotentialAnomalyType FROM sys.table_health WHERE Problem IS NULL DO
    IF t.PotentialAnomalyType > 0 THEN
      OPTIMIZE IDENTIFIER(t.TableName);
    END IF;
    VACUUM IDENTIFIER(t.TableName);
  END FOR;
END;
