--! put Files/p/sources.sql "CREATE TABLE orders TBLPROPERTIES (delta.enableChangeDataFeed = true)\nAS SELECT * FROM VALUES (1, 2), (2, 0), (3, 5) AS o (id, quantity)"
--! put Files/p/N.Notebook/notebook-content.py "# Fabric notebook source\n\n# CELL ********************\n\n# MAGIC %%sql\n# MAGIC CREATE MATERIALIZED LAKE VIEW sales (CONSTRAINT sold CHECK (quantity > 0) ON MISMATCH DROP)\n# MAGIC AS SELECT id, quantty FROM orders\n\n# CELL ********************\n\nprint(1)\n"
--! put Files/p/gold/total.sql "SELECT sum(quantity) AS units FROM sales"
CHECK PROJECT 'Files/p'
--> severity: string | place: string | message: string | help: string | class: string
--> error | N.Notebook/notebook-content.py:7:23 | There is no column `quantty`. | Did you mean `quantity`? | UNRESOLVED_COLUMN.WITH_SUGGESTION
--> note | N.Notebook/notebook-content.py:11:1 | This python cell is skipped, since mlv runs only SQL. | NULL | MLV_CELL_SKIPPED
--> Checked 2 views: 1 error, 0 warnings
--> error UNRESOLVED_COLUMN.WITH_SUGGESTION at «CHECK PROJECT»
--> N.Notebook/notebook-content.py:7:23: There is no column `quantty`.
--> Did you mean `quantity`?

--! put Files/p/N.Notebook/notebook-content.py "# Fabric notebook source\n\n# CELL ********************\n\n# MAGIC %%sql\n# MAGIC CREATE MATERIALIZED LAKE VIEW sales (CONSTRAINT sold CHECK (quantity > 0) ON MISMATCH DROP)\n# MAGIC AS SELECT id, quantity FROM orders\n"
CHECK PROJECT 'Files/p'
--> severity: string | place: string | message: string | help: string | class: string
--> warning | gold/total.sql:1:1 | Fabric would refresh this view in full: dbo.sales has no change data feed. | Add TBLPROPERTIES (delta.enableChangeDataFeed = true) to the definition of dbo.sales. | MLV_FABRIC_FULL_REFRESH
--> Checked 2 views: 0 errors, 1 warning

--! put Files/p/tests.sql "TEST 'units add up' GIVEN orders VALUES (1, 2), (2, -1), (3, 4) EXPECT gold.total VALUES (6)"
TEST PROJECT 'Files/p';
SHOW TABLES
--> test: string | passed: boolean | failure: string
--> units add up | true | NULL
--> 1 of 1 test passed
--> namespace: string | tableName: string | isTemporary: boolean

APPLY PROJECT 'Files/p';
SELECT * FROM gold.total
--> name: string | type: string | change: string | reason: string
--> dbo.orders | table | new | ''
--> dbo.sales | materialized lake view | new | ''
--> gold | schema | new | ''
--> gold.total | materialized lake view | new | ''
--> Applied 4 changes
--> units: bigint
--> 7

--! put Files/p/N.Notebook/notebook-content.py "# Fabric notebook source\n\n# CELL ********************\n\n# MAGIC %%sql\n# MAGIC CREATE MATERIALIZED LAKE VIEW sales (CONSTRAINT sold CHECK (quantity > 2) ON MISMATCH DROP)\n# MAGIC AS SELECT id, quantity, id * 10 AS code FROM orders\n"
CREATE VIEW extra AS SELECT 1 AS a;
APPLY PROJECT 'Files/p' PRUNE DRY RUN;
SELECT * FROM gold.total
--> Created view dbo.extra
--> name: string | type: string | change: string | reason: string | columns: string | rows_added: bigint | rows_removed: bigint
--> dbo.orders | table | unchanged | '' | NULL | NULL | NULL
--> dbo.sales | materialized lake view | changed | its query, constraints | +code int | 0 | 1
--> gold.total | materialized lake view | affected | it reads dbo.sales | NULL | 1 | 1
--> dbo.extra | view | dropped | the files have no definition of it | NULL | NULL | NULL
--> The plan: 1 changed, 1 affected, 1 unchanged, 1 dropped
--> units: bigint
--> 7

