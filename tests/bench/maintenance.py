"""A health check beside one read of the log, and OPTIMIZE beside deltalake's compaction."""

import multiprocessing
import resource
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import forkserver
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, Field, Schema, convert_to_deltalake
from deltalake.schema import PrimitiveType

from tests.bench.delta import FILES, FULL_SCALE, MIN_SPEED_UP, PEER, Samples, reset
from tests.bench.equality import DifferentRowsError, require_same_rows
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.long_logs import write_log
from tests.bench.metered_mlv import run_metered
from tests.bench.process_meter import peak_bytes
from tests.bench.report import megabytes, print_table, print_target, ratio
from tests.bench.timing import Sample, in_turn, timed
from tests.bench.tpch_data import sorted_rows

MAX_HEALTH_RATIO = 1.25
TINY_FILES, ROWS_IN_A_TINY_FILE, MEDIUM_FILES, FILES_IN_A_PARTITION = 2688, 10, 24, 12
HEALTH, DETAIL = "sp_get_table_health_metrics", "DESCRIBE DETAIL"

# By folder, the rows and how many files hold them.
Layout = Mapping[str, tuple[pa.Table, int]]


def run(scale: float) -> None:
    # Now, while this process is small: the peer's processes start out with the fork server's peak memory.
    forkserver.ensure_running()
    files, tiny = (max(round(count * min(scale / FULL_SCALE, 1)), 20) for count in (FILES, TINY_FILES))
    report_health(files // 10 * 10)
    orders, items = sorted_rows("orders", scale, "o_orderkey"), sorted_rows("lineitem", scale, "l_orderkey")
    months = pc.strftime(orders["o_orderdate"], "%Y%m")
    by_month = {
        f"month={month}": (orders.filter(pc.equal(months, month)), FILES_IN_A_PARTITION)
        for month in pc.unique(months).to_pylist()
    }
    layouts: dict[str, Layout] = {
        f"{tiny:,} files of {ROWS_IN_A_TINY_FILE} orders": {"": (orders[: tiny * ROWS_IN_A_TINY_FILE], tiny)},
        f"{MEDIUM_FILES} files of {len(items) // MEDIUM_FILES:,} line items": {"": (items, MEDIUM_FILES)},
        f"Orders in {len(by_month)} partitions of {FILES_IN_A_PARTITION} files": by_month,
    }
    report_compaction({case: time_compaction(layout) for case, layout in layouts.items()})


def report_health(files: int) -> None:
    with scratch_folder() as scratch:
        lake = Lake(scratch)
        write_log(lake.table_folder("t"), 10, files // 10, 10)

        def count_files(statement: str, column: str) -> Sample:
            sample, [row] = run_metered(lake, "sql", statement)
            if row[column] != files:
                raise DifferentRowsError(f"{statement} finds {row[column]} files of {files}")
            return sample

        samples = in_turn(
            {
                HEALTH: lambda: count_files(f"EXEC sys.{HEALTH} 't'", "FileCount"),
                DETAIL: lambda: count_files(f"{DETAIL} t", "numFiles"),
            }
        )
    health, detail = samples[HEALTH], samples[DETAIL]
    rows = [[name, f"{sample.seconds * 1e3:.1f}", megabytes(sample.peak_bytes)] for name, sample in samples.items()]
    print_table(
        f"A table of {files:,} files, in a whole mlv process",
        ["Statement", "Milliseconds", "Peak MB"],
        [
            *rows,
            ["Health / log read", ratio(health.seconds, detail.seconds), ratio(health.peak_bytes, detail.peak_bytes)],
        ],
    )
    print_target(
        f"health within {MAX_HEALTH_RATIO}x of a log read", health.seconds <= MAX_HEALTH_RATIO * detail.seconds
    )


def write_table(folder: Path, layout: Layout) -> None:
    """pyarrow writes the files and deltalake the log, so that neither compacts files of its own."""
    for name, (rows, files) in layout.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for at in range(files):
            pq.write_table(
                rows[len(rows) * at // files : len(rows) * (at + 1) // files], folder / name / f"{at}.parquet"
            )
    if "" in layout:
        convert_to_deltalake(folder)
    else:
        months = Schema([Field("month", PrimitiveType("long"))])
        convert_to_deltalake(folder, partition_by=months, partition_strategy="hive")


def time_compaction(layout: Layout) -> Samples:
    """Each side has its default target size and compression."""
    with scratch_folder() as scratch:
        original, lake, peer_lake = scratch / "original", Lake(scratch / "mlv"), Lake(scratch / "peer")
        write_table(original, layout)
        # One process serves every round, so the peer is warm and its memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as peer_process:
            samples = in_turn(
                {
                    "mlv": lambda: run_metered(reset(lake, original), "sql", "OPTIMIZE t")[0],
                    PEER: lambda: peer_process.submit(compact_peer, reset(peer_lake, original)).result(),
                }
            )
        sizes = {}
        with duckdb.connect() as connection:
            connection.register("original", DeltaTable(original).to_pyarrow_dataset())
            for system, compacted in (("mlv", lake.delta_table("t")), (PEER, peer_lake.delta_table("t"))):
                if compacted.version() == 0:
                    raise DifferentRowsError(f"{system} compacted nothing")
                require_same_rows(connection, compacted, "original")
                sizes[system] = sum(pa.table(compacted.get_add_actions())["size_bytes"].to_pylist())
    return {system: replace(sample, bytes_written=sizes[system]) for system, sample in samples.items()}


def compact_peer(lake: Lake) -> Sample:
    """The peak memory is the calling process's."""
    seconds = timed(lambda: lake.delta_table("t").optimize.compact()).seconds
    return Sample(seconds, peak_bytes(resource.getrusage(resource.RUSAGE_SELF)))


def report_compaction(samples_by_case: Mapping[str, Samples]) -> None:
    pairs = {case: (samples["mlv"], samples[PEER]) for case, samples in samples_by_case.items()}
    print_table(
        f"OPTIMIZE in a whole mlv process, then warm {PEER} with its Python; both keep the rows",
        ["Table", "Milliseconds", "Speed-up", "Peak MB", "Table MB after"],
        [
            [
                case,
                f"{mlv.seconds * 1e3:.0f} / {peer.seconds * 1e3:.0f}",
                ratio(peer.seconds, mlv.seconds),
                f"{megabytes(mlv.peak_bytes, 0)} / {megabytes(peer.peak_bytes, 0)}",
                f"{megabytes(mlv.bytes_written)} / {megabytes(peer.bytes_written)}",
            ]
            for case, (mlv, peer) in pairs.items()
        ],
    )
    for case, (mlv, peer) in pairs.items():
        print_target(f"{MIN_SPEED_UP}x faster: {case}", mlv.seconds * MIN_SPEED_UP <= peer.seconds)
