TEST 'sales add up by day and category, from bronze to the report'
GIVEN bronze.products (sku, category) VALUES ('TEA-01', 'Tea'), ('TEA-02', 'Tea'), ('COF-01', 'Coffee')
GIVEN bronze.orders (order_id, sku, quantity, unit_price, status, ordered_at) VALUES
  (1, 'TEA-01', 2, 6.50, 'paid', '2026-03-01 09:00:00'),
  (2, 'tea-02', 1, 4.25, 'paid', '2026-03-01 18:00:00'),
  (3, 'TEA-01', 1, 6.50, 'paid', '2026-03-02 09:00:00'),
  (4, 'COF-01', 1, 11.00, 'paid', '2026-03-02 10:00:00')
EXPECT gold.daily_sales (order_date, category, units, revenue) VALUES
  ('2026-03-01', 'Tea', 3, 17.25),
  ('2026-03-02', 'Tea', 1, 6.50),
  ('2026-03-02', 'Coffee', 1, 11.00)
EXPECT reports.category_revenue VALUES ('Tea', 4, 23.75), ('Coffee', 1, 11.00);

-- A view can be given too, so that a test covers one layer alone.
TEST 'an order for an unknown product is no sale'
GIVEN silver.orders (order_id, sku, quantity, amount) VALUES (1, 'GONE', 1, 5.00)
EXPECT gold.daily_sales EMPTY;

TEST 'a customer lapses after 90 days' AT '2026-06-01 06:00:00'
GIVEN silver.customers (customer_id) VALUES (1), (2)
GIVEN silver.orders (customer_id, order_date) VALUES (1, '2026-03-02'), (2, '2026-01-10'), (2, '2026-03-03')
EXPECT reports.lapsed_customers (customer_id, last_order) VALUES (1, '2026-03-02');
