# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "synapse_pyspark"
# META   },
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "027dc672-65ce-43df-b3ab-3b8edfbaeb65",
# META       "default_lakehouse_name": "shop"
# META     }
# META   }
# META }

# MARKDOWN ********************

# ## Orders and products, cleaned

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE SCHEMA IF NOT EXISTS silver

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.orders (
# MAGIC   CONSTRAINT has_id CHECK (order_id IS NOT NULL) ON MISMATCH FAIL,
# MAGIC   CONSTRAINT has_quantity CHECK (quantity > 0) ON MISMATCH DROP
# MAGIC )
# MAGIC COMMENT 'Orders that were not canceled'
# MAGIC TBLPROPERTIES (delta.enableChangeDataFeed = true)
# MAGIC AS SELECT order_id, customer_id, upper(trim(sku)) AS sku, quantity,
# MAGIC   CAST(quantity * unit_price AS DECIMAL(12, 2)) AS amount,
# MAGIC   CAST(ordered_at AS DATE) AS order_date
# MAGIC FROM shop.bronze.orders
# MAGIC WHERE status <> 'canceled'

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.products
# MAGIC TBLPROPERTIES (delta.enableChangeDataFeed = true)
# MAGIC AS SELECT upper(sku) AS sku, name, category
# MAGIC FROM shop.bronze.products

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }

# CELL ********************

display(spark.table("silver.orders").limit(10))

# METADATA ********************

# META {
# META   "language": "python",
# META   "language_group": "synapse_pyspark"
# META }
