CREATE SCHEMA IF NOT EXISTS bronze;
CREATE SCHEMA IF NOT EXISTS silver;
CREATE SCHEMA IF NOT EXISTS gold;

CREATE TABLE IF NOT EXISTS bronze.orders (
  order_id INT, customer_id INT, ordered_at TIMESTAMP, product STRING, quantity INT, unit_price DECIMAL(8, 2)
);
COPY INTO bronze.orders FROM 'Files/shop/orders.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');

-- A customer has one row for each spell in a tier. The current row has no valid_to.
CREATE TABLE IF NOT EXISTS bronze.customers (
  customer_id INT, name STRING, city STRING, tier STRING, valid_from DATE, valid_to DATE
);
COPY INTO bronze.customers FROM 'Files/shop/customers.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
