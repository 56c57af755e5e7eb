"""A full refresh of the click pipeline, beside DuckDB with deltalake: the speed on work that mlv is not tuned to."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import duckdb

from tests.bench import clicks, duckdb_peer, pipeline, summary
from tests.bench.equality import require_same_digest
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import run_metered
from tests.bench.report import megabytes, print_table
from tests.bench.timing import Sample, counting_bytes_written, in_turn

# As many as TPC-H has line items.
CLICKS_AT_SCALE_1 = 6_000_000
VIEWS = [pipeline.View(name, query) for name, query in clicks.VIEWS.items()]


def run(scale: float) -> None:
    rows = round(CLICKS_AT_SCALE_1 * scale)
    with scratch_folder() as scratch:
        lake, peer_lake = Lake(scratch / "mlv"), Lake(scratch / "peer")
        lake.sql(clicks.sources(rows), *clicks.DEFINITIONS.values())
        # One process serves every round, so the peer is warm.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer_process:

            def refresh_peer() -> Sample:
                return peer_process.submit(duckdb_peer.rebuild, lake, peer_lake, clicks.SOURCES, VIEWS).result()

            samples = in_turn(
                {
                    "mlv, whole process": lambda: counting_bytes_written(lake.root, lambda: refresh_mlv(lake)),
                    f"{duckdb_peer.PEER}, warm": lambda: counting_bytes_written(peer_lake.root, refresh_peer),
                }
            )
        with duckdb.connect() as connection:
            for name in clicks.VIEWS:
                pipeline.define_over_files(connection, name, peer_lake.delta_table(name).file_uris())
                require_same_digest(connection, lake.delta_table(name), name)
    print_table(
        f"Native full refresh of {len(VIEWS)} views over {rows:,} clicks; every view's rows equal the peer's",
        ["System", "Seconds", "MB written"],
        [[name, f"{sample.seconds:.2f}", megabytes(sample.bytes_written)] for name, sample in samples.items()],
    )
    mlv, peer = samples.values()
    summary.record(
        f"Full refresh of a second pipeline, {rows:,} clicks", duckdb_peer.PEER, mlv.seconds, peer.seconds, 1
    )


def refresh_mlv(lake: Lake) -> Sample:
    sample, rows = run_metered(lake, "refresh", "--full")
    pipeline.require_full_refresh(rows, (f"dbo.{name}" for name in clicks.VIEWS))
    return sample
