-- Invented rows for a local lake. Order 1005 has no quantity, and 1007 was canceled.
INSERT OVERWRITE bronze.products VALUES
  ('TEA-01', 'Smoked black tea', 'Tea'),
  ('TEA-02', 'Mint tea', 'Tea'),
  ('COF-01', 'Dark roast', 'Coffee'),
  ('POT-01', 'Clay teapot', 'Kitchen');

INSERT OVERWRITE bronze.customers VALUES
  (1, 'Ines Varga', ' Ines@example.com', 'pt'),
  (2, 'Tomas Okafor', 'tomas@example.com', 'IE'),
  (3, 'Mei Lindqvist', 'MEI@example.org', 'se'),
  (4, 'Ravi Moreau', 'ravi@example.net', NULL);

INSERT OVERWRITE bronze.orders VALUES
  (1001, 1, 'TEA-01', 2, 6.50, 'paid', TIMESTAMP '2026-03-01 09:12:00'),
  (1002, 2, 'cof-01', 1, 11.00, 'paid', TIMESTAMP '2026-03-01 10:40:00'),
  (1003, 1, 'POT-01', 1, 34.00, 'paid', TIMESTAMP '2026-03-01 17:05:00'),
  (1004, 3, 'TEA-02 ', 4, 4.25, 'paid', TIMESTAMP '2026-03-02 08:30:00'),
  (1005, 3, 'TEA-01', 0, 6.50, 'paid', TIMESTAMP '2026-03-02 08:31:00'),
  (1006, 4, 'TEA-01', 1, 6.50, 'paid', TIMESTAMP '2026-03-02 13:55:00'),
  (1007, 2, 'POT-01', 1, 34.00, 'canceled', TIMESTAMP '2026-03-02 19:20:00'),
  (1008, 2, 'COF-01', 3, 10.50, 'paid', TIMESTAMP '2026-03-03 07:45:00');
