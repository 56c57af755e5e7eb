CREATE SCHEMA IF NOT EXISTS bronze;
CREATE SCHEMA IF NOT EXISTS silver;
CREATE SCHEMA IF NOT EXISTS gold;

-- A reading is the energy used in the hour that starts at read_at.
CREATE TABLE IF NOT EXISTS bronze.readings (meter_id INT, read_at TIMESTAMP, kwh DECIMAL(6, 2), received_at TIMESTAMP);
COPY INTO bronze.readings FROM 'Files/grid/readings.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');

CREATE TABLE IF NOT EXISTS bronze.meters (meter_id INT, district STRING, kind STRING, tariff STRING);
COPY INTO bronze.meters FROM 'Files/grid/meters.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');

-- A price holds from from_hour up to, but not including, to_hour.
CREATE TABLE IF NOT EXISTS bronze.tariffs (tariff STRING, from_hour INT, to_hour INT, price DECIMAL(4, 2));
COPY INTO bronze.tariffs FROM 'Files/grid/tariffs.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
