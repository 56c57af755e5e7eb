"""A throwaway local Spark, set up as the conformance corpus's was."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyspark
from pyspark.sql import SparkSession

JAVA_OPTIONS = "-Duser.timezone=UTC -Duser.language=en -Duser.country=US -Dfile.encoding=UTF-8"
SETTINGS = {
    "spark.master": "local[1]",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": JAVA_OPTIONS,
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    # Lets a table store 0001-01-01 in Parquet.
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
}


@contextmanager
def local_spark(overrides: Mapping[str, str] | None = None) -> Iterator[SparkSession]:
    if not pyspark.__version__.startswith("3.5."):
        raise SystemExit(f"needs pyspark 3.5, found {pyspark.__version__}")
    with tempfile.TemporaryDirectory() as warehouse:
        settings: dict[str, Any] = {**SETTINGS, "spark.sql.warehouse.dir": warehouse, **(overrides or {})}
        with SparkSession.builder.config(map=settings).getOrCreate() as spark:
            spark.sparkContext.setLogLevel("OFF")
            yield spark
