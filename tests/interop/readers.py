"""Ways to look at a Delta table that owe nothing to mlv."""

import json
from decimal import Decimal
from urllib.parse import unquote

import duckdb
import pyarrow as pa
from deltalake import QueryBuilder


def query(delta_table, where="true"):
    """Through deltalake's own SQL engine, which knows deletion vectors and column mapping."""
    found = pa.table(QueryBuilder().register("t", delta_table).execute(f"SELECT * FROM t WHERE {where}").read_all())
    # pyarrow can do little with the string views that deltalake hands back.
    declared = pa.schema(delta_table.schema().to_arrow())
    return found.select(declared.names).cast(declared)


def read_all(delta_table):
    """Sorted by the column `id`."""
    return query(delta_table).sort_by("id")


def deltalake_rows(lake, table):
    return read_all(lake.delta_table(table)).to_pylist()


def deltalake_ids(lake, table):
    return [row["id"] for row in deltalake_rows(lake, table)]


def mlv_ids(lake, table, where="true"):
    return [row["id"] for row in lake.sql(f"SELECT id FROM {table} WHERE {where} ORDER BY id")]


def contents(folder):
    """Every file's bytes, to show that nothing changed."""
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(lake, *statements):
    """The error of statements that must fail, and must leave the tables as they were."""
    before = contents(lake.root / "Tables")
    finished = lake.attempt("sql", ";\n".join(statements))
    assert finished.returncode == 1, finished.stdout + finished.stderr
    assert contents(lake.root / "Tables") == before
    # What follows the first line quotes the statement.
    return finished.stderr.partition("\n --> ")[0]


def duckdb_table(lake, table):
    """The live data files as DuckDB's own Parquet reader sees them, sorted by `id`."""
    with duckdb.connect() as connection:
        files = [str(path) for path in live_files(lake, table)]
        return connection.read_parquet(files, hive_partitioning=False).order("id").to_arrow_table()


def commit_files(lake, table):
    return sorted((lake.table_folder(table) / "_delta_log").glob("[0-9]" * 20 + ".json"))


def actions(commit_file, kind):
    lines = map(strict_json, commit_file.read_text(encoding="utf-8").splitlines())
    return [line[kind] for line in lines if kind in line]


def live_files(lake, table):
    """Each live file's path, with its `add` action. Needs every commit since the first."""
    live = {}
    for commit_file in commit_files(lake, table):
        for remove in actions(commit_file, "remove"):
            del live[remove["path"]]
        live.update((add["path"], add) for add in actions(commit_file, "add"))
    return {lake.table_folder(table) / unquote(path): add for path, add in live.items()}


def strict_json(text):
    """Keeps every digit, and refuses the bare NaN and Infinity that Python would let through."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_float=Decimal, parse_constant=refuse)
