"""Opening, appending and merging: a whole mlv process beside warm deltalake. Then what a query moves over HTTP."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from tests.bench import dated_orders
from tests.bench.equality import DifferentRowsError, require_same_rows
from tests.bench.http_host import serving
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.long_logs import write_log
from tests.bench.metered_mlv import run_metered
from tests.bench.pipeline import define_over_files
from tests.bench.report import megabytes, print_table, print_target
from tests.bench.timing import Sample, in_turn, timed
from tests.bench.tpch_data import sorted_rows

MIN_SPEED_UP = 2
PEER = f"deltalake {deltalake.__version__}"
# Below this scale the logs and the script shrink too, for a quick trial.
FULL_SCALE = 0.5
COMMITS, FILES, APPENDS, ROWS_IN_AN_APPEND, MERGED_FILES = 10_000, 100_000, 100, 10, 20
MERGE = (
    "MERGE INTO t USING parquet.`{}` s ON t.o_orderkey = s.o_orderkey "
    "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
)
MERGED_ROWS = {"scattered": "hash(o_orderkey)", "recent": "o_orderkey DESC"}

Samples = Mapping[str, Sample]


def run(scale: float) -> None:
    commits, files, appends = (max(round(n * min(scale / FULL_SCALE, 1)), 10) for n in (COMMITS, FILES, APPENDS))
    report(
        {
            # Five commits follow the checkpoint, as they do on average with one every ten.
            f"Open {commits:,} commits, with a checkpoint": time_open(commits, 1, commits - 5),
            f"Open {commits:,} commits, with none": time_open(commits, 1, None),
            f"Open {files:,} files, with a checkpoint": time_open(10, files // 10, 10),
            f"Append {ROWS_IN_AN_APPEND} rows, each of {appends} in a script": time_appends(appends),
            **{f"MERGE 1% of orders, {rows}": time_merge(scale, order) for rows, order in MERGED_ROWS.items()},
        }
    )
    report_http(scale)


def time_open(commits: int, files_in_each: int, checkpoint_at: int | None) -> Samples:
    """Until the live files are known, since deltalake's constructor alone does not read them."""
    with scratch_folder() as scratch:
        lake = Lake(scratch)
        write_log(lake.table_folder("t"), commits, files_in_each, checkpoint_at)

        def require_every_file(system: str, count: int) -> None:
            if count != commits * files_in_each:
                raise DifferentRowsError(f"{system} finds {count} files of {commits * files_in_each}")

        def open_mlv() -> Sample:
            sample, [detail] = run_metered(lake, "sql", "DESCRIBE DETAIL t")
            require_every_file("mlv", detail["numFiles"])
            return sample

        def open_peer() -> None:
            require_every_file(PEER, len(lake.delta_table("t").file_uris()))

        return in_turn({"mlv": open_mlv, PEER: lambda: timed(open_peer)})


def time_appends(count: int) -> Samples:
    """deltalake keeps its table open, and is handed Arrow. mlv parses SQL."""
    schema = pa.schema({"id": pa.int64(), "item": pa.string()})
    ids = [range(number * ROWS_IN_AN_APPEND, (number + 1) * ROWS_IN_AN_APPEND) for number in range(count)]
    batches = [pa.table([list(batch), [f"item {id_}" for id_ in batch]], schema=schema) for batch in ids]
    values = (", ".join(f"({id_}, 'item {id_}')" for id_ in batch) for batch in ids)
    script = ";".join(f"INSERT INTO t VALUES {rows}" for rows in values)

    def append_peer(table: DeltaTable) -> None:
        for batch in batches:
            write_deltalake(table, batch, mode="append")

    with scratch_folder() as scratch:
        original, lake, peer_lake = scratch / "original", Lake(scratch / "mlv"), Lake(scratch / "peer")
        DeltaTable.create(original, schema)
        samples = in_turn(
            {
                "mlv": lambda: run_metered(reset(lake, original), "sql", script)[0],
                PEER: lambda: timed(append_peer, reset(peer_lake, original).delta_table("t")),
            }
        )
        require_same_table(lake, peer_lake)
    return {system: Sample(sample.seconds / count) for system, sample in samples.items()}


