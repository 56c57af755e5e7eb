"""The pipeline in Chromium: mlv.js after each change, beside a rebuild by DuckDB-Wasm."""

from collections.abc import Mapping
from typing import Any

import duckdb

from tests.bench import browser, pipeline
from tests.bench.changes import Workload
from tests.bench.equality import DifferentRowsError
from tests.bench.incremental_report import report
from tests.bench.locations import SITE, require_built
from tests.bench.refreshes import REFRESH, Refresh
from tests.bench.timing import Sample, summary

STORAGES = {browser.IN_MEMORY: "memory", browser.IN_INDEXED_DB: "browser"}
DROP_ALL = [f"DROP SCHEMA IF EXISTS {schema} CASCADE" for schema in ("gold", "silver", "bronze")]


def run(scale: float, rounds: int) -> None:
    require_built(SITE / "mlv.js")
    workload = Workload.whole(scale)
    with duckdb.connect() as connection:
        workload.answer_in_duckdb(connection)
        columns, expected = browser.answers_in(connection)
    systems = {name: mlv_plan(workload, columns, storage) for name, storage in STORAGES.items()}
    systems[browser.PEER] = browser.duckdb_plan(scale, columns)
    systems[browser.PEER]["setup"] += [statement for edit in workload.edits().values() for statement in edit]
    results = browser.run_in_chromium(systems, rounds)
    for name, result in results.items():
        if result["fingerprints"] != expected:
            raise DifferentRowsError(f"{name} has {result['fingerprints']}, where native DuckDB has {expected}")
    peer = summary([Sample(reading["seconds"]) for reading in results[browser.PEER]["refreshes"]])
    for name in STORAGES:
        readings = [(Sample(it["seconds"], it["memoryBytes"]), it["rows"]) for it in results[name]["refreshes"]]
        steps = len(systems[name]["steps"])
        full, *changes = (Refresh.median(readings[step::steps]) for step in range(steps))
        title = f"Refresh in Chromium at scale {scale:g} ({name}); after the last change the rows equal DuckDB's"
        report(title, dict(zip(workload.changes(), changes, strict=True)), full, browser.PEER, peer.seconds)


def mlv_plan(workload: Workload, columns: Mapping[str, list[str]], storage: str) -> dict[str, Any]:
    """A tab cannot copy its lake cheaply, so each round builds it again and goes through all the changes."""
    build = [*DROP_ALL, *workload.load(pipeline.SOURCES), pipeline.SCRIPT.read_text(encoding="utf-8")]
    steps = [
        {"untimed": build, "timed": [f"{REFRESH} FULL"]},
        *({"untimed": statements, "timed": [REFRESH]} for statements in workload.changes().values()),
    ]
    return {**browser.mlv_plan(workload.scale, columns, storage), "setup": [], "steps": steps}
