"""COPY INTO a typed table: on disk beside DuckDB with deltalake, and in Chromium beside DuckDB-Wasm."""

import json
import os
import resource
import shutil
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from deltalake import write_deltalake

from tests.bench.duckdb_peer import BATCH_ROWS
from tests.bench.equality import DifferentRowsError, duckdb_fingerprint, spark_fingerprint
from tests.bench.lake import Lake
from tests.bench.loads_data import COLUMNS, CREATE_TABLE, FORMATS, Files, one_file, small_files
from tests.bench.locations import CACHE, SITE, require_built, scratch_folder
from tests.bench.metered_mlv import run_metered
from tests.bench.native import PEER
from tests.bench.report import megabytes, print_table, print_target
from tests.bench.timing import WARM_UPS, Sample, in_turn, timed, timed_rounds

PARTS = ("native", "browser")
# Below this scale the large inputs shrink, for a quick trial.
FULL_SCALE = 0.5
SMALL_BYTES, LARGE_BYTES, BROWSER_BYTES, SMALL_FILES, LINKS = 10**6, 10**9, 200 * 10**6, 10_000, 5
MIN_SPEED_UP, MAX_PEAK_BYTES = 2, 10**9
# The warm-ups, and the rounds that count.
Rounds = tuple[int, int]


@dataclass(frozen=True)
class Reading:
    seconds: float
    peak_bytes: int
    peer_seconds: float | None = None
    busy_cores: float = 0


def many_rounds() -> Rounds:
    return WARM_UPS, timed_rounds()


def few_rounds() -> Rounds:
    return 0, timed_rounds(usually=3)


def run(scale: float, part: str | None) -> None:
    share = min(scale / FULL_SCALE, 1)
    if part in (None, "native"):
        run_native(share)
    if part in (None, "browser"):
        run_browser(share)


def run_native(share: float) -> None:
    sizes = ((SMALL_BYTES, many_rounds()), (round(LARGE_BYTES * share), few_rounds()))
    cases = [(one_file(file_format, size), rounds) for size, rounds in sizes for file_format in FORMATS]
    many = small_files(max(round(SMALL_FILES * share), 10))
    readings = {label(files): time_on_disk(files, rounds) for files, rounds in [*cases, (many, few_rounds())]}
    report("Loads on disk: a whole mlv process beside a warm peer", PEER, readings, MIN_SPEED_UP)
    large_csv = cases[len(FORMATS)][0]
    print(f"{label(large_csv)} keeps {readings[label(large_csv)].busy_cores:.1f} of {os.cpu_count()} cores busy.")
    report_rerun(many)
    report_memory(large_csv)


def label(files: Files) -> str:
    count = len(files.paths)
    return f"{files.file_format.upper()}, {megabytes(files.size)} MB" + (f" in {count:,} files" if count > 1 else "")


