"""The pipeline's full refresh beside a warm local Spark 3.5, and with `--spark` on a warm local Spark 4."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pyspark
from pyspark.sql import SparkSession

from tests.bench import pipeline, summary
from tests.bench.equality import require_same_digest
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.native import refresh_mlv
from tests.bench.report import megabytes, print_table, ratio
from tests.bench.timing import Sample, counting_bytes_written, in_turn, timed
from tests.interop.spark_server import spark_server
from tests.spark.session import local_spark

MIN_SPEED_UP = 15
# Beyond it, `--spark` would more than double a long run, and has no target.
MAX_SCALE_THROUGH_SPARK = 1
MASTER = "local[2]"
MLV, PEER, THROUGH_SPARK = "mlv", f"Spark {pyspark.__version__}, writing Parquet", "mlv --spark, on Spark 4"


def run(scale: float) -> None:
    with scratch_folder() as scratch:
        lake, peer_folder = Lake(scratch / "mlv"), scratch / "peer"
        pipeline.build_in_lake(lake, scale)
        with ExitStack() as running:
            spark = running.enter_context(local_spark({"spark.master": MASTER, "spark.sql.shuffle.partitions": "2"}))
            lakes = [lake]
            systems: dict[str, Callable[[], Sample]] = {
                MLV: lambda: counting_bytes_written(lake.root, lambda: refresh_mlv(lake)),
                PEER: lambda: counting_bytes_written(
                    peer_folder, lambda: timed(refresh_peer, spark, lake, peer_folder)
                ),
            }
            if scale <= MAX_SCALE_THROUGH_SPARK:
                lakes.append(copy := Lake(scratch / "through-spark"))
                shutil.copytree(lake.root, copy.root)
                server = running.enter_context(spark_server(scratch, MASTER))
                systems[THROUGH_SPARK] = lambda: counting_bytes_written(
                    copy.root, lambda: refresh_mlv(copy, "--spark", server.address)
                )
            samples = in_turn(systems)
        require_same_views(peer_folder, *lakes)
    report(scale, samples)


def refresh_peer(spark: SparkSession, sources: Lake, folder: Path) -> None:
    """Reads the very files that mlv reads. Children read their parent's files."""

    def define(name: str, *paths: str) -> None:
        spark.read.parquet(*paths).createOrReplaceTempView(name.replace(".", "_"))

    for table in (f"bronze.{name}" for name in pipeline.SOURCES):
        define(table, *sources.delta_table(table).file_uris())
    for view in pipeline.views():
        # A temporary view cannot be in a schema.
        query = view.query.replace("bronze.", "bronze_").replace("silver.", "silver_")
        spark.sql(query).write.mode("overwrite").parquet(str(folder / view.name))
        if view.name.startswith("silver."):
            define(view.name, str(folder / view.name))


def require_same_views(peer_folder: Path, *lakes: Lake) -> None:
    with duckdb.connect() as connection:
        connection.execute(";".join(pipeline.CREATE_SCHEMAS))
        for view in pipeline.views():
            pipeline.define_over_files(connection, view.name, map(str, (peer_folder / view.name).glob("*.parquet")))
            for lake in lakes:
                require_same_digest(connection, lake.delta_table(view.name), view.name)


def report(scale: float, samples: Mapping[str, Sample]) -> None:
    ours = samples[MLV].seconds
    print_table(
        f"Full refresh at scale {scale:g}, with each Spark warm and {MASTER}; all give the same rows",
        ["System", "Seconds", "/ mlv", "MB written"],
        [
            [name, f"{sample.seconds:.2f}", ratio(sample.seconds, ours), megabytes(sample.bytes_written)]
            for name, sample in samples.items()
        ],
    )
    summary.record(pipeline.work(scale), "Warm local Spark", ours, samples[PEER].seconds, MIN_SPEED_UP)
