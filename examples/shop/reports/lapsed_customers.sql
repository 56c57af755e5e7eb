-- Customers with no order in the last 90 days.
SELECT customer_id, email, max(order_date) AS last_order
FROM silver.orders JOIN silver.customers USING (customer_id)
GROUP BY customer_id, email
HAVING last_order < date_sub(current_date(), 90)
