-- The tables that the shop's pipelines load. Checks and tests need their columns, and none of their rows.
CREATE SCHEMA IF NOT EXISTS bronze;

CREATE TABLE IF NOT EXISTS bronze.orders (
  order_id INT,
  customer_id INT,
  sku STRING,
  quantity INT,
  unit_price DECIMAL(8, 2),
  status STRING,
  ordered_at TIMESTAMP
) TBLPROPERTIES (delta.enableChangeDataFeed = true);

CREATE TABLE IF NOT EXISTS bronze.products (
  sku STRING,
  name STRING,
  category STRING
) TBLPROPERTIES (delta.enableChangeDataFeed = true);

CREATE TABLE IF NOT EXISTS bronze.customers (
  customer_id INT,
  name STRING,
  email STRING,
  country STRING
) TBLPROPERTIES (delta.enableChangeDataFeed = true);
