"""Groups and windows over enough rows to use every thread and phase give DuckDB's rows, also when they spill."""

import random

import duckdb
import pytest

from tests.bench.lake import Lake, last_rows

ROWS = 260_000
COLUMNS = {
    "near": "CAST(id * 7919 % 3001 - 1500 AS INT)",
    "far": "id * 7919 % 50021 * 1000003 - 7",
    "drifting": "CASE WHEN id < 150000 THEN id % 100 ELSE id * 31 END",
    "late_null": "CASE WHEN id > 200000 AND id % 9 = 0 THEN NULL ELSE CAST(id % 11 AS SMALLINT) END",
    "flag": "CASE WHEN id % 7 = 0 THEN NULL ELSE id % 3 = 0 END",
    "word": "CASE WHEN id % 13 = 0 THEN NULL ELSE repeat('é', CAST(id % 17 AS INT)) END",
    "code": "concat('a rather long code ', id * 31 % 90001)",
    "day": "DATE '1969-12-01' + CAST(id % 70 AS INT)",
    "narrow": "CAST(id % 501 - 250 AS DECIMAL(10, 2))",
    "wide": "CASE WHEN id % 5 = 1 THEN NULL ELSE CAST((id % 301 - 150) * 10000000000000000 AS DECIMAL(28, 4)) END",
    "ratio": "CAST(id % 9 - 4 AS DOUBLE) * (id % 2 - 0.5)",
}
TOTALS = [
    "count(*)",
    "count(word)",
    "sum(near)",
    "min(code)",
    "max(wide)",
    "count(DISTINCT word)",
    "count(DISTINCT far) FILTER (WHERE flag)",
    "count(DISTINCT ratio)",
    "sum(CASE WHEN flag THEN narrow ELSE 0 END)",
    "max_by(near, id)",
]


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    lake, values = Lake(tmp_path_factory.mktemp("groups")), ", ".join(f"{v} AS {k}" for k, v in COLUMNS.items())
    # Two files, so that two threads read them.
    halves = [f"SELECT id, {values} FROM range({start}, {start + ROWS // 2}) r(id)" for start in (0, ROWS // 2)]
    statements = [f"CREATE TABLE t AS {halves[0]}", f"INSERT INTO t {halves[1]}"]
    lake.sql(*statements)
    with duckdb.connect() as connection:
        connection.execute(";".join(statements))
        yield lake, connection


def require_same_rows(engines, query):
    lake, connection = engines
    lake.sql(f"CREATE OR REPLACE TABLE found AS {query}")
    found = f"SELECT * FROM read_parquet({lake.delta_table('found').file_uris()})"
    connection.execute(f"CREATE OR REPLACE TABLE expected AS {query}")
    differing = f"({found} EXCEPT ALL FROM expected) UNION ALL (FROM expected EXCEPT ALL {found}) LIMIT 4"
    assert connection.sql(differing).fetchall() == [], query


def named(values):
    return ", ".join(f"{value} AS v{at}" for at, value in enumerate(values))


@pytest.mark.parametrize("key", COLUMNS)
def test_each_kind_of_key_groups_alone_and_with_others(engines, key):
    draw = random.Random(key)
    for keys in ([key], [key, *draw.sample([other for other in COLUMNS if other != key], draw.randint(1, 4))]):
        listed = ", ".join(keys)
        require_same_rows(engines, f"SELECT {listed}, {named(draw.sample(TOTALS, 3))} FROM t GROUP BY {listed}")


@pytest.mark.parametrize("rest", ["", "WHERE id < 0", "GROUP BY id % 200000", "GROUP BY flag"])
def test_every_total_at_once(engines, rest):
    require_same_rows(engines, f"SELECT {named(TOTALS)} FROM t {rest}")


def test_the_first_row_of_each_key(engines):
    ranked = "SELECT far, word, code, id, row_number() OVER (PARTITION BY far ORDER BY word DESC NULLS LAST, id) AS n"
    require_same_rows(engines, f"SELECT * FROM ({ranked} FROM t) WHERE n = 1")


@pytest.mark.parametrize(
    "partition", ["", "PARTITION BY far", "PARTITION BY flag, word", "PARTITION BY id - id % 8192"]
)
def test_windows(engines, partition):
    strict, tied = f"{partition} ORDER BY near, id", f"{partition} ORDER BY late_null DESC NULLS FIRST"
    calls = [
        f"row_number() OVER ({strict})",
        f"lag(word, 2) OVER ({strict})",
        f"lead(wide, 1, 5) OVER ({strict})",
        f"sum(narrow) OVER ({strict} ROWS UNBOUNDED PRECEDING)",
        f"min(wide) OVER ({strict})",
        f"sum(near) OVER ({strict} ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)",
        f"rank() OVER ({tied})",
        f"dense_rank() OVER ({tied})",
        f"count(word) OVER ({tied})",
        f"sum(ratio) OVER ({tied})",
        f"max(day) OVER ({tied})",
        f"max(code) OVER ({partition})",
        f"sum(late_null) OVER ({partition})",
    ]
    require_same_rows(engines, f"SELECT id, {named(calls)} FROM t")


def test_many_computed_columns_between_a_window_and_a_group(engines):
    columns = named(f"n * {at} + near" for at in range(100))
    numbered = "SELECT *, row_number() OVER (PARTITION BY far ORDER BY id) AS n FROM t WHERE id % 4 = 0"
    totals = " + ".join(f"max(v{at})" for at in range(100))
    require_same_rows(
        engines, f"SELECT far, {totals} AS total FROM (SELECT far, {columns} FROM ({numbered})) GROUP BY far"
    )


def test_distinct_stops_at_a_limit(lake):
    assert len(lake.sql("SELECT DISTINCT id % 1000 FROM range(1000000000000) LIMIT 5")) == 5


def test_groups_that_outgrow_memory_spill(lake):
    groups = "SELECT lpad(string(id % 500000), 120, 'x') AS k, sum(id) AS s FROM range(1000000) GROUP BY k"
    query = f"SELECT count(*) AS n, count_if(s = 2 * bigint(ltrim('x', k)) + 500000) AS right FROM ({groups})"
    assert last_rows(lake.run("--memory", "16", "sql", query)) == [{"n": 500_000, "right": 500_000}]


def test_a_window_whose_partition_outgrows_memory_is_run_again_row_by_row(lake):
    ranked = "SELECT id, lpad(string(id), 200, '0') AS text FROM range(400000)"
    ranked = f"SELECT *, row_number() OVER (ORDER BY text DESC) AS n FROM ({ranked})"
    query = f"SELECT count_if(id + n = 400000 AND length(text) = 200) AS right FROM ({ranked})"
    assert last_rows(lake.run("--memory", "40", "sql", query)) == [{"right": 400_000}]


def test_wide_rows_are_sorted_in_little_memory(lake):
    rows = "SELECT id, lpad(string(id), 3000, '0') AS text FROM range(50000) ORDER BY -id"
    lake.run("--memory", "60", "sql", f"CREATE TABLE t AS {rows}")
    assert lake.sql("SELECT id FROM t LIMIT 1") == [{"id": 49_999}]
