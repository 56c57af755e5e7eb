CREATE TABLE orders (id INT, customer_id INT); CREATE TABLE customers (id INT, name STRING)
--> Created table dbo.orders
--> Created table dbo.customers

CREATE MATERIALIZED LAKE VIEW v AS
SELECT ord.id, cust.name
FROM orders ord JOIN customers cus ON ord.customer_id = cus.id
--> error UNRESOLVED_COLUMN.WITH_SUGGESTION at «cust.name»
--> `cust.name` cannot be resolved: there is no table or alias `cust` here. The query has `ord`, `cus`.
--> Did you mean `cus.name`?

SELECT id FROM orders o JOIN customers c ON o.customer_id = c.id
--> error AMBIGUOUS_REFERENCE at «id»
--> `id` is ambiguous: it could be `o.id` or `c.id`.
--> Put the table's name or alias before it.

SELECT nmae FROM customers
--> error UNRESOLVED_COLUMN.WITH_SUGGESTION at «nmae»
--> There is no column `nmae`.
--> Did you mean `name`?

SELECT name, count(*) FROM customers
--> error MISSING_GROUP_BY at «name»
--> The query aggregates, but uses `name` outside an aggregate.
--> Add GROUP BY, or give the aggregate an OVER clause.

SELECT 'é😀', uper(name) FROM customers
--> error UNRESOLVED_ROUTINE at «uper»
--> Spark 3.5 has no function `uper`.
--> Did you mean `upper`?

SELEC 1
--> error PARSE_SYNTAX_ERROR at «SELEC»
--> Syntax error at or near 'SELEC': expected a statement.
--> Did you mean `SELECT`?

SELECT 'open
--> error PARSE_SYNTAX_ERROR at «'open»
--> This quote is never closed.

SELECT id::string FROM orders
--> error PARSE_SYNTAX_ERROR at «::»
--> Syntax error at or near '::': expected the end of the statement.
--> Spark 3.5 has no `::`. Write CAST(value AS type).

SELECT TOP 5 * FROM orders
--> error PARSE_SYNTAX_ERROR at «5»
--> Syntax error at or near '5': expected the end of the statement.
--> Spark has no TOP or FETCH. End the query with LIMIT n.

SELECT * EXCEPT (id) FROM orders
--> error PARSE_SYNTAX_ERROR at «id»
--> Syntax error at or near 'id': expected a query, such as SELECT.
--> Spark 3.5 has no `* EXCEPT`. List the columns that you want.

SELECT * FROM orders QUALIFY row_number() OVER (ORDER BY id) = 1
--> error PARSE_SYNTAX_ERROR at «row_number»
--> Syntax error at or near 'row_number': expected the end of the statement.
--> Spark 3.5 has no QUALIFY. Compute the window in a subquery, and filter it with WHERE.

-- DataFusion's own functions do not show through.
SELECT arrow_typeof(1)
--> error UNRESOLVED_ROUTINE at «arrow_typeof»
--> Spark 3.5 has no function `arrow_typeof`.

SELECT :missing
--> error UNBOUND_SQL_PARAMETER at «:missing»
--> The parameter `missing` has no value.

ANALYZE TABLE orders COMPUTE STATISTICS
--> error MLV_UNSUPPORTED at «ANALYZE»
--> mlv does not support ANALYZE.

-- Statements before a failure stay done, and those after it do not run.
INSERT INTO orders VALUES (1, 1); SELECT raise_error('stop') FROM orders; INSERT INTO orders VALUES (2, 2)
--> Inserted 1 row into dbo.orders
--> error USER_RAISED_EXCEPTION at «raise_error('stop')»
--> stop

SELECT count(*) AS n FROM orders
--> n: bigint
--> 1
