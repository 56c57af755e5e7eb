"""The pipeline on disk: `mlv refresh --full` beside DuckDB with deltalake."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import deltalake
import duckdb

from tests.bench import duckdb_peer, pipeline, summary
from tests.bench.equality import require_same_digest
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import run_metered
from tests.bench.report import megabytes, print_table, print_target, ratio
from tests.bench.timing import Sample, counting_bytes_written, in_turn

MIN_SPEED_UP = 2
MAX_BYTES_RATIO = 1.25
PEER = f"DuckDB {duckdb.__version__} + deltalake {deltalake.__version__}"


def run(scale: float) -> None:
    with scratch_folder() as scratch:
        lake, peer_lake = Lake(scratch / "mlv"), Lake(scratch / "peer")
        pipeline.build_in_lake(lake, scale)
        # One process serves every round, so the peer is warm and its memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer_process:

            def refresh_peer() -> Sample:
                return peer_process.submit(duckdb_peer.refresh, lake, peer_lake).result()

            samples = in_turn(
                {
                    "mlv": lambda: counting_bytes_written(lake.root, lambda: refresh_mlv(lake)),
                    PEER: lambda: counting_bytes_written(peer_lake.root, refresh_peer),
                }
            )
        require_same_views(lake, peer_lake)
    report(scale, samples["mlv"], samples[PEER])


def refresh_mlv(lake: Lake, *options: str) -> Sample:
    sample, rows = run_metered(lake, "refresh", "--full", *options)
    pipeline.require_full_refresh(rows)
    return sample


def require_same_views(lake: Lake, peer_lake: Lake) -> None:
    with duckdb.connect() as connection:
        connection.execute(";".join(pipeline.CREATE_SCHEMAS))
        for view in pipeline.views():
            pipeline.define_over_files(connection, view.name, peer_lake.delta_table(view.name).file_uris())
            require_same_digest(connection, lake.delta_table(view.name), view.name)


def report(scale: float, mlv: Sample, peer: Sample) -> None:
    rows = [
        [name, f"{sample.seconds:.2f}", megabytes(sample.peak_bytes), megabytes(sample.bytes_written)]
        for name, sample in (("mlv, whole process", mlv), (f"{PEER}, warm", peer))
    ]
    ratios = [
        ratio(mlv.seconds, peer.seconds),
        ratio(mlv.peak_bytes, peer.peak_bytes),
        ratio(mlv.bytes_written, peer.bytes_written),
    ]
    print_table(
        f"Native full refresh at scale {scale:g}; every view's rows equal the peer's",
        ["System", "Seconds", "Peak MB", "MB written"],
        [*rows, ["mlv / peer", *ratios]],
    )
    summary.record(pipeline.work(scale), duckdb_peer.PEER, mlv.seconds, peer.seconds, MIN_SPEED_UP)
    print_target(f"bytes written within {MAX_BYTES_RATIO}x", mlv.bytes_written <= MAX_BYTES_RATIO * peer.bytes_written)
