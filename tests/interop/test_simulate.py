"""`mlv simulate` does real work on a copy in memory, and changes no file anywhere."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.bench.lake import last_rows
from tests.interop.operations import NO_SAFETY_CHECK, age
from tests.interop.readers import contents

LOG = "INSERT INTO log VALUES (current_timestamp())"


@pytest.fixture
def simulate(lake, tmp_path):
    """Runs a script on the copy, lets time pass, and asks `then`."""

    def attempt(length, *statements, then="SELECT 1"):
        (tmp_path / "first.sql").write_text(";\n".join(statements))
        before = contents(tmp_path), sorted(tmp_path.rglob("*"))
        finished = lake.attempt("simulate", "--for", length, str(tmp_path / "first.sql"), "--then", then)
        assert (contents(tmp_path), sorted(tmp_path.rglob("*"))) == before
        return finished

    return attempt


def answer(finished):
    assert finished.returncode == 0, finished.stderr
    return last_rows(finished.stdout)


@pytest.mark.parametrize(
    ("start", "length", "timing", "times"),
    [
        ("03-11", "3d", "DAILY AT '02:30'", ["03-11 07:30", "03-12 07:00", "03-13 06:30"]),
        ("11-04", "3d", "DAILY AT '01:30'", ["11-04 05:30", "11-05 05:30", "11-06 06:30"]),
        ("03-12 06:00", "2h", "CRON '30 * * * *'", ["03-12 06:30", "03-12 07:00", "03-12 07:30"]),
        ("11-05 05:00", "3h", "CRON '30 * * * *'", ["11-05 05:30", "11-05 07:30"]),
        ("11-05 06:10", "2h", "CRON '30 * * * *'", ["11-05 07:30"]),
        ("03-12 05:00", "3h", "EVERY 1 HOUR", ["03-12 06:00", "03-12 07:00", "03-12 08:00"]),
        ("11-05 04:00", "3h", "EVERY 1 HOUR", ["11-05 05:00", "11-05 06:00", "11-05 07:00"]),
        ("01-01", "18w", "MONTHLY ON 31 AT '12:00'", ["01-31 17:00", "02-28 17:00", "03-31 16:00", "04-30 16:00"]),
    ],
)
def test_daylight_saving_and_the_31st(simulate, start, length, timing, times):
    """The times are in UTC."""
    finished = simulate(
        length,
        f"ADVANCE CLOCK TO '2090-{start}'",
        "CREATE TABLE log (at TIMESTAMP)",
        f"CREATE SCHEDULE s {timing} TIME ZONE 'America/New_York' AS {LOG}",
        then="SELECT date_format(at, 'MM-dd HH:mm') AS at FROM log ORDER BY 1",
    )
    assert [row["at"] for row in answer(finished)] == times


def test_a_pipeline_runs_and_is_vacuumed_while_the_real_lake_stays_as_it_was(lake, simulate):
    lake.sql(
        "CREATE TABLE t AS SELECT '0' AS id",
        "INSERT OVERWRITE t VALUES ('1')",
        "CREATE MATERIALIZED LAKE VIEW v AS SELECT count(*) AS n FROM t",
        """CREATE SCHEDULE daily EVERY 1 DAY AS BEGIN
             LAND CSV IN 'Files/in' AS SELECT 2 AS id;
             COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS (header = true);
             REFRESH MATERIALIZED LAKE VIEWS;
             OPTIMIZE t;
             VACUUM t;
           END""",
    )
    vacuums = "SELECT count(*) > 0 FROM (DESCRIBE HISTORY t) WHERE operation = 'VACUUM END'"
    finished = simulate("12d", then=f"SELECT n, ({vacuums}) AS vacuumed FROM v")
    assert answer(finished) == [{"n": 13, "vacuumed": True}]


def test_simulated_durations_show_overlaps_and_timeouts(lake, simulate):
    view = "CREATE MATERIALIZED LAKE VIEW v TBLPROPERTIES ('mlv.simulatedDuration' = '90 minutes') AS SELECT 1 AS id"
    lake.sql(view)
    refresh, then = "AS REFRESH MATERIALIZED LAKE VIEW v FULL", "SELECT status FROM sys.runs WHERE schedule = 's'"
    overlapping = simulate("3h", f"CREATE SCHEDULE s EVERY 1 HOUR {refresh}", then=then)
    assert [row["status"] for row in answer(overlapping)] == ["InProgress", "Skipped", "Completed"]
    late = simulate("230m", f"CREATE SCHEDULE s EVERY 2 HOURS TIMEOUT 1 HOUR {refresh}", then=then)
    assert (late.returncode, last_rows(late.stdout)) == (1, [{"status": "Failed"}])
    assert "MLV_RUN_TIMEOUT" in late.stderr


# After 40 days the run has left the history, and its error with it.
@pytest.mark.parametrize(("length", "error"), [("2d", "TABLE_OR_VIEW_NOT_FOUND"), ("40d", "MLV_RUN_FAILED")])
def test_a_failed_schedule_fails_the_command(simulate, length, error):
    finished = simulate(
        length, "ADVANCE CLOCK TO '2090-01-01'", "CREATE SCHEDULE s EVERY 1 DAY ENDS '2090-01-03' AS SELECT * FROM gone"
    )
    assert finished.returncode == 1
    assert f"[{error}]: The schedule s failed" in finished.stderr


def test_history_is_kept_for_30_days(simulate):
    finished = simulate(
        "1200h", "CREATE SCHEDULE s EVERY 7 HOURS AS SELECT 1", then="SELECT count(*) AS n FROM sys.runs"
    )
    assert answer(finished) == [{"n": 103}]


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO delta.`{outside}` VALUES (3)",
        "OPTIMIZE delta.`{outside}`",
        "VACUUM delta.`{outside}` RETAIN 0 HOURS",
        "VACUUM far RETAIN 0 HOURS",
        "DELETE FROM far",
        "CREATE TABLE delta.`{outside}2` AS SELECT 1 AS id",
        "CREATE SCHEDULE s EVERY 1 DAY AS PUBLISH LAKE TO '{outside}2'; RUN SCHEDULE s",
        "LAND CSV IN '{outside}' AS SELECT 1",
    ],
)
def test_what_is_outside_the_lake_is_read_and_never_written(lake, simulate, tmp_path, statement):
    outside = tmp_path / "outside"
    for number in (1, 2):
        write_deltalake(outside, pa.table({"id": [number]}), mode="append")
    (outside / "orphan").touch()
    age(outside / "orphan", 30)
    lake.sql(f"CREATE SHORTCUT dbo.far TO '{outside}'")
    finished = simulate("1m", NO_SAFETY_CHECK, "SELECT sum(id) AS n FROM far", then=statement.format(outside=outside))
    assert (finished.returncode, "The clock is at" in finished.stderr) == (1, True)
    assert "PARSE_SYNTAX_ERROR" not in finished.stderr


def test_the_lakes_own_path_leads_to_the_copy(lake, simulate):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE doomed AS SELECT 1 AS id")
    insert = f"INSERT INTO delta.`{lake.table_folder('t')}` VALUES (2)"
    finished = simulate("1m", insert, "DROP TABLE doomed", "ALTER TABLE t RENAME TO u", then="SELECT sum(id) n FROM u")
    assert answer(finished) == [{"n": 3}]


@pytest.mark.parametrize("length", ["30", "1.5h", "d", "1y"])
def test_a_bad_length_is_bad_usage(simulate, length):
    assert simulate(length).returncode == 2
