-- Silver: each order, with its customer as they were that day.
CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.sales (
  CONSTRAINT has_id CHECK (order_id IS NOT NULL) ON MISMATCH FAIL,
  CONSTRAINT sold CHECK (quantity > 0) ON MISMATCH DROP,
  CONSTRAINT known CHECK (customer IS NOT NULL) ON MISMATCH DROP
) AS
SELECT o.order_id, to_date(o.ordered_at) AS day,
       c.name AS customer, c.tier, o.product, o.quantity,
       o.quantity * o.unit_price AS amount
FROM bronze.orders o
LEFT JOIN bronze.customers c
  ON o.customer_id = c.customer_id
 AND o.ordered_at >= c.valid_from
 AND o.ordered_at < coalesce(c.valid_to, DATE '9999-12-31');

-- Gold: what a report reads.
CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.revenue_by_day AS
SELECT day, count(*) AS orders, sum(amount) AS revenue
FROM silver.sales
GROUP BY day;

-- To see a refresh fail, take the dashes off the next three lines and run them.
-- INSERT INTO bronze.orders
-- VALUES (NULL, 1, TIMESTAMP '2026-03-15 09:00:00', 'cocoa', 2, 12.00);
-- REFRESH MATERIALIZED LAKE VIEWS;

SELECT * FROM gold.revenue_by_day ORDER BY day;
