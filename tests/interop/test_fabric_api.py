"""Fabric's REST calls for refreshes, schedules and execution definitions."""

from datetime import datetime
from urllib.parse import urlsplit

import pytest

from tests.interop.operations import eventually, make_overdue
from tests.interop.readers import mlv_ids
from tests.interop.served import serving, web_host

ITEM = "aaaaaaaa-0000-4000-8000-000000000001"
LAKEHOUSE = f"/v1/workspaces/bbbbbbbb-0000-4000-8000-000000000002/lakehouses/{ITEM}"
JOB = f"{LAKEHOUSE}/jobs/RefreshMaterializedLakeViews"
DEFINITIONS = f"{LAKEHOUSE}/mlvexecutiondefinitions"
NOT_FOUND = (404, "EntityNotFound")
PERIOD = {
    "startDateTime": "2090-01-01T00:00:00",
    "endDateTime": "2091-01-01T00:00:00",
    "localTimeZoneId": "Tokyo Standard Time",
}
DAILY = {"type": "Daily", "times": ["06:30", "18:00"], **PERIOD}
MONTHLY = {"type": "Monthly", "times": ["06:30"], "recurrence": 2, **PERIOD}


@pytest.fixture
def host():
    with web_host() as host:
        yield host


@pytest.fixture
def server(lake, host):
    """Both views are stale."""
    with serving(lake, "--allow-source", host.origin) as server:
        server.sql(
            "CREATE TABLE t AS SELECT 1 AS id",
            "CREATE SCHEMA gold",
            "CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT positive CHECK (id > 0)) AS SELECT id FROM t",
            "CREATE MATERIALIZED LAKE VIEW gold.w AS SELECT id FROM t",
            "INSERT INTO t VALUES (2)",
        )
        yield server


def location(answer, status):
    assert answer.status == status, answer.body
    return urlsplit(answer.headers["Location"]).path


def start(server, body=None):
    return location(server.call("POST", f"{JOB}/instances", body), 202)


def ended(server, path):
    eventually(lambda: server.call("GET", path).json["status"] not in ("NotStarted", "InProgress"))
    return server.call("GET", path).json


def definition(*views, mode="Optimal"):
    return {
        "displayName": "billing",
        "settings": {"refreshMode": mode},
        "currentLakehouseExecutionContext": {"mode": "Selected", "selectedMlvs": list(views)},
        "extendedLineageExecutionContext": {"mode": "All"},
    }


def using(server, *views):
    """The path of a new definition, and the field that names it."""
    answer = server.call("POST", DEFINITIONS, definition(*views))
    return location(answer, 201), {"executionData": {"mlvExecutionDefinitionId": answer.json["id"]}}


def last_policies(server):
    last = "SELECT run_id FROM sys.runs LIMIT 1"
    return {row["view"]: row["policy"] for row in server.sql(f"SELECT * FROM sys.view_runs WHERE run_id = ({last})")}


@pytest.mark.parametrize("job", [JOB, JOB.replace("/Refresh", "/refresh")], ids=["upper", "lower"])
def test_a_refresh_is_started_and_polled(server, job):
    answer = server.call("POST", f"{job}/instances")
    assert int(answer.headers["Retry-After"]) > 0
    assert f"/items/{ITEM}/jobs/instances/" in location(answer, 202)
    instance = ended(server, location(answer, 202))
    fixed = {"itemId": ITEM, "jobType": "RefreshMaterializedLakeViews", "invokeType": "Manual", "failureReason": None}
    assert instance.items() >= {**fixed, "status": "Completed"}.items()
    assert instance["rootActivityId"]
    assert datetime.fromisoformat(instance["startTimeUtc"]) <= datetime.fromisoformat(instance["endTimeUtc"])
    assert server.call("GET", f"{LAKEHOUSE}/jobs/instances/{instance['id']}").json == instance
    assert server.call("GET", f"{job}/instances").json["value"][0] == instance
    assert mlv_ids(server, "v") == mlv_ids(server, "gold.w") == [1, 2]


