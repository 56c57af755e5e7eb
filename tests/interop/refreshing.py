"""Makes and refreshes views, and holds their rows against DuckDB's answer from the same tables."""

from collections import Counter

import duckdb

from tests.bench.lake import last_rows
from tests.bench.refreshes import INCREMENTAL, REFRESH
from tests.interop.readers import query

SOURCES = ("t", "u")


def view(select, name="v", clauses="", policy="incremental", properties=()):
    """The statement that makes a view."""
    pairs = ", ".join([f"'mlv.refreshPolicy' = '{policy}'", *(f"'delta.{flag}' = 'true'" for flag in properties)])
    return f"CREATE MATERIALIZED LAKE VIEW {name} {clauses} TBLPROPERTIES ({pairs}) AS {select}"


def table(name, rows, columns="k INT, x INT"):
    return f"CREATE TABLE {name} ({columns}); INSERT INTO {name} VALUES {rows}"


def by_view(rows):
    return {row["view"].removeprefix("dbo."): row for row in rows}


def refresh(lake, *statements):
    """Runs the statements and then a verified refresh, which must succeed."""
    return by_view(lake.sql(*statements, f"{REFRESH} VERIFY"))


def failed_refresh(lake, *options):
    finished = lake.attempt("refresh", *options)
    assert finished.returncode == 1, finished.stdout + finished.stderr
    return by_view(last_rows(finished.stdout))


def stored(lake, name="v"):
    """As deltalake reads it."""
    return Counter(tuple(row.values()) for row in query(lake.delta_table(name)).to_pylist())


def answer(lake, select):
    with duckdb.connect() as connection:
        for name in SOURCES:
            if lake.table_folder(name).exists():
                connection.from_arrow(query(lake.delta_table(name))).create(name)
        return Counter(connection.sql(select).fetchall())


def assert_follows(lake, select, *statements, policy=INCREMENTAL):
    """After the statements, `v` is refreshed in that way, to the rows of `select`."""
    report = refresh(lake, *statements)["v"]
    assert report["policy"] == policy, report["reason"]
    assert stored(lake) == answer(lake, select)
    return report
