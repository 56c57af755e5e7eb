"""The medallion pipeline: how mlv builds it, and the plain queries that a peer runs in its place."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from tests.bench.lake import Lake, MlvError
from tests.bench.tpch_data import load_statements, table_file

SCRIPT = Path(__file__).with_name("medallion.sql")
SOURCES = ("lineitem", "orders", "customer", "nation", "part")
CREATE_SCHEMAS = [f"CREATE SCHEMA {schema}" for schema in ("bronze", "silver", "gold")]
LOAD_BRONZE = ["CREATE SCHEMA bronze", *(text for name in SOURCES for text in load_statements(f"bronze.{name}", name))]

DEFINITION = re.compile(r"^CREATE MATERIALIZED LAKE VIEW (\S+)(.*?)^AS (.*?);", re.DOTALL | re.MULTILINE)
DROP_CHECK = re.compile(r"CHECK (\(.*\)) ON MISMATCH DROP")


@dataclass(frozen=True)
class View:
    name: str
    # With the view's DROP constraints as a filter.
    query: str


def views() -> list[View]:
    """Upstream first."""
    found = []
    for name, constraints, query in DEFINITION.findall(SCRIPT.read_text(encoding="utf-8")):
        checks = " AND ".join(DROP_CHECK.findall(constraints))
        found.append(View(name, f"SELECT * FROM ({query}) unchecked WHERE {checks}" if checks else query))
    return found


def work(scale: float, place: str = "native") -> str:
    """Its name in the summary."""
    return f"Full pipeline refresh, {place}, scale {scale:g}"


def build_in_lake(lake: Lake, scale: float) -> None:
    for name in SOURCES:
        lake.put_file(name, table_file(name, scale))
    lake.sql(*LOAD_BRONZE)
    lake.run("run", str(SCRIPT))


def build_in_duckdb(connection: DuckDBPyConnection, scale: float) -> None:
    """Makes each view a table, from the generator's own files, so that the answers owe nothing to mlv."""
    connection.execute(";".join(CREATE_SCHEMAS))
    for name in SOURCES:
        define_over_files(connection, f"bronze.{name}", [str(table_file(name, scale))])
    for view in views():
        connection.execute(f"CREATE TABLE {view.name} AS {view.query}")


def define_over_files(connection: DuckDBPyConnection, name: str, parquet_files: Iterable[str]) -> None:
    paths = ", ".join("'" + path.replace("'", "''") + "'" for path in parquet_files)
    connection.execute(f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM read_parquet([{paths}])")


def require_full_refresh(refresh_rows: Iterable[Mapping[str, Any]], names: Iterable[str] = ()) -> None:
    """A refresh that skipped a view would be quick for the wrong reason. `names` are another pipeline's views."""
    outcomes = sorted((row["view"], row["status"], row["policy"]) for row in refresh_rows)
    if outcomes != sorted((name, "Completed", "FullRefresh") for name in names or (view.name for view in views())):
        raise MlvError(f"not every view was recomputed: {outcomes}")
