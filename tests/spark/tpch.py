"""TPC-H's 22 queries, answered by Spark."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from pyspark.sql import SparkSession

from tests.bench.tpch_data import ALL_TABLES, load_statements, table_file
from tests.bench.tpch_queries import queries
from tests.spark.corpus import Case, Failure, Rows, ask, files_folder, write_setup


def record_tpch(spark: SparkSession, out: Path, scale: float) -> Iterator[Case]:
    for table in ALL_TABLES:
        folder = files_folder(out) / table
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(table_file(table, scale), folder)
        spark.read.parquet(str(folder)).createOrReplaceTempView(table)
    write_setup(out, [statement for table in ALL_TABLES for statement in load_statements(table, table)])

    for number, sql in enumerate(queries(), start=1):
        answer = ask(spark, sql)
        if isinstance(answer, Failure):
            raise RuntimeError(f"Spark rejects TPC-H query {number}: {answer.error_class}")
        yield Case(f"tpch-{number:02}", "tpch", sql, answer, ordered=sorts_without_ties(sql, answer))


def sorts_without_ties(sql: str, answer: Rows) -> bool:
    """Whether the final ORDER BY, which in TPC-H names output columns, fixes the order of these rows."""
    clause = re.search(r"ORDER BY\s+([\w\s,]+?)(\s+LIMIT\s+\d+)?$", sql)
    if not clause:
        return False
    names = [name for name, _ in answer.columns]
    positions = [names.index(key.split()[0]) for key in clause[1].split(",")]
    return len({tuple(row[position] for position in positions) for row in answer.rows}) == len(answer.rows)
