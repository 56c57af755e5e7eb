"""`mlv serve`: SQL over HTTP, sessions, events, logs and shutdown."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from tests.interop.operations import ENDLESS, PATIENCE_SECONDS, eventually, make_overdue, run_in_progress, runs
from tests.interop.readers import deltalake_ids
from tests.interop.served import serving, web_host

PIPELINE = ["CREATE TABLE t AS SELECT 1 AS id", "CREATE MATERIALIZED LAKE VIEW v AS SELECT id FROM t"]


@pytest.fixture
def server(lake):
    with serving(lake) as server:
        yield server


def test_sql_takes_parameters_and_shares_the_lake_with_other_processes(lake, server):
    assert server.sql("SELECT :who AS who", who="O'Neill & é") == [{"who": "O'Neill & é"}]
    server.sql(*PIPELINE)
    lake.sql("INSERT INTO t VALUES (2)")
    server.sql("REFRESH MATERIALIZED LAKE VIEWS")
    assert deltalake_ids(lake, "v") == [1, 2]


def test_a_mistake_is_a_400_that_says_where(server):
    answer = server.attempt("SELECT 1;\nSELECT * FROM nowhere")
    assert answer.refusal == (400, "TABLE_OR_VIEW_NOT_FOUND")
    assert answer.json["message"].startswith("Line 2, column 15")
    assert server.call("POST", "/api/sql", b"\xff").refusal == (400, "InvalidRequest")
    for body in ("{", '{"type": "unknown"}', "[" * 100_000):
        assert server.call("POST", "/api/request", body).refusal == (400, "InvalidRequest")


def test_a_session_is_kept_only_under_its_id(server):
    own = {"mlv-session": "own"}
    server.sql("CREATE TEMPORARY VIEW mine AS SELECT 1 AS id", headers=own)
    assert server.sql("SELECT * FROM mine", headers=own) == [{"id": 1}]
    for headers in ({"mlv-session": "other"}, None):
        assert server.attempt("SELECT * FROM mine", headers).refusal == (400, "TABLE_OR_VIEW_NOT_FOUND")


def test_a_session_cancels_its_own_work(server):
    own = {"mlv-session": "own"}
    with ThreadPoolExecutor() as pool:
        server.sql(*PIPELINE)
        work = pool.submit(server.attempt, f"BEGIN {ENDLESS}; END", own)
        run_id = run_in_progress(server)
        assert server.call("POST", "/api/cancel", headers=own).status == 202
        assert work.result().status == 400
    assert runs(server, f"run_id = '{run_id}'")[0]["status"] == "Canceled"


def test_a_file_is_uploaded_and_the_lake_exported(server):
    server.request({"type": "putFile", "path": "Files/in/a.csv"}, b"7\n")
    assert server.sql("CREATE TABLE t AS SELECT * FROM csv.`Files/in`", "SELECT * FROM t") == [{"_c0": "7"}]
    assert server.call("POST", "/api/request", {"type": "export", "published": False}).body.startswith(b"PK")


def test_healthz_needs_no_token_and_notices_lost_storage(lake, server):
    answer = server.call("GET", "/healthz", headers={"Authorization": None, "Host": "probe.example"})
    assert (answer.status, answer.json) == (200, {"status": "ok"})
    server.sql(*PIPELINE)
    lake.root.rename(lake.root.with_name("moved"))
    lake.root.write_text("not a folder")
    assert server.call("GET", "/healthz").status == 503


def test_everyone_hears_of_runs_and_nobody_of_statements(lake, server):
    server.sql(*PIPELINE, "CREATE SCHEDULE s EVERY 1 HOUR AS REFRESH MATERIALIZED LAKE VIEWS")
    with server.opened("GET", "/api/events") as connection:
        stream = connection.getresponse()
        assert stream.headers["Content-Type"] == "text/event-stream"
        server.sql("SELECT 'private'")
        make_overdue(lake, "s", 1.5)
        events = []
        while not events or events[-1]["type"] != "runFinished":
            if (line := stream.readline()).startswith(b"data:"):
                events.append(json.loads(line.removeprefix(b"data:")))
        assert server.stop() == 0
        assert b"data:" not in stream.read()
    assert (events[0]["type"], events[0]["trigger"], events[-1]["status"]) == ("runStarted", "Schedule s", "Completed")
    assert [event["view"] for event in events if event["type"] == "viewFinished"] == ["dbo.v"]
    assert "private" not in json.dumps(events)


def test_logs_are_json_lines_without_sql_or_the_token(server):
    server.sql(*PIPELINE, "SELECT 'private text', :value", "REFRESH MATERIALIZED LAKE VIEWS", value="private value")
    server.attempt("SELECT private_column")
    server.call("GET", f"/api/events?token={server.token}", headers={"Authorization": "Bearer private guess"})
    server.stop()
    log = server.log()
    assert all(datetime.fromisoformat(line["time"]) and line["level"] for line in log)
    requests = [(line["method"], line["path"], line["status"]) for line in log if line["event"] == "request"]
    assert requests == [("POST", "/api/sql", 200), ("POST", "/api/sql", 400), ("GET", "/api/events", 401)]
    assert {"listening", "run started", "view finished", "run finished", "stopped"} <= {line["event"] for line in log}
    for secret in (server.token, "private"):
        assert secret not in server.log_file.read_text()


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_shutdown_cancels_runs_and_answers_their_clients(lake, sent):
    with web_host() as host, ThreadPoolExecutor() as pool, serving(lake, "--allow-source", host.origin) as server:
        host.shut()
        server.sql(f"CREATE SCHEDULE s EVERY 1 HOUR AS SELECT * FROM {host.table}")
        make_overdue(lake, "s", 1.5)
        work = pool.submit(server.attempt, f"BEGIN SELECT * FROM {host.table}; END")
        eventually(lambda: len(runs(server, "status = 'InProgress'")) == 2)
        server.process.send_signal(sent)
        assert server.process.wait(PATIENCE_SECONDS) == 0
        assert work.result().status >= 400
        assert [line["clean"] for line in server.log() if line["event"] == "stopped"] == [True]
    assert [run["status"] for run in runs(lake)] == ["Canceled", "Canceled"]


def test_a_client_that_hangs_up_does_not_stop_its_script(lake):
    with web_host() as host, serving(lake, "--allow-source", host.origin) as server:
        host.shut()
        with server.opened("POST", "/api/sql", f"SELECT * FROM {host.table}; {PIPELINE[0]}"):
            eventually(lambda: host.asked)
        host.gate.set()
        eventually(lambda: server.attempt("SELECT * FROM t").status == 200)


def test_the_site_is_served_without_a_token_and_nothing_beside_it(lake, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    for path, text in ((site / "index.html", "<head></head>"), (site / "mlv.js", "code"), (tmp_path / "key", "secret")):
        path.write_text(text)
    with serving(lake, "--site", site) as server:
        page = server.call("GET", "/", headers={"Authorization": None})
        assert (b"mlv-server" in page.body, server.token.encode() in page.body) == (True, False)
        assert page.headers["X-Frame-Options"] == "DENY"
        assert server.call("GET", "/mlv.js").body == b"code"
        for path in ("/../key", "/%2e%2e/key", "/..%2fkey", f"/{tmp_path}/key"):
            assert server.call("GET", path).status == 404


def test_50_clients_see_no_error_and_no_torn_read_during_refreshes(server):
    """Every version of the view has 200 rows of one generation, in four files."""
    server.sql(
        "CREATE TABLE t AS SELECT id, 0 AS generation FROM range(200)",
        "CREATE MATERIALIZED LAKE VIEW v PARTITIONED BY (p) AS SELECT id, generation, id % 4 AS p FROM t",
    )
    look = "SELECT count(*) AS n, min(generation) AS low, max(generation) AS high, (SELECT max(generation) FROM v) AS m"

    def write():
        for _ in range(4):
            server.sql("UPDATE t SET generation = generation + 1", "REFRESH MATERIALIZED LAKE VIEWS", "OPTIMIZE v")

    def read(_):
        seen = []
        while not seen or not writer.done():
            [row] = server.sql(f"{look} FROM v")
            assert (row["n"], row["low"], row["m"]) == (200, row["high"], row["high"])
            seen.append(row["high"])
        assert seen == sorted(seen)
        return seen

    with ThreadPoolExecutor(51) as pool:
        writer = pool.submit(write)
        generations = {generation for seen in pool.map(read, range(50)) for generation in seen}
        writer.result()
    assert len(generations) > 1
    assert [line for line in server.log() if line["level"] != "info" and line["event"] != "no playground"] == []
