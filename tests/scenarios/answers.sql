-- NULL matches NULL under <=> only, also when both kinds of key meet in one join.
CREATE TABLE t AS SELECT * FROM VALUES (1, 1), (1, NULL), (NULL, 2) AS v(a, b);
SELECT x.a, x.b FROM t x JOIN (SELECT a, max(b) AS b FROM t GROUP BY a, b) y ON x.a <=> y.a WHERE x.b = y.b ORDER BY 2
--> Created table dbo.t with 3 rows
--> a: int | b: int
--> 1 | 1
--> NULL | 2

-- Every NaN is one value, above all others, however it was made.
CREATE TABLE f AS SELECT * FROM VALUES (double('inf')), (double('-inf')), (double('nan')), (1.0D) AS v(x);
SELECT x * 0 AS y, count(*) AS n, max(-x > 1) AS above FROM f GROUP BY 1 ORDER BY 1;
SELECT sum(x) > 0 AS above FROM f WHERE NOT isnan(x)
--> Created table dbo.f with 4 rows
--> y: double | n: bigint | above: boolean
--> 0.0 | 1 | false
--> NaN | 3 | true
--> above: boolean
--> true

SET region = north; SELECT '${region}' AS known, '${nothing}' AS unknown, '$ {region} ${a b}' AS plain
--> Set region
--> known: string | unknown: string | plain: string
--> north | '' | $ {region} ${a b}

SELECT '${env:HOME}'
--> error MLV_UNSUPPORTED at «SELECT»
--> mlv does not support the variable ${env:HOME}.

SELECT ${region}
--> error UNRESOLVED_COLUMN.WITHOUT_SUGGESTION at «SELECT ${region}»
--> There is no column `north`.

SELECT hex(aes_encrypt('lake', '0123456789abcdef', 'ECB')) AS ecb,
       string(aes_decrypt(aes_encrypt('lake', repeat('k', 32)), repeat('k', 32))) AS gcm,
       try_aes_decrypt(x'00', '0123456789abcdef', 'CBC') AS broken
--> ecb: string | gcm: string | broken: binary
--> 8953EBB116A687528E03FD0BA140DE4F | lake | NULL

SET quoted = 'north'; SELECT ${quoted} AS q; SET spark.sql.variable.substitute = false; SELECT '${quoted}' AS q
--> Set quoted
--> q: string
--> north
--> Set spark.sql.variable.substitute
--> q: string
--> ${quoted}

-- What a CHAR column is compared with is padded as it is.
CREATE TABLE c (code CHAR(3), wide CHAR(5), plain STRING); INSERT INTO c VALUES ('a', 'a', 'a');
SELECT code = 'a' AS short, code = 'a    ' AS long, code IN ('b', 'a') AS listed, code = wide AS kin, code = plain AS other
FROM (SELECT * FROM c)
--> Created table dbo.c
--> Inserted 1 row into dbo.c
--> short: boolean | long: boolean | listed: boolean | kin: boolean | other: boolean
--> true | true | true | true | false