def test_a_failed_refresh_gives_its_reason(server):
    server.sql("INSERT INTO t VALUES (-1)")
    instance = ended(server, start(server))
    reason = instance["failureReason"]
    assert (instance["status"], reason["errorCode"], reason["isRetriable"]) == (
        "Failed",
        "MLV_CONSTRAINT_NOT_MET",
        False,
    )
    assert "positive" in reason["message"]
    assert reason["requestId"]


def test_an_overlap_is_deduped_and_a_refresh_is_canceled(server, host):
    server.sql(f"CREATE MATERIALIZED LAKE VIEW slow AS SELECT * FROM {host.table}")
    _, body = using(server, "slow")
    host.shut()
    first = start(server, body)
    eventually(lambda: host.asked)
    assert server.call("GET", first).json.items() >= {"status": "InProgress", "endTimeUtc": None}.items()
    assert ended(server, start(server, body))["status"] == "Deduped"
    for _ in range(2):
        assert location(server.call("POST", f"{first}/cancel"), 202) == first
        assert ended(server, first)["status"] == "Cancelled"


def test_a_scheduled_refresh_is_an_instance(lake, server):
    server.sql("CREATE SCHEDULE s EVERY 1 HOUR AS REFRESH MATERIALIZED LAKE VIEWS")
    assert server.call("GET", f"{JOB}/schedules").json["value"][0]["configuration"]["interval"] == 60
    make_overdue(lake, "s", 1.5)
    server.sql("RUN DUE SCHEDULES")
    eventually(
        lambda: "Scheduled" in [job["invokeType"] for job in server.call("GET", f"{JOB}/instances").json["value"]]
    )


def test_unknown_ids_are_not_found(server):
    schedule = {"enabled": True, "configuration": DAILY}
    for method, path, body in (
        ("GET", f"{LAKEHOUSE}/jobs/instances/{ITEM}", None),
        ("POST", f"{LAKEHOUSE}/jobs/instances/{ITEM}/cancel", None),
        ("POST", f"{JOB}/instances", {"executionData": {"mlvExecutionDefinitionId": ITEM}}),
        ("POST", f"{JOB}/instances", {"executionData": {"mlvExecutionDefinitionId": "../lake"}}),
        *((method, f"{JOB}/schedules/{ITEM}", schedule) for method in ("GET", "PATCH", "DELETE")),
        *((method, f"{DEFINITIONS}/{ITEM}", {}) for method in ("GET", "PATCH", "DELETE")),
    ):
        assert server.call(method, path, body).refusal == NOT_FOUND, (method, path)


@pytest.mark.parametrize(
    ("configuration", "first_in_utc"),
    [
        ({"type": "Cron", "interval": 5_270_400, **PERIOD}, "2089-12-31 15:00"),
        (DAILY, "2089-12-31 21:30"),
        ({"type": "Weekly", "times": ["09:00"], "weekdays": ["Monday", "Friday"], **PERIOD}, "2090-01-02 00:00"),
        ({**MONTHLY, "occurrence": {"occurrenceType": "DayOfMonth", "dayOfMonth": 31}}, "2090-01-30 21:30"),
    ],
)
def test_each_kind_of_schedule_is_kept_as_given(server, configuration, first_in_utc):
    answer = server.call("POST", f"{JOB}/schedules", {"enabled": True, "configuration": configuration})
    path, schedule = location(answer, 201), answer.json
    assert list(schedule) == ["id", "enabled", "createdDateTime", "configuration", "owner"]
    assert (schedule["enabled"], schedule["configuration"]) == (True, configuration)
    assert server.call("GET", path).json == schedule
    assert server.call("GET", f"{JOB}/schedules").json == {"value": [schedule]}
    assert server.sql("SELECT string(next_run) AS at FROM sys.schedules") == [{"at": f"{first_in_utc}:00"}]


def test_a_schedule_is_changed_and_deleted(server):
    answer = server.call("POST", f"{JOB}/schedules", {"enabled": True, "configuration": DAILY})
    path, change = location(answer, 201), {"enabled": False, "configuration": {"type": "Cron", "interval": 7, **PERIOD}}
    changed = server.call("PATCH", path, change)
    assert server.sql("SELECT timing, paused FROM sys.schedules") == [{"timing": "EVERY 7 MINUTES", "paused": True}]
    assert server.call("DELETE", path).status == 200
    assert server.call("GET", path).refusal == NOT_FOUND
    assert (changed.status, changed.json) == (200, answer.json | change)


