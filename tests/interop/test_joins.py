"""Whatever order and method are chosen for a query's joins, its rows are DuckDB's."""

import random

import duckdb
import pytest

from tests.bench.lake import Lake, last_rows

SIZES = {"a": 6000, "b": 900, "c": 40, "d": 7000, "e": 3, "f": 0}
SPREAD = 2000


def rows_of(table):
    """Keys that repeat, have gaps and are sometimes NULL."""
    step = ord(table) - 90
    key = f"CASE WHEN id % 17 = 3 THEN NULL ELSE id * {step} % {SPREAD} END"
    return f"SELECT id, {key} AS k, id % {step} AS m FROM range({SIZES[table]}) r(id)"


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    lake, statements = Lake(tmp_path_factory.mktemp("joins")), [f"CREATE TABLE {t} AS {rows_of(t)}" for t in SIZES]
    lake.sql(*statements)
    with duckdb.connect() as connection:
        connection.execute(";".join(statements))
        yield lake, connection


def random_query(draw):
    def table():
        name = draw.choices(list(SIZES), [5, 5, 3, 5, 1, 0.2])[0]
        return draw.choice(
            [name, name, f"(SELECT * FROM {name} WHERE m < 4)", f"(SELECT k AS id, id AS k, m FROM {name})"]
        )

    def condition(new, known):
        first, second = draw.choice(known), draw.choice(known)
        key = draw.choice([f"{new}.k = {first}.id", f"{first}.k = {new}.id", f"{new}.id = {first}.id + {second}.m"])
        more = [f"{new}.m = {second}.m", f"{new}.m <= {second}.m", f"{first}.m + {second}.m > {new}.m", "true", "true"]
        return f"{key} AND {draw.choice(more)}"

    known, text, tests = ["t0"], f"{table()} t0", ["true"]
    for at in range(1, draw.randint(3, 6)):
        name, kind = (
            f"t{at}",
            draw.choices(["JOIN", "LEFT JOIN", "SEMI JOIN", "ANTI JOIN", "EXISTS"], [6, 1, 1, 1, 1])[0],
        )
        if kind == "EXISTS":
            tests.append(f"EXISTS (SELECT 1 FROM {table()} {name} WHERE {condition(name, known)})")
            continue
        text += f" {kind} {table()} {name} ON {condition(name, known)}"
        known += [name] * (kind in ("JOIN", "LEFT JOIN"))
    sums = ", ".join(f"sum({name}.id * (t0.m + 1)) AS {name}" for name in known)
    return f"SELECT count(*) AS n, {sums} FROM {text} WHERE {' AND '.join(tests)}"


@pytest.mark.parametrize("seed", range(4))
def test_random_joins_give_duckdbs_rows(engines, seed):
    (lake, connection), draw, counts = engines, random.Random(seed), []
    for query in (random_query(draw) for _ in range(25)):
        [found] = lake.sql(query)
        assert [tuple(found.values())] == connection.sql(query).fetchall(), query
        counts.append(found["n"])
    assert sum(count > 0 for count in counts) > 10


def test_a_selective_table_is_joined_before_two_large_ones_meet(engines):
    query = "SELECT count(*) FROM a JOIN d ON a.m = d.m JOIN b ON b.id = d.id WHERE b.id = 5"
    plan = engines[0].sql(f"EXPLAIN {query}")[0]["plan"].splitlines()
    depth = {name: len(line) - len(line.lstrip()) for line in plan for name in "ab" if f"dbo/{name}," in line}
    assert depth["a"] < depth["b"], plan


