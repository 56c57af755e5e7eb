"""Thirty functions and casts that pipelines lean on, and the rows that they are timed over."""

from dataclasses import dataclass

ROW_COUNT = 1_000_000
TABLE = "samples"

# In DuckDB's dialect. Multiplying by large primes scatters the values and keeps them repeatable.
ROWS_QUERY = f"""
SELECT CAST(n % 1000000 AS INT) AS quantity,
       CASE WHEN i % 5 > 0 THEN CAST(n % 977 AS INT) END AS optional,
       CAST(n % 10000000 * 0.01 AS DECIMAL(12, 2)) AS price,
       CAST(n % 1000003 AS DOUBLE) / 7 AS weight,
       DATE '2015-01-01' + CAST(n % 3650 AS INT) AS ordered_on,
       DATE '2015-01-01' + CAST(n % 3989 AS INT) AS shipped_on,
       CAST(CAST(moment AS VARCHAR) || 'Z' AS TIMESTAMPTZ) AS seen_at,
       ' Customer ' || (n % 500009) || ' of Region ' || (i % 25) || ' ' AS label,
       'user' || (n % 700001) || '@mail' || (i % 97) || '.example.com' AS email,
       CAST(quantity AS VARCHAR) AS quantity_text,
       CAST(price AS VARCHAR) AS price_text,
       CAST(ordered_on AS VARCHAR) AS date_text,
       CAST(moment AS VARCHAR) AS time_text,
       '{{"id": ' || i || ', "user": {{"city": "city' || (n % 1009) || '"}}}}' AS payload
FROM (SELECT i, i * 2654435761 % 4294967291 AS n, TIMESTAMP '2015-01-01' + to_seconds(n % 315360000) AS moment
      FROM range({ROW_COUNT}) AS numbers(i))
"""

# Each needs every value, and unlike count() none can be answered from nullability or statistics.
LENGTHS = "sum(length({}))"
TOTAL = "sum({})"
LARGEST = "max({})"
MATCHES = "count_if({})"


@dataclass(frozen=True)
class FunctionCase:
    name: str
    aggregate: str
    spark: str
    # Where DuckDB spells it otherwise.
    duckdb: str | None = None

    def spark_query(self) -> str:
        return self._query(self.spark)

    def duckdb_query(self) -> str:
        return self._query(self.duckdb or self.spark)

    def _query(self, expression: str) -> str:
        return f"SELECT CAST({self.aggregate.format(expression)} AS STRING) AS answer FROM {TABLE}"


CASES = [
    FunctionCase("string to int", TOTAL, "CAST(quantity_text AS INT)"),
    FunctionCase("string to double", LARGEST, "CAST(price_text AS DOUBLE)"),
    FunctionCase("string to decimal", TOTAL, "CAST(price_text AS DECIMAL(12, 2))"),
    FunctionCase("string to date", LARGEST, "CAST(date_text AS DATE)"),
    FunctionCase("string to timestamp", LARGEST, "CAST(time_text AS TIMESTAMP)"),
    FunctionCase("int to string", LENGTHS, "CAST(quantity AS STRING)"),
    FunctionCase("double to decimal", TOTAL, "CAST(weight AS DECIMAL(18, 4))"),
    FunctionCase("timestamp to date", LARGEST, "CAST(seen_at AS DATE)"),
    FunctionCase("coalesce", TOTAL, "coalesce(optional, quantity)"),
    FunctionCase("case", TOTAL, "CASE WHEN quantity < 1000 THEN 1 WHEN optional > 500 THEN 2 ELSE 3 END"),
    FunctionCase("round", TOTAL, "round(price * 1.175, 2)"),
    FunctionCase("upper", MATCHES, "upper(label) > ' CUSTOMER 3'"),
    FunctionCase("lower", MATCHES, "lower(label) > ' customer 3'"),
    FunctionCase("trim", LENGTHS, "trim(label)"),
    FunctionCase("substring", MATCHES, "substring(email, 5, 3) > '5'"),
    FunctionCase("concat", LENGTHS, "concat(label, '-', email)"),
    FunctionCase("concat_ws", LENGTHS, "concat_ws('|', label, email, date_text)"),
    FunctionCase("replace", LENGTHS, "replace(label, ' ', '')"),
    FunctionCase("split", LENGTHS, "split(email, '@')[1]", "split(email, '@')[2]"),
    FunctionCase("like", MATCHES, "email LIKE '%7@mail1%'"),
    FunctionCase(
        "regexp_replace", LENGTHS, "regexp_replace(label, '[0-9]+', '#')", "regexp_replace(label, '[0-9]+', '#', 'g')"
    ),
    FunctionCase("regexp_extract", LENGTHS, "regexp_extract(email, '@([a-z0-9]+)', 1)"),
    FunctionCase("sha2", MATCHES, "sha2(email, 256) > '8'", "sha256(email) > '8'"),
    FunctionCase(
        "get_json_object",
        LENGTHS,
        "get_json_object(payload, '$.user.city')",
        "json_extract_string(payload, '$.user.city')",
    ),
    FunctionCase("year", TOTAL, "year(ordered_on)"),
    FunctionCase("date_add", LARGEST, "date_add(ordered_on, optional)", "ordered_on + optional"),
    FunctionCase("datediff", TOTAL, "datediff(shipped_on, ordered_on)", "shipped_on - ordered_on"),
    FunctionCase("date_trunc", LARGEST, "date_trunc('MONTH', seen_at)", "date_trunc('MONTH', seen_at::TIMESTAMP)"),
    FunctionCase(
        "date_format",
        MATCHES,
        "date_format(seen_at, 'yyyy-MM-dd HH:mm') > '2020'",
        "strftime(seen_at::TIMESTAMP, '%Y-%m-%d %H:%M') > '2020'",
    ),
    FunctionCase(
        "to_timestamp",
        LARGEST,
        "to_timestamp(time_text, 'yyyy-MM-dd HH:mm:ss')",
        "strptime(time_text, '%Y-%m-%d %H:%M:%S')",
    ),
]
