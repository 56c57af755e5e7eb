CREATE TABLE orders (id INT, customer_id INT); CREATE TABLE customers (id INT, name STRING)

CREATE MATERIALIZED LAKE VIEW v AS
SELECT ord.id, cust.name
FROM orders ord JOIN customers cus ON ord.customer_id = cus.id

SELECT id FROM orders o JOIN customers c ON o.customer_id = c.id

SELECT nmae FROM customers

SELECT name, count(*) FROM customers

SELECT 'é😀', uper(name) FROM customers

SELEC 1

SELECT 'open

SELECT id::string FROM orders

SELECT TOP 5 * FROM orders

SELECT * EXCEPT (id) FROM orders

SELECT * FROM orders QUALIFY row_number() OVER (ORDER BY id) = 1

-- DataFusion's own functions do not show through.
SELECT arrow_typeof(1)

SELECT :missing

UPDATE orders SET id = 1

-- Statements before a failure stay done, and those after it do not run.
INSERT INTO orders VALUES (1, 1); SELECT raise_error('stop') FROM orders; INSERT INTO orders VALUES (2, 2)

SELECT count(*) AS n FROM orders
