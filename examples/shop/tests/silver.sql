TEST 'an order has a clean SKU, a date and an amount'
GIVEN bronze.orders VALUES (1, 7, ' tea-01', 3, 6.50, 'paid', '2026-03-01 23:59:00')
EXPECT silver.orders (sku, order_date, amount) VALUES ('TEA-01', '2026-03-01', 19.50);

TEST 'canceled orders are left out, and empty ones are dropped'
GIVEN bronze.orders (order_id, quantity, status) VALUES
  (1, 2, 'paid'),
  (2, 0, 'paid'),
  (3, NULL, 'paid'),
  (4, 5, 'canceled')
EXPECT silver.orders (order_id) VALUES (1)
EXPECT silver.orders DROPS 2 ROWS;

TEST 'an order with no id stops the refresh'
GIVEN bronze.orders (order_id, quantity, status) VALUES (NULL, 1, 'paid')
EXPECT silver.orders FAILS has_id;

TEST 'addresses and countries are spelled one way'
GIVEN bronze.customers (customer_id, email, country) VALUES
  (1, ' Ann@Example.com', 'pt'),
  (2, 'bo@example.com', NULL),
  (3, 'no address', 'IE')
EXPECT silver.customers (customer_id, email, country) VALUES
  (1, 'ann@example.com', 'PT'),
  (2, 'bo@example.com', 'unknown');
