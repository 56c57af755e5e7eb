"""Who may ask the server, how much, and what its SQL can reach. Every address here is the test's own, on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.bench.lake import Lake
from tests.interop.hand_built import HandBuilt, changed, column, metadata, protocol
from tests.interop.operations import NO_SAFETY_CHECK, PATIENCE_SECONDS, age, eventually, started
from tests.interop.readers import contents
from tests.interop.served import LOOPBACK, serving, web_host

SECRET = "hidden-from-clients"
NOT_ALLOWED = (400, "MLV_SOURCE_NOT_ALLOWED")
LAKEHOUSE = "/v1/workspaces/w/lakehouses/l"


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    """A lake, a folder that its server allows, and one beside it with a name that starts alike."""
    top = tmp_path_factory.mktemp("places")
    lake, allowed, private = Lake(top / "lake"), top / "shared", top / "shared-not"
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    for folder, text in ((allowed, "open"), (private, SECRET)):
        for _ in range(2):
            write_deltalake(folder / "table", pa.table({"text": [text]}), mode="append")
        (folder / "data.csv").write_text(f"{text}\n")
        (folder / "table/orphan").touch()
        age(folder / "table/orphan", 30)
    (allowed / "links").mkdir()
    (allowed / "links/file.csv").symlink_to(private / "data.csv")
    (allowed / "links/folder").symlink_to(private)
    lake.sql(f"CREATE SHORTCUT dbo.far TO '{private}/table'")
    return SimpleNamespace(top=top, lake=lake.root, allowed=allowed, private=private)


@pytest.fixture(scope="module")
def server(places):
    with serving(Lake(places.lake), "--allow-source", places.allowed, "--allow-host", "Lake.Example") as server:
        yield server


def failure_to_start(lake, *options):
    with started(lake, "serve", "--port", "0", *options) as process:
        assert process.wait(PATIENCE_SECONDS) == 1
        return process.stderr.read()


def test_by_default_it_listens_on_loopback_with_a_new_token(lake, server):
    assert eventually(server.log)[0]["address"] == f"{LOOPBACK}:{server.port}"
    with serving(lake) as other:
        assert len(other.token) >= 32
        assert other.token != server.token


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/api/sql"),
        ("POST", "/api/request"),
        ("POST", "/api/cancel"),
        ("GET", "/api/events"),
        ("POST", f"{LAKEHOUSE}/jobs/RefreshMaterializedLakeViews/instances"),
        ("GET", f"{LAKEHOUSE}/jobs/refreshMaterializedLakeViews/schedules"),
        ("POST", "/v1/workspaces/w/items/l/jobs/instances/x/cancel"),
        ("DELETE", f"{LAKEHOUSE}/mlvexecutiondefinitions/x"),
    ],
)
def test_every_call_needs_the_whole_token(server, method, path):
    token = server.token
    for given in (None, "", "Bearer ", token, f"Basic {token}", f"Bearer {token[:-1]}", f"Bearer {token}0"):
        answer = server.call(method, f"{path}?token={token}", headers={"Authorization": given})
        assert (answer.refusal, answer.headers["WWW-Authenticate"]) == ((401, "Unauthorized"), "Bearer")


def test_the_operators_token_is_used_and_never_shown(tmp_path):
    with serving(Lake(tmp_path, {"MLV_TOKEN": SECRET})) as server:
        assert server.sql("SELECT 1 AS id") == [{"id": 1}]
        assert server.attempt("SELECT 1", {"Authorization": None}).status == 401
        server.stop()
        assert SECRET not in server.printed + server.process.stdout.read() + server.log_file.read_text()


@pytest.mark.parametrize("token", ["", "too short"])
def test_a_weak_token_is_refused(tmp_path, token):
    assert "at least 16" in failure_to_start(Lake(tmp_path, {"MLV_TOKEN": token}))


def test_no_token_is_only_for_loopback_and_leaves_the_other_guards(lake):
    assert "--no-token" in failure_to_start(lake, "--no-token", "--bind", "0.0.0.0")
    with serving(lake, "--no-token") as server:
        assert server.attempt("SELECT 1", {"Authorization": None}).status == 200
        assert server.attempt("SELECT 1", {"Origin": "https://other.example"}).status == 403
        assert server.attempt("SELECT 1", {"Host": "other.example"}).status == 403


def test_a_mistyped_source_is_refused(lake, tmp_path):
    assert "neither a folder nor a URL" in failure_to_start(lake, "--allow-source", tmp_path / "absent")
    assert "htp://" in failure_to_start(lake, "--allow-source", "htp://127.0.0.1/data")


def test_only_known_hosts_are_answered(server):
    for host in ("localhost", "LOCALHOST:80", "[::1]:80", "lake.example:443"):
        assert server.attempt("SELECT 1", {"Host": host}).status == 200
    for host in ("other.example", "localhost.other.example", "other.example@localhost", "a.lake.example", ""):
        assert server.attempt("SELECT 1", {"Host": host}).refusal == (403, "HostNotAllowed")
        assert server.call("GET", "/", headers={"Host": host}).status == 403


def test_only_its_own_pages_may_call(server):
    own = f"http://{LOOPBACK}:{server.port}"
    assert server.attempt("SELECT 1", {"Origin": own}).status == 200
    for origin in ("https://other.example", "null", "", f"http://{LOOPBACK}", f"{own}0", f"{own}.other.example"):
        assert server.attempt("SELECT 1", {"Origin": origin}).refusal == (403, "OriginNotAllowed")
    preflight = server.call("OPTIONS", "/api/sql", headers={"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in preflight.headers


@pytest.mark.parametrize(
    ("path", "mebibytes"),
    [
        ("/api/sql", 16),
        ("/api/request", 16),
        ("/api/request?request=0", 256),
        (f"{LAKEHOUSE}/mlvexecutiondefinitions", 16),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(server, path, mebibytes):
    answer = server.call("POST", path, headers={"Content-Length": str((mebibytes << 20) + 1)})
    assert answer.refusal == (413, "RequestTooLarge")


def test_a_large_body_of_unstated_length_is_refused(server):
    # It never ends, so the server has read all that was sent when it answers.
    size = (16 << 20) + 1
    answer = server.call("POST", "/api/sql", b"%x\r\n" % size + b" " * size, {"Transfer-Encoding": "chunked"})
    assert answer.refusal == (413, "RequestTooLarge")


def test_a_busy_server_refuses_work_but_still_cancels(lake):
    with (
        web_host() as host,
        ThreadPoolExecutor() as pool,
        serving(lake, "--max-requests", 1, "--allow-source", host.origin) as server,
    ):
        host.shut()
        work = pool.submit(server.attempt, f"SELECT * FROM {host.table}", {"mlv-session": "own"})
        eventually(lambda: host.asked)
        answer = server.attempt("SELECT 1")
        assert (answer.refusal, answer.headers["Retry-After"]) == ((429, "TooManyRequests"), "1")
        assert server.call("GET", "/healthz").status == 200
        assert server.call("POST", "/api/cancel", headers={"mlv-session": "own"}).status == 202
        work.result()
        eventually(lambda: server.attempt("SELECT 1").status == 200)


def test_an_allowed_folder_and_the_lake_are_read(server, places):
    assert server.sql(f"SELECT * FROM csv.`{places.allowed}/data.csv`") == [{"_c0": "open"}]
    assert server.sql(f"SELECT DISTINCT * FROM delta.`file://{places.allowed}/table`") == [{"text": "open"}]
    assert server.sql(f"SELECT * FROM delta.`{places.lake}/Tables/dbo/t`") == [{"id": 1}]


@pytest.mark.parametrize(
    "path",
    [
        "{private}/data.csv",
        "{private}/absent.csv",
        "file://{private}/data.csv",
        "{allowed}/../shared-not/data.csv",
        "{allowed}/absent/../../shared-not/data.csv",
        "file://{allowed}/%2e%2e/shared-not/data.csv",
        "{allowed}*/data.csv",
        "{allowed}/links/file.csv",
        "{allowed}/links/folder/data.csv",
        "{lake}/_mlv/lake.json",
        "{lake}/Files/../_mlv/lake.json",
        "{lake}",
        "_mlv/lake.json",
    ],
)
def test_other_paths_are_not_allowed(server, places, path):
    assert server.attempt(f"SELECT * FROM csv.`{path.format(**vars(places))}`").refusal == NOT_ALLOWED


@pytest.mark.parametrize(
    "path",
    [
        "Files/../../shared-not/data.csv",
        "Files\\..\\..\\shared-not\\data.csv",
        "/lakehouse/default/Files/../../shared-not/data.csv",
        "{allowed}/{{..,x}}/shared-not/data.csv",
        "{allowed}/links",
        "{allowed}/links/*.csv",
        "{allowed}/links/*/data.csv",
    ],
)
def test_no_dots_globs_or_links_lead_out(server, places, path):
    answer = server.attempt(f"SELECT * FROM csv.`{path.format(**vars(places))}`")
    assert answer.status < 500
    assert SECRET not in answer.body.decode()


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM far",
        "SELECT * FROM delta.`{private}/table`",
        "DESCRIBE HISTORY delta.`{private}/table`",
        "SELECT * FROM table_health('delta.`{private}/table`')",
        "COPY INTO t FROM '{private}/data.csv' FILEFORMAT = CSV",
        "CREATE SHORTCUT dbo.near TO '{private}/table'",
        "CREATE MATERIALIZED LAKE VIEW v USING OneLake_Files OPTIONS ('format' = 'csv', 'path' = '{private}')",
        "CREATE SCHEDULE s EVERY 1 DAY AS SELECT * FROM csv.`{private}/data.csv`; RUN SCHEDULE s",
        "PUBLISH LAKE TO '{private}/copy'",
        "VACUUM delta.`{private}/table`",
    ],
)
def test_every_statement_is_confined(server, places, statement):
    assert server.attempt(statement.format(**vars(places))).refusal == NOT_ALLOWED


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO delta.`{allowed}/table` VALUES ('new')",
        "OPTIMIZE delta.`{allowed}/table`",
        "VACUUM delta.`{allowed}/table` RETAIN 0 HOURS",
        "CREATE TABLE delta.`{allowed}/new` AS SELECT 1 AS id",
        "PUBLISH LAKE TO '{allowed}/copy'",
        "LAND CSV IN '{allowed}' AS SELECT 1",
        "LAND CSV IN 'Files/../_mlv/schedules' AS SELECT 1",
        "CREATE TABLE delta.`{lake}/_mlv/new` AS SELECT 1 AS id",
    ],
)
def test_nothing_outside_tables_and_files_is_written(server, places, statement):
    before = contents(places.top)
    answer = server.attempt(f"{NO_SAFETY_CHECK}; {statement.format(**vars(places))}")
    assert contents(places.top) == before
    assert answer.status == 400, answer.body
    assert answer.json["errorCode"] != "PARSE_SYNTAX_ERROR"


@pytest.mark.parametrize("path", ["{private}/data.csv", "Files/../../shared-not/data.csv", "_mlv/lake.json"])
def test_the_playgrounds_file_requests_are_confined(server, places, path):
    before, path = contents(places.top), path.format(**vars(places))
    for kind, file in (("inspect", None), ("deleteFile", None), ("putFile", b"new")):
        assert server.request({"type": kind, "path": path}, file)["type"] == "error"
    assert contents(places.top) == before


@pytest.mark.parametrize(
    "start", ["file://{private}", "{private}", "../../../shared-not", "%2e%2e/%2e%2e/%2e%2e/shared-not"]
)
def test_an_uploaded_log_cannot_name_files_elsewhere(server, places, tmp_path, start):
    target = next((places.private / "table").glob("*.parquet"))
    path = f"{start.format(**vars(places))}/table/{target.name}"
    add = changed(HandBuilt(tmp_path).file({"text": [""]}), path=path, size=target.stat().st_size)
    log = "\n".join(map(json.dumps, (protocol(), metadata(column("text", "string")), add)))
    server.request({"type": "putFile", "path": f"Files/{tmp_path.name}/_delta_log/{0:020}.json"}, log.encode())
    answer = server.attempt(f"SELECT * FROM delta.`Files/{tmp_path.name}`")
    assert answer.status == 400, answer.body
    assert SECRET not in answer.body.decode()


def test_only_allowed_urls_are_fetched_and_no_redirect_is_followed(lake):
    with web_host() as host, web_host() as other, serving(lake, "--allow-source", f"{host.origin}/open") as server:
        host.redirects["/open/moved.csv"] = f"{other.origin}/data.csv"
        assert len(server.sql(f"SELECT * FROM csv.`{host.origin}/open/data.csv`")) == 2
        assert server.attempt(f"SELECT * FROM csv.`{host.origin}/open/moved.csv`").status != 200
        host.asked.clear()
        paths = ["data.csv", "opened/data.csv", "open/../data.csv", "open/%2e%2e/data.csv", "open/..%2fdata.csv"]
        userinfo = f"{host.origin}@{other.origin.removeprefix('http://')}/open/data.csv"
        for url in (f"{other.origin}/open/data.csv", userinfo, *(f"{host.origin}/{path}" for path in paths)):
            assert server.attempt(f"SELECT * FROM csv.`{url}`").refusal == NOT_ALLOWED, url
        assert host.asked + other.asked == []


def test_a_key_cannot_send_an_allowed_buckets_requests_elsewhere(tmp_path):
    with web_host() as store, web_host() as other:
        variables = {
            "AWS_ENDPOINT": store.origin,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        with serving(Lake(tmp_path, variables), "--allow-source", "s3://box/open") as server:
            own = "aws_access_key_id=a&aws_secret_access_key=b"
            for name in ("aws_endpoint", "endpoint", "AWS_ENDPOINT_URL", "aws%5Fendpoint", "sig=x&endpoint"):
                url = f"s3://box/open/data.csv?{own}&{name}={other.origin}"
                assert server.attempt(f"SELECT * FROM csv.`{url}`").refusal == NOT_ALLOWED
            assert server.attempt("SELECT * FROM csv.`s3://box/data.csv`").refusal == NOT_ALLOWED
        assert store.asked + other.asked == []
