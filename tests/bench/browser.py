"""The pipeline in Chromium: mlv.js beside DuckDB-Wasm. This plans and judges the run; browser.mjs carries it out."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb

from tests.bench import pipeline
from tests.bench.equality import DifferentRowsError, column_names, duckdb_fingerprint, spark_fingerprint
from tests.bench.locations import CACHE, SITE, require_built, scratch_folder
from tests.bench.report import megabytes, print_table, ratio
from tests.bench.summary import record
from tests.bench.timing import WARM_UPS, Sample, summary, timed_rounds
from tests.bench.tpch_data import table_file

TARGET = "parity, then on towards 2x"
IN_MEMORY = "mlv, lake in memory"
IN_INDEXED_DB = "mlv, lake in IndexedDB"
PEER = "DuckDB-Wasm, memory tables"
DATA = CACHE / "tpch"


def run(scale: float) -> None:
    require_built(SITE / "mlv.js")
    columns, expected = native_answers(scale)
    systems = {
        IN_MEMORY: mlv_plan(scale, columns, "memory"),
        IN_INDEXED_DB: mlv_plan(scale, columns, "browser"),
        PEER: duckdb_plan(scale, columns),
    }
    results = run_in_chromium(systems)
    for name, result in results.items():
        for view, fingerprint in expected.items():
            if (found := result["fingerprints"][view]) != fingerprint:
                raise DifferentRowsError(f"{name}: {view} has {found}, where native DuckDB has {fingerprint}")
    for name in (IN_MEMORY, IN_INDEXED_DB):
        for refresh in results[name]["refreshes"]:
            pipeline.require_full_refresh(refresh["rows"])
    samples = {
        name: summary([Sample(refresh["seconds"], refresh["memoryBytes"]) for refresh in result["refreshes"]])
        for name, result in results.items()
    }
    report(scale, samples)


def native_answers(scale: float) -> tuple[dict[str, list[str]], dict[str, str]]:
    with duckdb.connect() as connection:
        pipeline.build_in_duckdb(connection, scale)
        return answers_in(connection)


def answers_in(connection: duckdb.DuckDBPyConnection) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each view's column names, and the fingerprint of its rows."""
    columns = {view.name: column_names(connection, view.name) for view in pipeline.views()}
    queries = {view: duckdb_fingerprint(view, names) for view, names in columns.items()}
    return columns, {view: connection.sql(query).fetchall()[0][0] for view, query in queries.items()}


def mlv_plan(scale: float, columns: Mapping[str, list[str]], storage: str) -> dict[str, Any]:
    return {
        "engine": "mlv",
        "storage": storage,
        "files": {f"Files/{name}/{name}.parquet": url_of(table_file(name, scale)) for name in pipeline.SOURCES},
        "setup": [*pipeline.LOAD_BRONZE, pipeline.SCRIPT.read_text(encoding="utf-8")],
        "refresh": ["REFRESH MATERIALIZED LAKE VIEWS FULL"],
        "fingerprints": {view: spark_fingerprint(view, names) for view, names in columns.items()},
    }


def duckdb_plan(scale: float, columns: Mapping[str, list[str]]) -> dict[str, Any]:
    return {
        "engine": "duckdb",
        "files": [str(table_file(name, scale, "csv")) for name in pipeline.SOURCES],
        "setup": [*pipeline.CREATE_SCHEMAS, *(csv_load_statement(name, scale) for name in pipeline.SOURCES)],
        "refresh": [f"CREATE OR REPLACE TABLE {view.name} AS {view.query}" for view in pipeline.views()],
        "fingerprints": {view: duckdb_fingerprint(view, names) for view, names in columns.items()},
    }


def csv_load_statement(name: str, scale: float) -> str:
    """Takes the types from the Parquet twin; a guess would make the decimals doubles."""
    twin = duckdb.read_parquet(str(table_file(name, scale)))
    types = ", ".join(f"'{column}': '{type_}'" for column, type_ in zip(twin.columns, twin.types, strict=True))
    return f"CREATE TABLE bronze.{name} AS SELECT * FROM read_csv('{name}.csv', header = true, columns = {{{types}}})"


def url_of(file: Path) -> str:
    return f"/data/{file.relative_to(DATA).as_posix()}"


def run_in_chromium(systems: Mapping[str, Any], rounds: int | None = None) -> dict[str, Any]:
    rounds = rounds or timed_rounds()
    with scratch_folder() as scratch:
        plan = {"data": str(DATA), "scratch": str(scratch), "rounds": WARM_UPS + rounds, "systems": systems}
        driver = Path(__file__).with_name("browser.mjs")
        return dict(json.loads(subprocess.check_output(["node", driver], input=json.dumps(plan).encode())))


def report(scale: float, samples: Mapping[str, Sample]) -> None:
    peer = samples[PEER]
    print_table(
        f"Full refresh in Chromium at scale {scale:g}; every view's rows equal native DuckDB's",
        ["System", "Seconds", "/ peer", "Peak wasm MB"],
        [
            [name, f"{sample.seconds:.2f}", ratio(sample.seconds, peer.seconds), megabytes(sample.peak_bytes)]
            for name, sample in samples.items()
        ],
    )
    print("The peer's memory holds its tables, and it writes no files. mlv's files lie outside its wasm memory.")
    record(pipeline.work(scale, "in Chromium"), PEER, samples[IN_MEMORY].seconds, peer.seconds, 1, TARGET)
