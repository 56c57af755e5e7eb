"""TPC-H's 22 queries as views, rebuilt one by one and all at once, beside DuckDB with deltalake."""

import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial

import duckdb
from deltalake import write_deltalake

from tests.bench import summary
from tests.bench.duckdb_peer import BATCH_ROWS, PEER
from tests.bench.equality import DifferentRowsError
from tests.bench.lake import Lake, MlvError
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import run_metered
from tests.bench.pipeline import define_over_files
from tests.bench.refreshes import FULL
from tests.bench.report import megabytes, print_table, ratio
from tests.bench.timing import Sample, in_turn, timed
from tests.bench.tpch_data import ALL_TABLES, load_statements, table_file
from tests.bench.tpch_queries import as_view, queries

MAX_TIME_RATIO = 1.5
ALL = "all"
# Spark's averages and quotients are decimals of six places or more, where DuckDB's are doubles.
TOLERANCE = 1e-6


def run(scale: float) -> None:
    views = {f"q{at:02}": as_view(query) for at, query in enumerate(queries(), 1)}
    with scratch_folder() as scratch:
        lake, peer_lake = Lake(scratch / "mlv"), Lake(scratch / "peer")
        for table in ALL_TABLES:
            lake.put_file(table, table_file(table, scale))
            lake.sql(*load_statements(table, table))
        lake.sql(*(f"CREATE MATERIALIZED LAKE VIEW {name} AS {query}" for name, query in views.items()))

        systems: dict[str, Callable[[], Sample]] = {ALL: partial(refresh_mlv, lake, *views)}
        for name, query in views.items():
            systems[name] = partial(refresh_mlv, lake, name)
            systems[f"peer {name}"] = partial(timed, refresh_peer, lake, peer_lake, name, query)
        samples = in_turn(systems)
        for name in views:
            require_close_rows(name, lake, peer_lake)
    report(scale, {name: (samples[name], samples[f"peer {name}"].seconds) for name in views}, samples[ALL])


def refresh_mlv(lake: Lake, *views: str) -> Sample:
    sample, rows = run_metered(lake, "refresh", "--full", *views)
    if [(row["status"], row["policy"]) for row in rows] != [("Completed", FULL)] * len(views):
        raise MlvError(f"not every view was recomputed: {rows}")
    return sample


def refresh_peer(sources: Lake, target: Lake, name: str, query: str) -> None:
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for table in set(ALL_TABLES).intersection(re.findall(r"\w+", query)):
            define_over_files(connection, table, sources.delta_table(table).file_uris())
        batches = connection.sql(query).to_arrow_reader(BATCH_ROWS)
        write_deltalake(target.table_folder(name), batches, mode="overwrite")


def require_close_rows(name: str, *lakes: Lake) -> None:
    """In every query, the columns that tell rows apart come before any that may be rounded."""
    tables = (lake.delta_table(name).to_pyarrow_table().to_pylist() for lake in lakes)
    ours, theirs = (sorted(tuple(row.values()) for row in table) for table in tables)
    if len(ours) != len(theirs):
        raise DifferentRowsError(f"{name} has {len(ours)} rows, where the peer has {len(theirs)}")
    for found, expected in zip(ours, theirs, strict=True):
        if not all(is_close(*cells) for cells in zip(found, expected, strict=True)):
            raise DifferentRowsError(f"{name} has {found}, where the peer has {expected}")


def is_close(found: object, expected: object) -> bool:
    if isinstance(found, Decimal | float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-12, abs_tol=TOLERANCE)
    return found == expected


def report(scale: float, each: Mapping[str, tuple[Sample, float]], together: Sample) -> None:
    peer_total = sum(peer for _, peer in each.values())
    samples = [sample for sample, _ in each.values()]
    summed = Sample(sum(sample.seconds for sample in samples), max(sample.peak_bytes for sample in samples))
    readings = {**each, "Their sum": (summed, peer_total), "All in one refresh": (together, peer_total)}
    print_table(
        f"TPC-H as views at scale {scale:g}, with no ORDER BY or LIMIT; a whole mlv process beside a warm peer, "
        "and the rows are the same",
        ["View", "mlv ms", "Peer ms", "mlv / peer", "mlv's peak MB"],
        [
            [
                *(name, f"{ours.seconds * 1000:.0f}", f"{peer * 1000:.0f}"),
                *(ratio(ours.seconds, peer), megabytes(ours.peak_bytes)),
            ]
            for name, (ours, peer) in readings.items()
        ],
    )
    ours, peer = max(each.values(), key=lambda reading: reading[0].seconds / reading[1])
    work = f"TPC-H's 22 queries as views, scale {scale:g}"
    summary.record(f"{work}, in total", PEER, together.seconds, peer_total, 1)
    target = f"none over {MAX_TIME_RATIO}x slower"
    summary.record(f"{work}, the worst", PEER, ours.seconds, peer, 1 / MAX_TIME_RATIO, target)
