-- Silver: a meter may send an hour twice, to repeat or to correct it.
-- The copy that arrived last wins, and then has to make sense.
CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.readings (
  CONSTRAINT has_meter CHECK (meter_id IS NOT NULL) ON MISMATCH FAIL,
  CONSTRAINT not_negative CHECK (kwh >= 0) ON MISMATCH DROP,
  CONSTRAINT plausible CHECK (kwh < 50) ON MISMATCH DROP
) AS
SELECT meter_id, read_at, kwh
FROM (SELECT *, row_number() OVER (PARTITION BY meter_id, read_at
                                   ORDER BY received_at DESC) AS newest
      FROM bronze.readings)
WHERE newest = 1;

-- Each reading, at its tariff's price for that hour.
CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.usage (
  CONSTRAINT known_meter CHECK (district IS NOT NULL) ON MISMATCH DROP
) AS
SELECT r.meter_id, m.district, m.kind, to_date(r.read_at) AS day,
       hour(r.read_at) AS hour, r.kwh, r.kwh * t.price AS cost
FROM silver.readings r
LEFT JOIN bronze.meters m ON r.meter_id = m.meter_id
LEFT JOIN bronze.tariffs t
  ON m.tariff = t.tariff
 AND hour(r.read_at) >= t.from_hour AND hour(r.read_at) < t.to_hour;

-- Gold: what each meter owes for each day.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.bills AS
SELECT meter_id, day, count(*) AS hours, sum(kwh) AS kwh, sum(cost) AS cost
FROM silver.usage
GROUP BY meter_id, day;

-- The bills that lack some of their day's readings.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.gaps AS
SELECT meter_id, day, 24 - hours AS hours_missing
FROM gold.bills
WHERE hours < 24;

-- What each district draws, hour by hour.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.district_load AS
SELECT district, day, hour, sum(kwh) AS kwh
FROM silver.usage
GROUP BY district, day, hour;

-- Its busiest hour of each day.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.peaks AS
SELECT district, day, hour, kwh
FROM (SELECT *, row_number() OVER (PARTITION BY district, day
                                   ORDER BY kwh DESC, hour) AS place
      FROM gold.district_load)
WHERE place = 1;

SELECT * FROM gold.peaks ORDER BY day, district;
