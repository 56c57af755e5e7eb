"""Common functions and casts over stored rows: a whole mlv process beside warm Spark and warm DuckDB."""

from collections.abc import Mapping

import duckdb
from pyspark.sql import SparkSession

from tests.bench.equality import DifferentRowsError
from tests.bench.function_cases import CASES, ROW_COUNT, ROWS_QUERY, TABLE, FunctionCase
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import run_metered
from tests.bench.pipeline import define_over_files
from tests.bench.report import print_table, print_target, ratio
from tests.bench.timing import Sample, in_turn, timed
from tests.bench.tpch_data import load_statements
from tests.spark.session import local_spark

SYSTEMS = ("mlv", "Spark", "DuckDB")
SPARK_SETTINGS = {"spark.master": "local[2]", "spark.sql.shuffle.partitions": "2"}


def run() -> None:
    with scratch_folder() as scratch, duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        lake, source = Lake(scratch / "lake"), scratch / "rows.parquet"
        connection.sql(ROWS_QUERY).write_parquet(str(source))
        lake.put_file(TABLE, source)
        lake.sql(*load_statements(TABLE, TABLE))

        files = lake.delta_table(TABLE).file_uris()
        define_over_files(connection, TABLE, files)
        with local_spark(SPARK_SETTINGS) as spark:
            spark.read.parquet(*files).createOrReplaceTempView(TABLE)
            report({case.name: time_case(case, lake, spark, connection) for case in CASES})


def time_case(
    case: FunctionCase, lake: Lake, spark: SparkSession, connection: duckdb.DuckDBPyConnection
) -> dict[str, Sample]:
    query = case.spark_query()
    expected = spark.sql(query).collect()[0][0]

    def run_mlv() -> Sample:
        sample, rows = run_metered(lake, "sql", query)
        if rows != [{"answer": expected}]:
            raise DifferentRowsError(f"{query} gives {rows}, where Spark gives {expected}")
        return sample

    return in_turn(
        {
            "mlv": run_mlv,
            "Spark": lambda: timed(lambda: spark.sql(query).collect()),
            "DuckDB": lambda: timed(lambda: connection.execute(case.duckdb_query()).fetchall()),
        }
    )


def report(samples_by_case: Mapping[str, Mapping[str, Sample]]) -> None:
    rows, slower = [], []
    for name, samples in samples_by_case.items():
        mlv, spark, duck = seconds = [samples[system].seconds for system in SYSTEMS]
        rows.append([name, *(f"{value * 1000:.0f}" for value in seconds), ratio(mlv, spark), ratio(mlv, duck)])
        if mlv > spark:
            slower.append(name)
    print_table(
        f"Milliseconds over {ROW_COUNT:,} stored rows; mlv's include starting its process, and its answers are Spark's",
        ["Function or cast", *SYSTEMS, "mlv / Spark", "mlv / DuckDB"],
        rows,
    )
    print_target("none slower than Spark" + (f" ({', '.join(slower)})" if slower else ""), not slower)