def time_merge(scale: float, order: str) -> Samples:
    """Both rewrite files, of a table that deltalake wrote in key order. A tenth of the changes are new rows."""
    orders = sorted_rows("orders", scale, "o_orderkey")
    with scratch_folder() as scratch:
        original, lake, peer_lake = scratch / "original", Lake(scratch / "mlv"), Lake(scratch / "peer")
        changes, rows_in_a_file = scratch / "changes.parquet", -(-len(orders) // MERGED_FILES)
        for offset in range(0, len(orders), rows_in_a_file):
            write_deltalake(original, orders.slice(offset, rows_in_a_file), mode="append")
        new_key = f"if(row_number() OVER () % 10 = 0, o_orderkey + {orders['o_orderkey'][-1]}, o_orderkey)"
        chosen = duckdb.from_arrow(orders).order(order).limit(len(orders) // 100)
        chosen.select(f"* REPLACE ({new_key} AS o_orderkey, 'changed' AS o_comment)").write_parquet(str(changes))

        def merge_peer(target: Lake) -> None:
            merger = target.delta_table("t").merge(pq.read_table(changes), "t.o_orderkey = s.o_orderkey", "s", "t")
            merger.when_matched_update_all().when_not_matched_insert_all().execute()

        samples = in_turn(
            {
                "mlv": lambda: run_metered(reset(lake, original), "sql", MERGE.format(changes))[0],
                PEER: lambda: timed(merge_peer, reset(peer_lake, original)),
            }
        )
        require_same_table(lake, peer_lake)
    return samples


def reset(lake: Lake, original: Path) -> Lake:
    """Links, so that no round has a copy's pages to flush."""
    shutil.rmtree(lake.root, ignore_errors=True)
    shutil.copytree(original, lake.table_folder("t"), copy_function=os.link)
    return lake


def require_same_table(lake: Lake, peer_lake: Lake) -> None:
    with duckdb.connect() as connection:
        define_over_files(connection, "t", peer_lake.delta_table("t").file_uris())
        require_same_rows(connection, lake.delta_table("t"), "t")


def report(samples_by_case: Mapping[str, Samples]) -> None:
    seconds = {case: (samples["mlv"].seconds, samples[PEER].seconds) for case, samples in samples_by_case.items()}
    print_table(
        "Milliseconds, with equal results; mlv's include starting its process and flushing to disk",
        ["Work", "mlv", f"{PEER}, warm", "Speed-up"],
        [
            [case, f"{mlv * 1e3:.1f}", f"{peer * 1e3:.1f}", f"{peer / mlv:.2f}x"]
            for case, (mlv, peer) in seconds.items()
        ],
    )
    for case, (mlv, peer) in seconds.items():
        print_target(f"{MIN_SPEED_UP}x faster: {case}", mlv * MIN_SPEED_UP <= peer)


def report_http(scale: float) -> None:
    with scratch_folder() as scratch, serving(scratch) as host:
        readings = {writer: dated_orders.measure(host, writer, scale) for writer in dated_orders.WRITERS}
    rows = [
        [
            writer,
            megabytes(reading.table_bytes),
            megabytes(reading.traffic.bytes, 2),
            f"{reading.share:.1%}",
            str(reading.traffic.requests),
        ]
        for writer, reading in readings.items()
    ]
    print_table(
        f"mlv reads one column of one day over HTTP, from orders in date order at scale {scale:g}",
        ["Table written by", "Table MB", "MB moved", "Share", "Requests"],
        rows,
    )
    for writer, reading in readings.items():
        print_target(f"under {dated_orders.MAX_SHARE:.0%} of {writer}'s table", reading.share < dated_orders.MAX_SHARE)
