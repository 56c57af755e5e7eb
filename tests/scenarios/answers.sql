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

-- Two columns stay two when they hold the same value.
SELECT * FROM (SELECT id AS k, id AS v, 'a' AS p FROM range(2)) PIVOT (sum(v) FOR p IN ('a')) ORDER BY k;
SELECT * FROM (SELECT 0 AS k, 0 AS q1) UNPIVOT (x FOR n IN (q1));
SELECT a, b FROM (SELECT id AS a, id AS b FROM range(1)) GROUP BY ROLLUP (a, b) ORDER BY a, b
--> k: bigint | a: bigint
--> 0 | 0
--> 1 | 1
--> k: int | n: string | x: int
--> 0 | q1 | 0
--> a: bigint | b: bigint
--> NULL | NULL
--> 0 | NULL
--> 0 | 0

-- A random position is drawn once for each row.
SELECT count(elt(int(rand() * 2) + 1, 'a', 'b')) AS n, max(elt(3, 'a', 'b')) AS past FROM range(1000)
--> n: bigint | past: string
--> 1000 | NULL

-- The random value that coalesce tests is the one that it gives.
SELECT count(coalesce(if(rand() < 0.5, 1, NULL), id + 1)) AS n FROM range(1000)
--> n: bigint
--> 1000

-- Half an hour stays half an hour when the clocks go back.
SET TIME ZONE 'America/New_York';
SELECT id, count(*) OVER (ORDER BY at RANGE BETWEEN INTERVAL 30 MINUTES PRECEDING AND CURRENT ROW) AS n
FROM (SELECT id, timestamp_seconds(1730610000 + id * 1800) AS at FROM range(4)) ORDER BY id;
SET TIME ZONE 'UTC'
--> Set spark.sql.session.timeZone
--> id: bigint | n: bigint
--> 0 | 1
--> 1 | 2
--> 2 | 2
--> 3 | 2
--> Set spark.sql.session.timeZone

SELECT count(*) OVER (ORDER BY DATE '2020-01-01' RANGE BETWEEN 7 PRECEDING AND INTERVAL 1 DAY FOLLOWING)
--> error DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_DIFF_TYPES at «count(*) OVER (ORDER BY DATE '2020-01-01' RANGE BETWEEN 7 PRECEDING AND INTERVAL 1 DAY FOLLOWING)»
--> A frame's two ends must be in like units.

-- A comparison sorts a long array too, and leaves ties in their order.
SELECT array_sort(sequence(1, 30000), (a, b) -> b - a) = sequence(30000, 1) AS reversed,
       array_join(array_sort(array('bb', 'c', 'aa', 'a', 'b'), (a, b) -> length(a) - length(b)), ' ') AS stable
--> reversed: boolean | stable: string
--> true | c a b bb aa

-- The rows that a LIMIT leaves out cannot fail a cast.
CREATE TABLE lists (a ARRAY<INT>);
INSERT INTO lists SELECT * FROM VALUES (array(1L)), (array(9999999999L)) LIMIT 1;
SELECT CAST(m AS MAP<INT, INT>)[2] AS v FROM (SELECT * FROM VALUES (map('x', 1)), (map('2', 5)) AS w(m) LIMIT 1 OFFSET 1)
--> Created table dbo.lists
--> Inserted 1 row into dbo.lists
--> v: int
--> 5

-- BETWEEN pads the bounds of a CHAR column.
SELECT code BETWEEN 'a' AND 'a' AS inside FROM c
--> inside: boolean
--> true

-- Only an instant's epoch depends on the time zone.
SET TIME ZONE 'America/New_York';
SELECT DATE 'epoch' AS d, string(TIMESTAMP_NTZ 'epoch') AS ntz, unix_seconds(TIMESTAMP 'epoch') AS s;
SET TIME ZONE 'UTC'
--> Set spark.sql.session.timeZone
--> d: date | ntz: string | s: bigint
--> 1970-01-01 | 1970-01-01 00:00:00 | 0
--> Set spark.sql.session.timeZone

-- A literal counts by its own digits, also at the head of a long run of operators.
SELECT typeof(1 + 1.5 + 1.5 + 1.5 + 1.5 + 1.5 + 1.5 + 1.5 + 1.5 + 1.5) AS ty
--> ty: string
--> decimal(11,1)

SELECT length(format_number(1, repeat('0', 70000))) AS n
--> n: int
--> 70000

-- As in Java, < takes the last value again, and a precision cuts even the word null.
SELECT format_string('%s %<s %s', 'a', 'b') AS again, format_string('%.2f', double(NULL)) AS cut
--> again: string | cut: string
--> a a b | nu

SELECT contains(X'FF', X'FE') AS other, contains(X'00FF', X'FF') AS same
--> other: boolean | same: boolean
--> false | true

SELECT count(*) AS n FROM range(2) a, LATERAL range(3) b
--> n: bigint
--> 6

-- Every reader of a CTE sees the same random values.
WITH r AS (SELECT id, rand() AS x, uuid() AS u FROM range(20000)), halves AS (
  SELECT id FROM r WHERE x < 0.5 UNION ALL SELECT id FROM r WHERE x >= 0.5)
SELECT count(*) AS n, count(DISTINCT id) AS ids, (SELECT count(*) FROM r a JOIN r b USING (u)) AS pairs FROM halves;
WITH r AS (SELECT id, rand() AS x FROM range(5) ORDER BY id DESC) SELECT id FROM r WHERE x < 2 LIMIT 1
--> n: bigint | ids: bigint | pairs: bigint
--> 20000 | 20000 | 20000
--> id: bigint
--> 4

-- The head of a run of operators can be a grouping key.
SELECT a || b || 'x' AS k, count(*) AS n FROM VALUES ('p', 'q'), ('pq', '') AS v(a, b) GROUP BY a || b
--> k: string | n: bigint
--> pqx | 2

-- An aggregate's argument cannot fail in a row that its FILTER leaves out.
SELECT sum(if(id = 0, raise_error('zero'), id)) FILTER (WHERE id > 0) AS total FROM range(4)
--> total: bigint
--> 6

-- An offset of zero is the current row, in either direction.
SELECT sum(id) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 0 PRECEDING) AS own,
  count(*) OVER (ORDER BY id DIV 2 RANGE BETWEEN 0 FOLLOWING AND CURRENT ROW) AS peers
FROM range(3) ORDER BY id
--> own: bigint | peers: bigint
--> 0 | 2
--> 1 | 2
--> 2 | 1

SELECT count_if(isnan(nanvl(if(rand() < 0.5, double('nan'), 1D), 0D))) AS n FROM range(1000)
--> n: bigint
--> 0

-- elt gives binary only if every value is binary.
SELECT hex(elt(1, X'FF', X'00')) AS bytes, typeof(elt(1, X'FF', 'a')) AS mixed
--> bytes: string | mixed: string
--> FF | string

SELECT try_add(timestamp_micros(9223372036854775807), INTERVAL 1 HOUR) IS NULL AS later,
  try_subtract(timestamp_micros(9000000000000000000), timestamp_micros(-9000000000000000000)) IS NULL AS apart
--> later: boolean | apart: boolean
--> true | true

-- Beside an era, the year 0 is 1 BC.
SELECT date_format(make_date(-44, 3, 15), 'yyyy G') AS era, date_format(make_date(-44, 3, 15), 'yyyy') AS plain
--> era: string | plain: string
--> 0045 BC | -0044