def test_changing_a_schedule_made_in_sql_keeps_its_script_schema_and_timeout(server):
    server.sql("USE gold", "CREATE SCHEDULE s EVERY 1 HOUR TIMEOUT 5 MINUTES AS REFRESH MATERIALIZED LAKE VIEW w")
    [schedule] = server.call("GET", f"{JOB}/schedules").json["value"]
    change = {"enabled": True, "configuration": DAILY}
    assert server.call("PATCH", f"{JOB}/schedules/{schedule['id']}", change).status == 200
    assert server.sql("RUN SCHEDULE s", "SELECT timeout_ms FROM sys.schedules") == [{"timeout_ms": 300_000}]
    assert list(last_policies(server)) == ["gold.w"]


def test_a_bad_schedule_is_refused_and_not_stored(server):
    for change in (
        {"type": "Hourly"},
        {"type": "Cron", "interval": 0},
        {"type": "Weekly", "weekdays": ["Caturday"]},
        {**MONTHLY, "occurrence": {"occurrenceType": "DayOfMonth", "dayOfMonth": 32}},
        {"times": []},
        {"times": ["24:00"]},
        {"endDateTime": "2089-01-01T00:00:00"},
        {"endDateTime": None},
        {"localTimeZoneId": "UTC' AS SELECT 1; DROP TABLE t; --"},
        {"startDateTime": "\\' AS SELECT 1; DROP TABLE t; --"},
    ):
        answer = server.call("POST", f"{JOB}/schedules", {"enabled": True, "configuration": DAILY | change})
        assert answer.status == 400, change
    assert server.sql("SHOW SCHEDULES") == []
    assert mlv_ids(server, "t") == [1, 2]


def test_a_definition_picks_views_and_a_mode(server):
    path, body = using(server, "gold.w")
    stored = {**definition("gold.w"), "id": path.rpartition("/")[2]}
    assert server.call("GET", DEFINITIONS).json == {"value": [stored]}
    ended(server, start(server, body))
    assert (mlv_ids(server, "v"), mlv_ids(server, "gold.w")) == ([1], [1, 2])
    ended(server, start(server, body))
    assert last_policies(server) == {"gold.w": "NoRefresh"}
    change = {"settings": {"refreshMode": "Full"}}
    assert server.call("PATCH", path, change).json == server.call("GET", path).json == stored | change
    ended(server, start(server, body))
    assert last_policies(server) == {"gold.w": "FullRefresh"}


def test_schedules_follow_their_definition_and_go_with_it(server):
    path, body = using(server, "gold.w")
    linked = server.call("POST", f"{JOB}/schedules", {"enabled": True, "configuration": DAILY, **body})
    assert linked.json.items() >= body.items()
    [row] = server.sql("SHOW SCHEDULES")
    server.call("PATCH", path, definition("v", mode="Full"))
    server.sql(f"RUN SCHEDULE {row['schedule']}")
    assert last_policies(server) == {"dbo.v": "FullRefresh"}
    other = server.call("POST", f"{JOB}/schedules", {"enabled": True, "configuration": DAILY}).json
    assert server.call("DELETE", path).status == 200
    assert server.call("GET", f"{JOB}/schedules").json == {"value": [other]}
    assert server.call("GET", DEFINITIONS).json == {"value": []}


def test_a_bad_definition_is_refused_and_a_missing_view_is_reported(server):
    for body in ({}, definition(), definition("v", mode="Fast"), definition("v") | {"displayName": " "}):
        assert server.call("POST", DEFINITIONS, body).refusal == (400, "InvalidRequest")
    for name in ("absent", "v'); DROP TABLE t; --"):
        assert server.call("POST", f"{JOB}/instances", using(server, name)[1]).status == 400
    assert mlv_ids(server, "t") == [1, 2]
