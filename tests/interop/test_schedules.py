"""Schedules on the wall clock, and runs that overlap, time out, are canceled or die."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.bench.lake import Lake, last_rows
from tests.interop.operations import (
    ENDLESS,
    PATIENCE_SECONDS,
    eventually,
    make_overdue,
    policies,
    run_in_progress,
    runs,
    started,
)
from tests.interop.readers import mlv_ids
from tests.interop.served import serving, web_host

TABLE = "CREATE TABLE t (id INT)"
HOURLY = "CREATE SCHEDULE s EVERY 1 HOUR AS INSERT INTO t VALUES (1)"
NEW_YORK = "TIME ZONE 'America/New_York'"

# In 2090 New York skips 02:00 to 03:00 on 12 March, and has 01:00 to 02:00 twice on 5 November.
TIMES = {
    f"DAILY AT '02:30' {NEW_YORK} STARTS '2090-03-11'": [
        "03-11 02:30 -05:00",
        "03-12 03:00 -04:00",
        "03-13 02:30 -04:00",
    ],
    "DAILY AT '01:30' TIME ZONE 'Eastern Standard Time' STARTS '2090-11-04'": [
        "11-04 01:30 -04:00",
        "11-05 01:30 -04:00",
        "11-06 01:30 -05:00",
    ],
    f"DAILY AT '02:10', '02:40', '03:00' {NEW_YORK} STARTS '2090-03-12'": ["03-12 03:00 -04:00", "03-13 02:10 -04:00"],
    f"CRON '30 * * * *' {NEW_YORK} STARTS '2090-03-12 01:00'": [
        "03-12 01:30 -05:00",
        "03-12 03:00 -04:00",
        "03-12 03:30 -04:00",
    ],
    f"CRON '30 * * * *' {NEW_YORK} STARTS '2090-11-05 01:00'": ["11-05 01:30 -04:00", "11-05 02:30 -05:00"],
    # Hours and minutes are elapsed time, and days are the calendar's.
    f"EVERY 1 HOUR {NEW_YORK} STARTS '2090-03-12 01:30'": ["03-12 01:30 -05:00", "03-12 03:30 -04:00"],
    f"EVERY 1 HOUR {NEW_YORK} STARTS '2090-11-05 01:30'": ["11-05 01:30 -04:00", "11-05 01:30 -05:00"],
    f"EVERY 1 DAY {NEW_YORK} STARTS '2090-03-11 02:30'": [
        "03-11 02:30 -05:00",
        "03-12 03:00 -04:00",
        "03-13 02:30 -04:00",
    ],
    f"EVERY 2 DAYS {NEW_YORK} STARTS '2090-11-03 01:30'": [
        "11-03 01:30 -04:00",
        "11-05 01:30 -04:00",
        "11-07 01:30 -05:00",
    ],
    "WEEKLY ON SUN AT '02:15' TIME ZONE 'Australia/Lord_Howe' STARTS '2090-09-30'": [
        "10-01 02:30 +11:00",
        "10-08 02:15 +11:00",
    ],
    "MONTHLY ON 31 AT '06:00' STARTS '2092-01-01'": ["01-31 06:00 +00:00", "02-29 06:00 +00:00", "03-31 06:00 +00:00"],
    "MONTHLY ON 30, 31 AT '06:00' STARTS '2090-02-01'": ["02-28 06:00 +00:00", "03-30 06:00 +00:00"],
    "CRON '0 6 31 * *' STARTS '2090-01-01'": ["01-31 06:00 +00:00", "03-31 06:00 +00:00", "05-31 06:00 +00:00"],
}


@pytest.fixture
def host():
    with web_host() as host:
        yield host


def fire_due(lake):
    return {row["schedule"]: row["status"] for row in last_rows(lake.attempt("sql", "RUN DUE SCHEDULES").stdout)}


@pytest.mark.parametrize("timing", TIMES)
def test_the_next_times(lake, timing):
    times = [row["local_time"][9:] for row in lake.sql(f"EXPLAIN CREATE SCHEDULE s {timing} AS SELECT 1")]
    assert times[: len(TIMES[timing])] == TIMES[timing]


def test_of_many_processes_one_catches_up_once(lake):
    lake.sql(TABLE, HOURLY)
    assert fire_due(lake) == {}
    make_overdue(lake, "s", 50.5)
    with ThreadPoolExecutor(6) as pool:
        assert [fired for fired in pool.map(fire_due, [lake] * 6) if fired] == [{"s": "Completed"}]
    assert fire_due(lake) == {}
    assert mlv_ids(lake, "t") == [1]
    assert [run["trigger"] for run in runs(lake)] == ["Schedule s, catching up"]


def test_times_that_passed_in_a_pause_are_not_caught_up_with(lake):
    lake.sql(TABLE, HOURLY, "ALTER SCHEDULE s PAUSE")
    make_overdue(lake, "s", 5.5)
    assert fire_due(lake) == {}
    lake.sql("ALTER SCHEDULE s RESUME")
    assert fire_due(lake) == {}


def test_a_damaged_schedule_stops_no_other(lake):
    lake.sql(TABLE, HOURLY)
    make_overdue(lake, "s", 1.5)
    (lake.root / "_mlv/schedules/damaged.json").write_text("{")
    lake.attempt("sql", "RUN DUE SCHEDULES")
    assert mlv_ids(lake, "t") == [1]


def test_a_restarted_server_catches_up_once(lake):
    lake.sql(TABLE, HOURLY, "CREATE SCHEDULE witness EVERY 1 HOUR AS SELECT 1")
    make_overdue(lake, "s", 50.5)
    with serving(lake) as server:
        eventually(lambda: runs(server, "status = 'Completed'"))
    make_overdue(lake, "witness", 1.5)
    with serving(lake) as server:
        eventually(lambda: runs(server, "schedule = 'witness'"))
        assert server.stop() == 0
    assert len(runs(lake, "schedule = 's'")) == 1
    assert mlv_ids(lake, "t") == [1]


def test_two_servers_fire_each_schedule_once(lake):
    lake.sql(TABLE)
    with serving(lake) as first, serving(lake) as second:
        start = datetime.now(UTC) + timedelta(seconds=3)
        timing = f"EVERY 1 HOUR STARTS '{start:%Y-%m-%d %H:%M:%S}'"
        first.sql(*(f"CREATE SCHEDULE s{number} {timing} AS INSERT INTO t VALUES ({number})" for number in range(8)))
        eventually(lambda: len(runs(second, "status = 'Completed'")) >= 8)
        for server in (first, second):
            assert server.sql("RUN DUE SCHEDULES") == []
            server.stop()
    assert (len(runs(lake)), mlv_ids(lake, "t")) == (8, list(range(8)))


def test_a_schedule_that_is_still_running_is_skipped(lake, host):
    lake.sql(f"CREATE SCHEDULE s EVERY 1 HOUR AS SELECT * FROM {host.table}")
    host.shut()
    with started(lake, "sql", "RUN SCHEDULE s") as first:
        eventually(lambda: host.asked)
        make_overdue(lake, "s", 1.5)
        assert fire_due(lake) == {"s": "Skipped"}
        host.gate.set()
        assert first.wait(PATIENCE_SECONDS) == 0
    assert [run["status"] for run in runs(lake)] == ["Skipped", "Completed"]


def test_a_run_that_overlaps_one_of_the_same_view_is_skipped(lake, host):
    lake.sql(
        f"CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM {host.table}",
        "CREATE SCHEDULE s EVERY 1 HOUR AS REFRESH MATERIALIZED LAKE VIEW v FULL",
    )
    make_overdue(lake, "s", 1.5)
    host.shut()
    with started(lake, "refresh", "--full") as first:
        eventually(lambda: host.asked)
        reported = fire_due(lake)
        host.gate.set()
        assert first.wait(PATIENCE_SECONDS) == 0
    assert [run["status"] for run in runs(lake)[:2]] == ["Skipped", "Completed"]
    assert reported == {"s": "Skipped"}


def test_a_run_times_out_and_keeps_its_earlier_steps(lake, host):
    script = f"BEGIN INSERT INTO t VALUES (1); SELECT * FROM {host.table}; INSERT INTO t VALUES (2); END"
    lake.sql(TABLE)
    host.shut()
    assert "MLV_RUN_TIMEOUT" in lake.refusal("sql", f"SET mlv.run.timeout = 1 second; {script}")
    [run] = runs(lake)
    assert (run["status"], 1000 <= run["duration_ms"] < 10_000) == ("Failed", True)
    assert mlv_ids(lake, "t") == [1]


@pytest.mark.parametrize("is_waiting", [False, True], ids=["computing", "waiting for a source"])
def test_another_process_cancels_a_run(lake, host, is_waiting):
    lake.sql(TABLE)
    host.shut()
    work = f"SELECT * FROM {host.table}" if is_waiting else ENDLESS
    with started(lake, "sql", f"BEGIN {work}; INSERT INTO t VALUES (1); END") as process:
        run_id = run_in_progress(lake)
        assert "has stopped" in lake.attempt("sql", f"CANCEL RUN '{run_id[:8]}'").stderr
        assert process.wait(PATIENCE_SECONDS) != 0
    assert lake.sql("SELECT status FROM sys.runs") == [{"status": "Canceled"}]
    assert mlv_ids(lake, "t") == []


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, "Failed"), (signal.SIGINT, "Canceled")])
def test_a_run_whose_process_ends_is_closed_and_frees_its_view(lake, host, sent, status):
    lake.sql(f"CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM {host.table}")
    host.shut()
    with started(lake, "refresh", "--full") as process:
        eventually(lambda: host.asked)
        run_id = run_in_progress(lake)
        process.send_signal(sent)
        process.wait(PATIENCE_SECONDS)
    [run] = runs(lake, f"run_id = '{run_id}'")
    assert run["status"] == status
    assert ("MLV_RUN_INTERRUPTED" in (run["error"] or "")) == (status == "Failed")
    host.gate.set()
    assert policies(lake)["dbo.v"]


def test_imported_schedules_arrive_paused(lake, tmp_path):
    lake.sql(TABLE, HOURLY)
    make_overdue(lake, "s", 5.5)
    other = Lake(tmp_path / "other")
    other.run("import", shutil.make_archive(tmp_path / "whole", "zip", lake.root))
    assert other.sql("SELECT paused, next_run FROM sys.schedules") == [{"paused": True, "next_run": None}]
    assert fire_due(other) == {}
    other.sql("ALTER SCHEDULE s RESUME", "RUN SCHEDULE s")
    assert mlv_ids(other, "t") == [1]


def test_history_packs_itself_and_loses_no_run(lake):
    lake.sql(TABLE)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: lake.sql(*["BEGIN SELECT 1; END"] * 70), range(2)))
    assert len(list((lake.root / "_mlv/runs").iterdir())) < 70
    found = lake.sql("SELECT run_id, status FROM sys.runs")
    assert (len(found), len({run["run_id"] for run in found})) == (140, 140)
    assert all(run["status"] == "Completed" for run in found)
    newest = last_rows(lake.run("runs", "--limit", "100"))
    assert [run["run_id"] for run in newest] == [run["run_id"] for run in found[:100]]
    assert last_rows(lake.run("runs", found[-1]["run_id"][:8]))[0]["step"] == "SELECT 1"