def load(lake: Lake, files: Files) -> Reading:
    shutil.rmtree(lake.root, ignore_errors=True)
    lake.sql(CREATE_TABLE)
    before = children_cpu_seconds()
    sample, [counts] = run_metered(lake, "sql", files.copy_into(files.folder))
    require_equal("mlv's count", counts["num_inserted_rows"], files.rows)
    return Reading(sample.seconds, sample.peak_bytes, busy_cores=(children_cpu_seconds() - before) / sample.seconds)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_on_disk(files: Files, rounds: Rounds) -> Reading:
    with scratch_folder() as scratch, duckdb.connect() as connection:
        lake, peer_lake = Lake(scratch / "mlv"), Lake(scratch / "peer")
        # DuckDB would otherwise keep a Parquet file in its memory from one round to the next.
        connection.execute("SET enable_external_file_cache = false")

        def load_peer() -> None:
            batches = connection.sql(files.duckdb_query(files.folder / "*")).to_arrow_reader(BATCH_ROWS)
            write_deltalake(peer_lake.table_folder("t"), batches)

        ours, theirs = [], []
        for _ in range(sum(rounds)):
            ours.append(load(lake, files))
            shutil.rmtree(peer_lake.root, ignore_errors=True)
            theirs.append(timed(load_peer).seconds)
        require_equal(label(files), checksum(table_query(lake)), checksum(table_query(peer_lake)))
    middle = sorted(ours[rounds[0] :], key=lambda reading: reading.seconds)[rounds[1] // 2]
    peak = max(reading.peak_bytes for reading in ours)
    return Reading(middle.seconds, peak, statistics.median(theirs[rounds[0] :]), middle.busy_cores)


def table_query(lake: Lake) -> str:
    return f"SELECT * FROM read_parquet({lake.delta_table('t').file_uris()})"


def checksum(query: str) -> list[int]:
    """The row count and the sum of the rows' hashes. Cheaper than a fingerprint, but only DuckDB has it."""
    with duckdb.connect() as connection:
        return list(connection.sql(f"SELECT count(*), sum(hash({', '.join(COLUMNS)})) FROM ({query})").fetchall()[0])


def require_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise DifferentRowsError(f"{what}: {found}, where {expected} is right")


def report_rerun(files: Files) -> None:
    with scratch_folder() as scratch:
        lake = Lake(scratch / "mlv")
        load(lake, files)

        def rerun() -> Sample:
            sample, [counts] = run_metered(lake, "sql", files.copy_into(files.folder))
            require_equal("Rows of a rerun", counts["num_inserted_rows"], 0)
            return sample

        samples = in_turn(
            {
                "mlv, the same COPY INTO again": rerun,
                "mlv, SELECT 1": lambda: run_metered(lake, "sql", "SELECT 1")[0],
                "Python, a listing with sizes": lambda: timed(lambda: [e.stat() for e in os.scandir(files.folder)]),
            }
        )
    rows = [[name, f"{sample.seconds * 1e3:.1f}"] for name, sample in samples.items()]
    print_table(f"Nothing new in {len(files.paths):,} files", ["Work", "Milliseconds"], rows)


def report_memory(one: Files) -> None:
    with scratch_folder() as scratch:
        lake, files = Lake(scratch / "mlv"), Files(scratch / "links", one.file_format, one.rows * LINKS)
        files.folder.mkdir()
        for number in range(LINKS):
            (files.folder / f"{number}.csv").hardlink_to(one.paths[0])
        reading, name = load(lake, files), label(files)
        expected = [total * LINKS for total in checksum(one.duckdb_query(one.paths[0]))]
        require_equal(name, checksum(table_query(lake)), expected)
    print(f"{name}, once: {reading.seconds:.1f} s, with a peak of {megabytes(reading.peak_bytes)} MB.")
    print_target(f"peak under {megabytes(MAX_PEAK_BYTES, 0)} MB", reading.peak_bytes < MAX_PEAK_BYTES)


def run_browser(share: float) -> None:
    require_built(SITE / "mlv.js")
    readings = {}
    for size, rounds in ((SMALL_BYTES, many_rounds()), (round(BROWSER_BYTES * share), few_rounds())):
        for files in (one_file(file_format, size) for file_format in FORMATS):
            readings[label(files)] = time_in_chromium(files, rounds)
    report("Loads in Chromium, into memory; the peak is of mlv's wasm memory", "DuckDB-Wasm", readings, 1)
    print("DuckDB-Wasm fills a memory table and writes no files. Its JSON and Parquet readers are separate downloads.")


def time_in_chromium(files: Files, rounds: Rounds) -> Reading:
    [file] = files.paths
    systems: dict[str, dict[str, Any]] = {
        "mlv": {
            "engine": "mlv",
            "storage": "memory",
            "files": {f"Files/{file.name}": f"/data/{file.relative_to(CACHE / 'loads').as_posix()}"},
            "setup": ["SELECT 1"],
            "refresh": ["DROP TABLE IF EXISTS t", CREATE_TABLE, files.copy_into(f"Files/{file.name}")],
            "fingerprints": {"t": spark_fingerprint("t", list(COLUMNS))},
        }
    }
    if files.file_format == "csv":
        systems["peer"] = {
            "engine": "duckdb",
            "files": [str(file)],
            "setup": ["SELECT 1"],
            "refresh": ["DROP TABLE IF EXISTS t", f"CREATE TABLE t AS {files.duckdb_query(file.name)}"],
            "fingerprints": {"t": duckdb_fingerprint("t", list(COLUMNS))},
        }
    with scratch_folder() as scratch:
        plan = {"data": str(CACHE / "loads"), "scratch": str(scratch), "rounds": sum(rounds), "systems": systems}
        driver = Path(__file__).with_name("browser.mjs")
        results = json.loads(subprocess.check_output(["node", driver], input=json.dumps(plan).encode()))
    with duckdb.connect() as connection:
        [(expected,)] = connection.sql(duckdb_fingerprint(f"({files.duckdb_query(file)})", list(COLUMNS))).fetchall()
    seconds = {}
    for name, result in results.items():
        require_equal(f"{name}, {label(files)}", result["fingerprints"]["t"], expected)
        seconds[name] = statistics.median(refresh["seconds"] for refresh in result["refreshes"][rounds[0] :])
    return Reading(seconds["mlv"], results["mlv"]["refreshes"][-1]["memoryBytes"], seconds.get("peer"))


def report(title: str, peer: str, readings: Mapping[str, Reading], min_speed_up: int) -> None:
    def cells(reading: Reading) -> Sequence[str]:
        ours, theirs = reading.seconds, reading.peer_seconds
        compared = [f"{theirs:.3f}", f"{theirs / ours:.2f}x"] if theirs else ["", ""]
        return [f"{ours:.3f}", *compared, megabytes(reading.peak_bytes)]

    print_table(
        f"{title}. Seconds, with equal rows. Large loads take the median of {few_rounds()[1]}, with no warm-up.",
        ["Files", "mlv", peer, "Speed-up", "mlv's peak MB"],
        [[case, *cells(reading)] for case, reading in readings.items()],
    )
    for case, reading in readings.items():
        if reading.peer_seconds:
            print_target(f"{min_speed_up}x as fast: {case}", reading.seconds * min_speed_up <= reading.peer_seconds)
