"""Ways to look at a Delta table that owe nothing to mlv."""

import json
from decimal import Decimal
from urllib.parse import unquote

import duckdb
import pyarrow as pa


def read_all(delta_table):
    """Sorted by the column `id`."""
    # pyarrow cannot sort the string views that deltalake hands back.
    declared = pa.schema(delta_table.schema().to_arrow())
    return delta_table.to_pyarrow_table(engine="datafusion").cast(declared).sort_by("id")


def deltalake_rows(lake, table):
    return read_all(lake.delta_table(table)).to_pylist()


def deltalake_ids(lake, table):
    return [row["id"] for row in deltalake_rows(lake, table)]


def mlv_ids(lake, table, where="true"):
    return [row["id"] for row in lake.sql(f"SELECT id FROM {table} WHERE {where} ORDER BY id")]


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
