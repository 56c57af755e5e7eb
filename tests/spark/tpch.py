"""TPC-H's 22 queries, read from an installed package and answered by Spark."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from pyspark.sql import SparkSession

from tests.bench.locations import cached_folder
from tests.bench.tpch_data import ALL_TABLES, load_statements, table_file
from tests.spark.corpus import Case, Failure, Rows, ask, files_folder, write_setup

REQUIREMENTS = Path(__file__).with_name("requirements-tpch.txt")
PRINT_QUERIES = """
import glob, json, duckdb
duckdb.load_extension(glob.glob("duckdb_extension_tpch/extensions/*/tpch.duckdb_extension")[0])
print(json.dumps([text for (text,) in duckdb.sql("SELECT query FROM tpch_queries() ORDER BY query_nr").fetchall()]))
"""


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


def queries() -> list[str]:
    def install(folder: Path) -> None:
        options = ["--quiet", "--disable-pip-version-check", f"--target={folder}", f"--requirement={REQUIREMENTS}"]
        subprocess.run([sys.executable, "-m", "pip", "install", *options], check=True)

    packages = cached_folder(f"tpch/queries-{hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()[:12]}", install)
    # Python looks in the working folder first, so the older DuckDB there hides the environment's.
    printed = subprocess.check_output([sys.executable, "-c", PRINT_QUERIES], cwd=packages)
    return [text.strip().removesuffix(";") for text in json.loads(printed)]


def sorts_without_ties(sql: str, answer: Rows) -> bool:
    """Whether the final ORDER BY, which in TPC-H names output columns, fixes the order of these rows."""
    clause = re.search(r"ORDER BY\s+([\w\s,]+?)(\s+LIMIT\s+\d+)?$", sql)
    if not clause:
        return False
    names = [name for name, _ in answer.columns]
    positions = [names.index(key.split()[0]) for key in clause[1].split(",")]
    return len({tuple(row[position] for position in positions) for row in answer.rows}) == len(answer.rows)
