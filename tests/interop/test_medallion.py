"""The benchmark's pipeline gives DuckDB's answers."""

import os

import duckdb
import pytest

from tests.bench import pipeline
from tests.bench.equality import DifferentRowsError, duckdb_fingerprint, require_same_rows, spark_fingerprint
from tests.bench.lake import Lake, last_rows

SCALE = 0.5 if os.environ.get("MLV_FULL") == "1" else 0.01
VIEWS = [view.name for view in pipeline.views()]


@pytest.fixture(scope="module")
def refreshed_lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("medallion"))
    pipeline.build_in_lake(lake, SCALE)
    pipeline.require_full_refresh(last_rows(lake.run("refresh", "--full")))
    return lake


@pytest.fixture(scope="module")
def answers():
    with duckdb.connect() as connection:
        pipeline.build_in_duckdb(connection, SCALE)
        yield connection


def test_the_lake_holds_exactly_the_eight_views(refreshed_lake):
    logs = (refreshed_lake.root / "Tables").glob("*/*/_delta_log")
    tables = {".".join(log.parts[-3:-1]) for log in logs}
    assert len(VIEWS) == 8
    assert tables == {*VIEWS, *(f"bronze.{name}" for name in pipeline.SOURCES)}


@pytest.mark.parametrize("view", VIEWS)
def test_deltalake_reads_duckdbs_answer_from_the_view(refreshed_lake, answers, view):
    require_same_rows(answers, refreshed_lake.delta_table(view), view)


@pytest.mark.parametrize("view", VIEWS)
def test_mlv_reads_duckdbs_answer_from_the_view(refreshed_lake, answers, view):
    columns = answers.table(view).columns
    [(expected,)] = answers.sql(duckdb_fingerprint(view, columns)).fetchall()
    assert refreshed_lake.sql(spark_fingerprint(view, columns)) == [{"fingerprint": expected}]


@pytest.mark.parametrize(
    "altered",
    [
        "SELECT * REPLACE (revenue + if(order_date = '1995-01-01', 0.0001, 0) AS revenue) FROM gold.revenue_by_day",
        "SELECT * FROM gold.revenue_by_day WHERE order_date <> '1995-01-01'",
        "FROM gold.revenue_by_day UNION ALL FROM gold.revenue_by_day WHERE order_date = '1995-01-01'",
    ],
    ids=["one digit", "a missing row", "a repeated row"],
)
def test_both_comparisons_notice_one_wrong_row(refreshed_lake, answers, altered):
    view = "gold.revenue_by_day"
    answers.execute(f"CREATE OR REPLACE TABLE altered AS {altered}")
    with pytest.raises(DifferentRowsError, match="rows such as"):
        require_same_rows(answers, refreshed_lake.delta_table(view), "altered")
    columns = answers.table(view).columns
    fingerprints = {answers.sql(duckdb_fingerprint(table, columns)).fetchall()[0] for table in (view, "altered")}
    assert len(fingerprints) == 2
