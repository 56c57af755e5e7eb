"""An exported Spark Declarative Pipelines project runs on real Spark 4. These tests need MLV_FULL=1."""

import os
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.bench import pipeline
from tests.bench.lake import TIMEOUT_SECONDS
from tests.interop import spark_server
from tests.interop.readers import query
from tests.interop.refreshing import table
from tests.interop.values import bag

pytestmark = pytest.mark.skipif(os.environ.get("MLV_FULL") != "1", reason="needs MLV_FULL=1")
RUN_STATEMENTS = """
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
for statement in filter(str.strip, sys.stdin.read().split(";")):
    spark.sql(statement)
"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        **spark_server.QUICK_START,
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.sql.pipelines.maxFlowRetryAttempts": "0",
    }
    with spark_server.spark_server(tmp_path_factory.mktemp("spark"), "local[2]", settings) as server:
        yield server


def spark_command(spark, folder, program, *arguments, text=""):
    return subprocess.run(
        [spark_server.ENVIRONMENT / "bin" / program, *arguments],
        input=text,
        cwd=folder,
        env=spark_server.variables(spark.folder),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def run_exported(lake, spark, *sources):
    """Gives Spark a copy of each source, and then does as the export says."""
    project = lake.root.with_name("project")
    lake.run("export", "--to", "pipeline", "--out", str(project))
    statements = [(project / "schemas.sql").read_text()]
    for source in sources:
        file = lake.root.with_name(f"{source}.parquet")
        pq.write_table(query(lake.delta_table(source)), file)
        statements.append(f"CREATE SCHEMA IF NOT EXISTS {source.partition('.')[0]}")
        statements.append(f"CREATE TABLE {source} USING parquet LOCATION '{file}'")
    prepared = spark_command(spark, project, "python", "-c", RUN_STATEMENTS, spark.address, text=";".join(statements))
    assert prepared.returncode == 0, prepared.stdout
    return spark_command(spark, project, "spark-pipelines", "run", "--remote", spark.address)


def assert_same_rows(lake, spark, name):
    schema, _, short_name = name.partition(".")
    expected = query(lake.delta_table(name))
    found = pq.read_table(spark.folder / f"spark-warehouse/{schema}.db/{short_name}")
    assert sorted(found.column_names) == sorted(expected.column_names)
    assert len(expected) > 0
    assert bag(found.select(expected.column_names)) == bag(expected), name


def test_the_medallion_gives_the_same_rows(lake, spark):
    pipeline.build_in_lake(lake, 0.01)
    finished = run_exported(lake, spark, *(f"bronze.{name}" for name in pipeline.SOURCES))
    assert finished.returncode == 0, finished.stdout
    for view in pipeline.views():
        assert_same_rows(lake, spark, view.name)


def test_clauses_settings_and_plain_views_carry_over(lake, spark):
    lake.sql(
        "CREATE SCHEMA shop",
        table(
            "dbo.sales",
            "(1, 'a b', TIMESTAMP '2026-07-01 23:30:00Z'), (2, 'c', NULL), (NULL, 'c', NULL)",
            "id INT, region STRING, seen TIMESTAMP",
        ),
        "CREATE VIEW plain (key, region) COMMENT 'Renamed' AS SELECT id, region FROM sales",
        "CREATE MATERIALIZED LAKE VIEW shop.kept (CONSTRAINT known CHECK (key < 5) ON MISMATCH DROP) "
        "PARTITIONED BY (region) COMMENT 'It\\'s kept' TBLPROPERTIES ('team' = 'data') "
        "AS SELECT region, key, key / 0 AS ratio, int(region) AS number FROM plain",
        # Moved below the join, the check would see the row with no id.
        "CREATE MATERIALIZED LAKE VIEW shop.joined (CONSTRAINT has_id CHECK (id > 0)) "
        "AS SELECT s.id FROM sales s JOIN shop.kept k ON s.id <=> k.key",
        "USE shop",
        "CREATE MATERIALIZED LAKE VIEW counted AS SELECT count(*) AS n FROM kept",
        "CREATE MATERIALIZED LAKE VIEW utc AS SELECT hour(seen) AS hour FROM dbo.sales",
        "SET spark.sql.session.timeZone = Asia/Tokyo",
        "CREATE MATERIALIZED LAKE VIEW tokyo AS SELECT hour(seen) AS hour FROM dbo.sales",
    )
    finished = run_exported(lake, spark, "dbo.sales")
    assert finished.returncode == 0, finished.stdout
    for name in ("kept", "joined", "counted", "utc", "tokyo"):
        assert_same_rows(lake, spark, f"shop.{name}")


def test_a_broken_fail_constraint_fails_the_run_even_if_another_would_drop_the_row(lake, spark):
    lake.sql(
        "CREATE SCHEMA checked",
        table("checked.t", "(1, 1)"),
        "CREATE MATERIALIZED LAKE VIEW checked.v (CONSTRAINT small CHECK (x < 100) ON MISMATCH DROP, "
        "CONSTRAINT has_key CHECK (k IS NOT NULL)) AS SELECT * FROM checked.t",
        "INSERT INTO checked.t VALUES (NULL, 777)",
    )
    finished = run_exported(lake, spark, "checked.t")
    assert finished.returncode != 0
    assert "breaks the constraint has_key" in finished.stdout
