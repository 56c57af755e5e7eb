-- NULL matches NULL under <=> only, also when both kinds of key meet in one join.
CREATE TABLE t AS SELECT * FROM VALUES (1, 1), (1, NULL), (NULL, 2) AS v(a, b);
SELECT x.a, x.b FROM t x JOIN (SELECT a, max(b) AS b FROM t GROUP BY a, b) y ON x.a <=> y.a WHERE x.b = y.b ORDER BY 2

-- Every NaN is one value, above all others, however it was made.
CREATE TABLE f AS SELECT * FROM VALUES (double('inf')), (double('-inf')), (double('nan')), (1.0D) AS v(x);
SELECT x * 0 AS y, count(*) AS n, max(-x > 1) AS above FROM f GROUP BY 1 ORDER BY 1;
SELECT sum(x) > 0 AS above FROM f WHERE NOT isnan(x)

SET region = north; SELECT '${region}' AS known, '${nothing}' AS unknown, '$ {region} ${a b}' AS plain

SELECT '${env:HOME}'

SELECT ${region}

SELECT hex(aes_encrypt('lake', '0123456789abcdef', 'ECB')) AS ecb,
       string(aes_decrypt(aes_encrypt('lake', repeat('k', 32)), repeat('k', 32))) AS gcm,
       try_aes_decrypt(x'00', '0123456789abcdef', 'CBC') AS broken