JOINS = {
    "inner": ("big x JOIN big y USING (id)", 600_000),
    "outer": ("big x FULL JOIN big y ON x.id = y.id + 100", 600_100),
    "anti": ("big x LEFT ANTI JOIN big y ON x.id = y.id + 100 AND x.text <> y.text JOIN big y ON x.id = y.id", 100),
}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its strings are far longer than a plan expects."""
    lake = Lake(tmp_path_factory.mktemp("large"))
    lake.sql("CREATE TABLE big AS SELECT id, repeat(lpad(string(id), 8, '0'), 30) AS text FROM range(600000)")
    return lake


def within(lake, mib, *statements):
    return last_rows(lake.run("--memory", str(mib), "sql", ";".join(statements)))


def counting(join):
    return f"SELECT count(*) AS n, count_if(x.text <= y.text) AS m FROM {join}"


def test_a_join_that_is_known_not_to_fit_sorts(large):
    query = f"EXPLAIN {counting(JOINS['inner'][0])}"
    assert "SortMergeJoin" in within(large, 40, query)[0]["plan"]
    assert "HashJoin" in within(large, 120, query)[0]["plan"]


@pytest.mark.parametrize("kind", JOINS)
def test_a_query_whose_hash_table_does_not_fit_is_run_again(large, kind):
    join, count = JOINS[kind]
    assert within(large, 120, counting(join))[0]["n"] == count


def test_sorts_that_compete_for_little_memory_all_finish(large):
    join, count = JOINS["anti"]
    assert within(large, 30, counting(join))[0]["n"] == count


def test_a_view_is_validated_and_verified_by_sorting_too(large):
    create = f"CREATE MATERIALIZED LAKE VIEW c (CONSTRAINT any CHECK (n > 0)) AS {counting(JOINS['inner'][0])}"
    large.sql(create)
    assert within(large, 120, "VALIDATE MATERIALIZED LAKE VIEW c")[0]["rows_checked"] == 1
    assert within(large, 120, "REFRESH MATERIALIZED LAKE VIEW c VERIFY")[0]["status"] == "Completed"


@pytest.mark.parametrize("kind", ["TABLE", "MATERIALIZED LAKE VIEW"])
def test_a_write_whose_hash_table_does_not_fit_is_run_again(large, kind):
    create = f"CREATE OR REPLACE {kind} {kind[0]} AS {counting(JOINS['inner'][0])}"
    assert within(large, 120, create, f"SELECT * FROM {kind[0]}") == [{"n": 600_000, "m": 600_000}]


TOTALS = [
    "count(*)",
    "count(d.k) + 1",
    "coalesce(sum(d.m), -1)",
    "max(d.id) - 7",
    "count(DISTINCT d.m) * 2 + min(d.m)",
]


@pytest.mark.parametrize("match", ["d.k = a.k", "d.k = a.k + 1 AND d.m = a.m", "d.k = a.k AND d.m < a.m"])
def test_totals_of_matching_rows_count_those_of_no_rows(engines, match):
    values = ", ".join(
        f"(SELECT {total} FROM d WHERE {match} AND d.id > 5000) AS v{at}" for at, total in enumerate(TOTALS[:3])
    )
    query = f"SELECT id, {values} FROM a ORDER BY id"
    assert [tuple(row.values()) for row in engines[0].sql(query)] == engines[1].sql(query).fetchall()


def test_each_total_reads_its_table_once(engines):
    values = ", ".join(f"(SELECT {total} FROM d WHERE d.k = a.k) AS v{at}" for at, total in enumerate(TOTALS))
    query = f"SELECT id, {values} FROM a ORDER BY id"
    assert [tuple(row.values()) for row in engines[0].sql(query)] == engines[1].sql(query).fetchall()
    assert engines[0].sql(f"EXPLAIN {query}")[0]["plan"].count("DeltaScan") == 1 + len(TOTALS)


@pytest.mark.parametrize("kind", ["JOIN", "LEFT JOIN", "RIGHT JOIN", "SEMI JOIN", "ANTI JOIN"])
@pytest.mark.parametrize(
    "condition",
    [
        "x.k >= y.k AND x.k < y.k + y.m",
        "y.id BETWEEN x.k - 2 AND x.k + x.m AND x.m <> y.m",
        "x.k <= y.k + y.m * y.m AND y.k <= x.k + 1",
        "x.id * 0.5 > y.k AND CAST(x.id AS DOUBLE) < if(y.id = 9, CAST('NaN' AS DOUBLE), 2 * y.k + 3)",
        "DATE '2026-01-01' + CAST(x.k AS INT) BETWEEN DATE '2026-01-01' + CAST(y.k AS INT) "
        "AND DATE '2026-02-01' + CAST(y.id AS INT)",
    ],
)
def test_ranges_are_joined_without_trying_every_pair(engines, kind, condition):
    theirs = "0" if kind in ("SEMI JOIN", "ANTI JOIN") else "coalesce(y.id, -1)"
    total = f"sum(coalesce(x.id, 7) * ({theirs} + 3)) AS total"
    for x, y in ("ab", "ba"):
        query = f"SELECT count(*) AS n, {total} FROM {x} x {kind} {y} y ON {condition}"
        assert "RangeJoin" in engines[0].sql(f"EXPLAIN {query}")[0]["plan"]
        assert [tuple(row.values()) for row in engines[0].sql(query)] == engines[1].sql(query).fetchall()
