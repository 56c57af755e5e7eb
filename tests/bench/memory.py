"""The pipeline under `--memory`: what the whole process holds at its peak, while queries spill."""

import duckdb

from tests.bench import pipeline, summary
from tests.bench.equality import require_same_digest
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import run_metered
from tests.bench.native import refresh_mlv
from tests.bench.report import megabytes, print_table
from tests.bench.timing import Sample, timed_rounds
from tests.bench.tpch_data import table_file

TARGET_SCALE, MAX_PEAK_BYTES = 10, 2 * 10**9
# What mlv would choose on a machine of 2 GiB.
DEFAULT_MIB = 1024


def run(scale: float, mib: int) -> None:
    limit, rounds = ("--memory", str(mib)), timed_rounds(usually=1)
    with scratch_folder() as scratch:
        lake = Lake(scratch / "mlv")
        for name in pipeline.SOURCES:
            lake.put_file(name, table_file(name, scale))
        samples: dict[str, Sample] = {
            "Load the sources": run_metered(lake, "sql", ";".join(pipeline.LOAD_BRONZE), *limit)[0],
            "Create the views": run_metered(lake, "run", str(pipeline.SCRIPT), *limit)[0],
            "Refresh in full": max((refresh_mlv(lake, *limit) for _ in range(rounds)), key=lambda it: it.peak_bytes),
        }
        with duckdb.connect(scratch / "answers.duckdb") as connection:
            connection.execute("SET enable_progress_bar = false")
            pipeline.build_in_duckdb(connection, scale)
            for view in pipeline.views():
                require_same_digest(connection, lake.delta_table(view.name), view.name)
    print_table(
        f"The pipeline at scale {scale:g} with --memory {mib}, the largest refresh of {rounds}; the rows are DuckDB's",
        ["Step", "Seconds", "Peak resident MB"],
        [[name, f"{sample.seconds:.1f}", megabytes(sample.peak_bytes, 0)] for name, sample in samples.items()],
    )
    if scale < TARGET_SCALE:
        print(f"The target is for scale {TARGET_SCALE}: within {megabytes(MAX_PEAK_BYTES, 0)} MB.", flush=True)
        return
    peak = max(sample.peak_bytes for sample in samples.values())
    work = f"Peak memory of the pipeline, scale {scale:g}"
    summary.record(work, "A fixed limit", peak / 1e9, MAX_PEAK_BYTES / 1e9, 1, "within the limit", unit="GB")