APPLY PROJECT 'Files/p' PRUNE;
SELECT * FROM gold.total;
SHOW VIEWS
--> name: string | type: string | change: string | reason: string
--> dbo.orders | table | unchanged | ''
--> dbo.sales | materialized lake view | changed | its query, constraints
--> gold.total | materialized lake view | affected | it reads dbo.sales
--> dbo.extra | view | dropped | the files have no definition of it
--> Applied 3 changes
--> units: bigint
--> 5
--> namespace: string | viewName: string | isTemporary: boolean

CHECK PROJECT 'Files/none'
--> error PATH_NOT_FOUND at «'Files/none'»
--> There is no SQL file or notebook under 'Files/none'.

TEST 'the stored views' GIVEN orders VALUES (1, 3), (2, 1) EXPECT sales DROPS 1 ROW EXPECT gold.total VALUES (3);
TEST 'a view that is given' GIVEN sales (quantity) VALUES (-4) EXPECT gold.total VALUES (-4)
--> Passed: the stored views
--> Passed: a view that is given

TEST 'other rows' GIVEN orders VALUES (1, 3), (2, 4) EXPECT sales (id) VALUES (1), (7)
--> error MLV_TEST_FAILED at «sales»
--> dbo.sales has other rows.
--> columns:    id
--> unexpected: 2
--> missing:    7

TEST 'too few values' GIVEN orders VALUES (1) EXPECT sales EMPTY
--> error INSERT_COLUMN_ARITY_MISMATCH at «VALUES (1)»
--> Each row has 1 value, and the columns are: id, quantity.

VALIDATE CREATE MATERIALIZED LAKE VIEW draft (
  CONSTRAINT sold CHECK (quantity > 0) ON MISMATCH DROP, CONSTRAINT early CHECK (id < 3)
) AS SELECT * FROM orders;
SHOW MATERIALIZED LAKE VIEWS
--> id: int | quantity: int | _violations: array<string>
--> 2 | 0 | [sold]
--> 3 | 5 | [early]
--> 1 row would pass, 1 would be dropped, and 1 would fail the refresh
--> namespace: string | name: string
--> dbo | sales

EXPLAIN DROP TABLE orders;
EXPLAIN CREATE OR REPLACE MATERIALIZED LAKE VIEW sales AS SELECT id FROM orders;
EXPLAIN ALTER TABLE orders ADD COLUMNS (note STRING);
SELECT count(*) AS n FROM orders
--> problem: string
--> This breaks dbo.sales: There is no table or view dbo.orders. (At `orders` in the definition.)
--> It would break 1 view
--> problem: string
--> This breaks gold.total: There is no column `quantity`. (At `quantity` in the definition.)
--> It would break 1 view
--> problem: string
--> It would break 0 views
--> n: bigint
--> 3

DROP SCHEMA gold CASCADE;
EXPORT VIEWS AS IPYNB
--> notice: These sources must be there already, as tables or shortcuts: dbo.orders.
--> Dropped schema gold
--> path: string | text: string
--> Views.ipynb | {
-->   "cells": [
-->     {
-->       "cell_type": "code",
-->       "source": [
-->         "%%sql\n",
-->         "CREATE SCHEMA IF NOT EXISTS dbo"
-->       ],
-->       "outputs": [],
-->       "execution_count": null,
-->       "metadata": {
-->         "microsoft": {
-->           "language": "sparksql",
-->           "language_group": "synapse_pyspark"
-->         }
-->       }
-->     },
-->     {
-->       "cell_type": "code",
-->       "source": [
-->         "%%sql\n",
-->         "CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.sales (\n",
-->         "  CONSTRAINT sold CHECK (quantity > 2) ON MISMATCH DROP\n",
-->         ")\n",
-->         "AS SELECT id, quantity, id * 10 AS code FROM orders"
-->       ],
-->       "outputs": [],
-->       "execution_count": null,
-->       "metadata": {
-->         "microsoft": {
-->           "language": "sparksql",
-->           "language_group": "synapse_pyspark"
-->         }
-->       }
-->     }
-->   ],
-->   "metadata": {
-->     "kernel_info": {
-->       "name": "synapse_pyspark"
-->     },
-->     "language_info": {
-->       "name": "python"
-->     },
-->     "dependencies": {
-->       "lakehouse": {
-->         "default_lakehouse_name": "lake"
-->       }
-->     }
-->   },
-->   "nbformat": 4,
-->   "nbformat_minor": 4
--> }
-->

EXPORT VIEWS AS PDF
--> error PARSE_SYNTAX_ERROR at «PDF»
--> Syntax error at or near 'PDF': expected NOTEBOOK, IPYNB or PIPELINE.
