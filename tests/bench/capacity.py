"""How large a pipeline a browser takes. This plans and judges the run; capacity.mjs carries it out."""

import json
import subprocess
from pathlib import Path
from typing import Any

import duckdb

from tests.bench import pipeline
from tests.bench.browser import DATA, url_of
from tests.bench.equality import DifferentRowsError, column_names, duckdb_fingerprint, spark_fingerprint
from tests.bench.locations import SITE, require_built, scratch_folder
from tests.bench.report import megabytes, print_table, print_target
from tests.bench.tpch_data import table_file

# Of the scale that is asked for.
MULTIPLES = (2, 4, 10)
REFRESH = "the full refresh"
CLEAR_FAILURE = "MLV_OUT_OF_MEMORY"


def run(scale: float) -> None:
    require_built(SITE / "mlv.js")
    attempts = {}
    for size in (scale * multiple for multiple in MULTIPLES):
        attempts[size] = attempt(size)
        if "failure" in attempts[size]:
            break
    print_table(
        "The pipeline in Chromium, once at each scale, with the lake in IndexedDB; what was built equals DuckDB's",
        ["Scale", "Load and build, s", "Full refresh, s", "Peak wasm MB", "Stored MB", "Outcome"],
        [row_of(size, result) for size, result in attempts.items()],
    )
    if failure := attempts[max(attempts)].get("failure"):
        print_target(f"past the limit, {CLEAR_FAILURE}: {failure['message']}", failure["class"] == CLEAR_FAILURE)


def attempt(scale: float) -> dict[str, Any]:
    """Goes on until a step fails. Whatever was built by then must be whole."""
    queries, expected = checks(scale)
    with scratch_folder() as scratch:
        plan = {"data": str(DATA), "scratch": str(scratch), "steps": steps(scale), "checks": queries}
        driver = Path(__file__).with_suffix(".mjs")
        result = dict(json.loads(subprocess.check_output(["node", driver], input=json.dumps(plan).encode())))
    for table, found in result["answers"].items():
        if found != expected[table]:
            raise DifferentRowsError(f"at scale {scale:g}, {table} has {found}, where DuckDB has {expected[table]}")
    return result


def steps(scale: float) -> dict[str, str]:
    """By the table that each makes. Sources are read from a host, since one file can be too large to upload."""
    loads = {
        f"bronze.{name}": f"CREATE TABLE bronze.{name} AS "
        f"SELECT * FROM parquet.`{{origin}}{url_of(table_file(name, scale))}`"
        for name in pipeline.SOURCES
    }
    views = {found[1]: found[0] for found in pipeline.DEFINITION.finditer(pipeline.SCRIPT.read_text(encoding="utf-8"))}
    schemas = ";".join(pipeline.CREATE_SCHEMAS)
    return {"the schemas": schemas, **loads, **views, REFRESH: "REFRESH MATERIALIZED LAKE VIEWS FULL"}


def checks(scale: float) -> tuple[dict[str, str], dict[str, str]]:
    """For each table, mlv's query and DuckDB's answer. Hashing the large ones would take longer than making them."""
    queries, expected = {}, {}
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        pipeline.build_in_duckdb(connection, scale)
        for table in (*(f"bronze.{name}" for name in pipeline.SOURCES), *(view.name for view in pipeline.views())):
            columns = column_names(connection, table)
            ours = theirs = f"SELECT concat(count(*), ' rows, sum ', sum({columns[0]})) AS fingerprint FROM {table}"
            if table.startswith("gold."):
                ours, theirs = spark_fingerprint(table, columns), duckdb_fingerprint(table, columns)
            queries[table], expected[table] = ours, connection.sql(theirs).fetchall()[0][0]
    return queries, expected


def row_of(scale: float, result: dict[str, Any]) -> list[str]:
    seconds, failure = result["seconds"], result.get("failure")
    return [
        f"{scale:g}",
        f"{sum(taken for step, taken in seconds.items() if step != REFRESH):.1f}",
        f"{seconds[REFRESH]:.1f}" if REFRESH in seconds else "",
        megabytes(result["memoryBytes"], 0),
        megabytes(result["storedBytes"], 0),
        f"{failure['class']} in {failure['step']}" if failure else "Completed",
    ]
