-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "027dc672-65ce-43df-b3ab-3b8edfbaeb65",
-- META       "default_lakehouse_name": "shop"
-- META     }
-- META   }
-- META }

-- MARKDOWN ********************

-- ## Totals for the reports

-- CELL ********************

CREATE SCHEMA IF NOT EXISTS gold;

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.daily_sales
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS SELECT o.order_date, p.category, sum(o.quantity) AS units, sum(o.amount) AS revenue
FROM silver.orders o
JOIN silver.products p ON o.sku = p.sku
GROUP BY o.order_date, p.category;

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.country_sales
AS SELECT c.country, count(*) AS orders, sum(o.amount) AS revenue
FROM silver.orders o
JOIN silver.customers c ON o.customer_id = c.customer_id
GROUP BY c.country;

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
