"""`--spark` on a real Spark 4 with two executor processes. All but the first test need MLV_FULL=1."""

import os
import random
import re
import shutil
import signal
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tests.bench import pipeline
from tests.bench.lake import Lake, last_rows
from tests.interop import spark_server
from tests.interop.operations import NO_SAFETY_CHECK, PATIENCE_SECONDS, age, eventually, runs, started
from tests.interop.readers import live_files, query, strict_json
from tests.interop.refreshing import by_view, failed_refresh, refresh, stored, table, view
from tests.interop.served import LOOPBACK, serving
from tests.interop.values import ALL_TYPES, bag, draw, literal, sql_type

IS_FULL = os.environ.get("MLV_FULL") == "1"
long = pytest.mark.skipif(not IS_FULL, reason="needs MLV_FULL=1")
# After this long, two minutes by default, Spark ends a reattachable stream as if its job were done.
STREAM_DURATION, STREAM_SECONDS = "spark.connect.execute.reattachable.senderMaxStreamDuration", 2
# Of millions of pairs, more than any test would wait for.
ENDLESS = 100_000
AWKWARD_TEXTS = ["a b", "10:30", "50%", "%20", "a/b", "a+b", "k=v", "a#b?c", "é 山田 😀", "null", "..", "[x]*", "{a,b}"]
AWKWARD_TEXTS += ["it's", "a\\b", "_hidden", "007", "${x}"]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not spark_server.is_installed() and not IS_FULL and not os.environ.get("CI"):
        pytest.skip("Spark 4 is missing: ./dev test --full installs it")
    folder = tmp_path_factory.mktemp("spark")
    settings = {**spark_server.QUICK_START, STREAM_DURATION: f"{STREAM_SECONDS}s"}
    with spark_server.spark_server(folder, spark_server.TWO_EXECUTORS, settings) as server:
        yield server


def on_spark(lake, spark, *options):
    return by_view(last_rows(lake.run("refresh", "--spark", spark.address, *options)))


def rows_and_types(lake, name):
    rows = query(lake.delta_table(name))
    return rows.schema, bag(rows)


def assert_same_on_spark(lake, spark, *names):
    """Of views that mlv computed last."""
    expected = {name: rows_and_types(lake, name) for name in names}
    on_spark(lake, spark, "--full", *names)
    for name in names:
        assert rows_and_types(lake, name) == expected[name]
        assert all("spark-" in str(path.relative_to(lake.root)) for path in live_files(lake, name))
    lake.run("refresh", "--verify")


def assert_true_statistics(lake, name):
    for path, add in live_files(lake, name).items():
        statistics, rows = strict_json(add["stats"]), pq.ParquetFile(path).read()
        assert (statistics["numRecords"], add["size"]) == (len(rows), path.stat().st_size)
        for field, column in zip(rows.schema, rows.columns, strict=True):
            assert statistics["nullCount"][field.name] == column.null_count
            if (values := column.drop_null().to_pylist()) and not pa.types.is_boolean(field.type):
                spelt = str if pa.types.is_date(field.type) else lambda value: value
                bounds = statistics["minValues"][field.name], statistics["maxValues"][field.name]
                assert bounds == (spelt(min(values)), spelt(max(values)))


def stray_files(lake, name="v"):
    """What Spark wrote that no version of the view holds."""
    folder = lake.table_folder(name)
    log = "".join(path.read_text() for path in folder.glob("_delta_log/*.json"))
    return [path for path in folder.glob("spark-*/**/*") if path.is_file() and path.name not in log]


def kill_a_writer(spark, folder, process):
    """Kills an executor whose task has begun a file in `folder`, and gives that task's id."""
    executors = spark.executors()
    assert len(executors) == 2
    while process.poll() is None:
        with suppress(FileNotFoundError):
            for file in folder.glob("spark-*/_temporary/*/_temporary/attempt_*/*/part-*"):
                task = file.parts[-3].rpartition("_")[2]
                [executor] = re.findall(rf"Starting task .* \(TID {task}\) \(\S+ ?executor (\d+)", spark.log())
                os.kill(executors[executor], signal.SIGKILL)
                return task
        time.sleep(0.01)
    pytest.fail(f"no task was seen writing:\n{process.stderr.read()}")


def test_the_medallion_survives_a_killed_executor_with_the_same_rows_and_drop_counts(lake, spark):
    pipeline.build_in_lake(lake, 0.01)
    local = by_view(last_rows(lake.run("refresh", "--full")))
    expected = {name: rows_and_types(lake, name) for name in local}

    with started(lake, "refresh", "--full", "--spark", spark.address) as process:
        task = kill_a_writer(spark, lake.table_folder("silver.lines"), process)
        printed, errors = process.communicate(timeout=10 * PATIENCE_SECONDS)
    assert process.returncode == 0, errors
    assert re.search(rf"Lost task .* \(TID {task}\) .*ExecutorLostFailure", spark.log())

    pipeline.require_full_refresh(last_rows(printed))
    assert local["silver.lines"]["rows_dropped"] > 0
    for name, report in by_view(last_rows(printed)).items():
        assert [report[count] for count in ("rows_added", "rows_dropped")] == [
            local[name][count] for count in ("rows_added", "rows_dropped")
        ]
        assert rows_and_types(lake, name) == expected[name]
        assert_true_statistics(lake, name)
        assert stray_files(lake, name) == []


@long
def test_only_the_views_below_a_change_reach_spark(lake, spark):
    lake.sql(table("t", "(1, 1)"), table("u", "(2, 2)"), view("SELECT * FROM t"), view("SELECT * FROM u", "w"))
    jobs = spark.log().count("Got job")
    assert {report["policy"] for report in on_spark(lake, spark).values()} == {"NoRefresh"}
    assert spark.log().count("Got job") == jobs

    lake.sql("INSERT INTO t VALUES (3, 3)")
    reports = on_spark(lake, spark)
    assert (reports["v"]["policy"], reports["w"]["policy"]) == ("FullRefresh", "NoRefresh")
    assert stored(lake) == {(1, 1): 1, (3, 3): 1}
    assert refresh(lake)["v"]["policy"] == "NoRefresh"


@long
@pytest.mark.parametrize("policy", ["auto", "incremental"])
def test_local_and_spark_refreshes_alternate(lake, spark, policy):
    lake.sql(
        table("t", "(1, 10), (2, 20), (2, -1)"),
        view("SELECT * FROM t", clauses="(CONSTRAINT positive CHECK (x > 0) ON MISMATCH DROP)", policy=policy),
        view("SELECT k, sum(x) AS total, avg(x) AS mean FROM v GROUP BY k", "w", policy=policy),
    )
    lake.sql("INSERT INTO t VALUES (1, 30), (3, -3)")
    on_spark(lake, spark, "--verify")
    assert stored(lake, "w") == {(1, 40, 20): 1, (2, 20, 20): 1}

    assert "Spark computed it last" in refresh(lake, "DELETE FROM t WHERE x = 10")["w"]["reason"]
    assert stored(lake, "w") == {(1, 30, 30): 1, (2, 20, 20): 1}
    report = refresh(lake, "INSERT INTO t VALUES (2, 40)")["w"]
    assert policy == "auto" or report["policy"] == "IncrementalRefresh"

    # A child that mlv follows in part, below a parent that Spark rebuilt.
    lake.sql("UPDATE t SET x = 5 WHERE k = 3")
    on_spark(lake, spark, "v")
    refresh(lake)
    assert stored(lake, "w") == {(1, 30, 30): 1, (2, 60, 30): 1, (3, 5, 5): 1}
    assert lake.sql("SELECT k, x FROM dropped_rows('v')") == [{"k": 2, "x": -1}]


@long
def test_a_broken_fail_constraint_shows_its_row_and_keeps_the_old_version(lake, spark):
    checks = "(CONSTRAINT small CHECK (x < 100) ON MISMATCH DROP, CONSTRAINT has_key CHECK (k IS NOT NULL))"
    lake.sql(table("t", "(1, 1)"), view("SELECT * FROM t", clauses=checks), view("SELECT * FROM v", "w"))
    version = lake.delta_table("v").version()
    lake.sql("INSERT INTO t VALUES (2, 2), (NULL, 777)")

    reports = failed_refresh(lake, "--spark", spark.address)
    assert (reports["v"]["status"], reports["w"]["status"]) == ("Failed", "Skipped")
    assert all(text in reports["v"]["error"] for text in ("has_key", "777"))
    assert (lake.delta_table("v").version(), stored(lake), stray_files(lake)) == (version, {(1, 1): 1}, [])


@long
def test_dropped_rows_are_counted_and_kept_as_they_are_locally(lake, spark):
    checks = (
        "(CONSTRAINT even CHECK (id % 2 = 0) ON MISMATCH DROP, CONSTRAINT named CHECK (name <> '') ON MISMATCH DROP)"
    )
    select = "SELECT id, IF(id % 5 = 0, NULL, 'n') AS name, id % 3 AS k FROM t"
    lake.sql(
        "CREATE TABLE t AS SELECT id FROM range(50000)",
        view(f"{select} WHERE id < 30", clauses=f"{checks} PARTITIONED BY (k)"),
        view(select, "many", checks),
    )

    def drops():
        counts = (
            "SELECT view, rows_dropped, violations FROM sys.view_runs "
            "WHERE policy = 'FullRefresh' ORDER BY started_at DESC LIMIT 2"
        )
        return (
            by_view(lake.sql(counts)),
            lake.sql("SELECT * FROM dropped_rows('v') ORDER BY id"),
            lake.sql("SELECT count(*) AS kept FROM dropped_rows('many')"),
        )

    expected = drops()
    assert [expected[0][name]["rows_dropped"] for name in ("v", "many")] == [18, 30000]
    assert_same_on_spark(lake, spark, "v", "many")
    assert drops() == expected
    assert stray_files(lake) == []


@long
def test_a_vacuum_deletes_sparks_old_files_and_those_of_a_lost_run(lake, spark):
    lake.sql(table("t", "(1, 1)"), view("SELECT * FROM t", clauses="PARTITIONED BY (k)"))
    on_spark(lake, spark, "--full")
    [replaced] = live_files(lake, "v")
    lost = lake.table_folder("v") / "spark-0" / replaced.relative_to(replaced.parents[2])
    lost.parent.mkdir(parents=True)
    age(Path(shutil.copy(replaced, lost)), days=30)
    on_spark(lake, spark, "--full")
    lake.sql(NO_SAFETY_CHECK, "VACUUM v RETAIN 0 HOURS")
    assert set(lake.table_folder("v").glob("spark-*/**/*.parquet")) == set(live_files(lake, "v"))
    assert stored(lake) == {(1, 1): 1}


@long
def test_an_error_on_spark_is_quoted_and_keeps_the_old_version(lake, spark):
    lake.sql(table("t", "(1, 1)"), view("SELECT IF(x > 1, raise_error('too large'), x) AS x FROM t"))
    lake.sql("INSERT INTO t VALUES (2, 2)")
    error = failed_refresh(lake, "--spark", spark.address)["v"]["error"]
    assert "too large" in error
    assert error.count("USER_RAISED_EXCEPTION") == 1
    assert (stored(lake), stray_files(lake)) == ({(1,): 1}, [])


@long
@pytest.mark.parametrize("writer", ["mlv", "deltalake"])
def test_awkward_partition_values_survive_in_sources_and_views(lake, spark, writer):
    keys = [*AWKWARD_TEXTS, None]
    if writer == "mlv":
        values = ", ".join(f"({number}, {literal(key, pa.string())})" for number, key in enumerate(keys))
        # As two literals, `${` is no variable.
        values = values.replace("${", "$' '{")
        lake.sql("CREATE TABLE t (id BIGINT, k STRING) PARTITIONED BY (k)", f"INSERT INTO t VALUES {values}")
    else:
        write_deltalake(lake.table_folder("t"), pa.table({"id": range(len(keys)), "k": keys}), partition_by="k")
    lake.sql(view("SELECT id, k FROM t", clauses="PARTITIONED BY (k)"), view("SELECT id, k FROM v", "w"))
    assert_same_on_spark(lake, spark, "v", "w")
    assert stored(lake, "w") == dict.fromkeys(enumerate(keys), 1)
    assert stray_files(lake) == []

    # deltalake's own `remove` must meet the paths that mlv logged.
    lake.delta_table("v").delete()
    assert not stored(lake)


@long
def test_partitions_of_other_types_survive(lake, spark):
    lake.sql(
        "CREATE TABLE t (day DATE, id INT, flag BOOLEAN, n BIGINT, price DECIMAL(5,2), ratio DOUBLE) "
        "PARTITIONED BY (n, flag, day, price, ratio)",
        "INSERT INTO t VALUES (DATE '0001-01-01', 1, true, -1, 1.50, 1e7), (NULL, 2, NULL, NULL, NULL, NULL), "
        "(DATE '9999-12-31', 3, false, 9223372036854775807, -0.01, -1.5)",
        view("SELECT *, IF(id = 1, '', 'x') AS text FROM t", clauses="PARTITIONED BY (flag, day, n, text)"),
    )
    assert_same_on_spark(lake, spark, "v")


@long
def test_awkward_names_of_folders_and_columns_reach_spark(tmp_path, spark):
    lake = Lake(tmp_path / "a lake [1] 50% é")
    lake.sql(
        "CREATE TABLE t (`select` INT, `a.b` STRING, `Größe` INT) PARTITIONED BY (`a.b`)",
        "INSERT INTO t VALUES (1, 'x', 2)",
        view("SELECT * FROM t -- to the end of the line", clauses="PARTITIONED BY (`Größe`, `a.b`)"),
    )
    assert_same_on_spark(lake, spark, "v")


@long
def test_a_column_mapped_source_is_read_by_its_present_names(lake, spark):
    lake.sql(
        "CREATE TABLE t (id INT, old STRING, gone INT, s STRUCT<a: INT, b: ARRAY<STRUCT<c: INT>>>, k STRING) "
        "PARTITIONED BY (k) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
        "INSERT INTO t VALUES (1, 'x', 7, named_struct('a', 1, 'b', array(named_struct('c', 2))), 'p')",
        "ALTER TABLE t RENAME COLUMN old TO `new name`",
        "ALTER TABLE t DROP COLUMN gone",
        "ALTER TABLE t ADD COLUMN gone INT",
        "INSERT INTO t VALUES (2, 'y', NULL, 'q', 8)",
        view("SELECT id, `new name` AS name, gone, s, s.b[0].c AS c, k FROM t"),
    )
    assert_same_on_spark(lake, spark, "v")


@long
def test_every_type_crosses_both_ways(lake, spark):
    rng = random.Random(1)
    columns = ", ".join(f"c{at} {sql_type(kind)}" for at, kind in enumerate(ALL_TYPES))
    rows = ", ".join(f"({', '.join(literal(draw(rng, kind), kind) for kind in ALL_TYPES)})" for _ in range(30))
    lake.sql(table("t", rows, columns), view("SELECT * FROM t"))
    assert_same_on_spark(lake, spark, "v")

    # Each value is found by a filter, so no file's bounds leave it out.
    for at, kind in enumerate(ALL_TYPES):
        if not pa.types.is_nested(kind):
            count = "SELECT count(*) AS n FROM {} WHERE c{} = {}"
            values = {literal(value, kind) for value in query(lake.delta_table("t"))[f"c{at}"].to_pylist()}
            counts = {name: ", ".join(f"({count.format(name, at, value)})" for value in values) for name in "tv"}
            assert lake.sql(f"SELECT array({counts['t']}) = array({counts['v']}) AS same") == [{"same": True}]


@long
def test_empty_sources_and_results_give_empty_views(lake, spark):
    lake.sql(
        table("t", "(1, 1)"),
        "CREATE TABLE u (k INT, s STRUCT<a: INT>) PARTITIONED BY (k)",
        view("SELECT * FROM t WHERE x = 1"),
        view("SELECT count(s.a) AS n FROM u", "w"),
        "UPDATE t SET x = 2",
    )
    on_spark(lake, spark, "--full")
    assert (stored(lake), stored(lake, "w")) == ({}, {(0,): 1})


@long
def test_plain_views_aliases_and_ctes_resolve_as_they_do_locally(lake, spark):
    lake.sql(
        "CREATE SCHEMA other",
        table("t", "(1, 10), (2, 20)"),
        table("other.t", "(1, 100), (3, 300)"),
        "CREATE VIEW plain (key, doubled) AS SELECT k, x * 2 FROM t",
        "CREATE VIEW deeper AS WITH t AS (SELECT * FROM plain) SELECT * FROM t WHERE key > 1",
        view("SELECT t.k, o.x, p.doubled FROM t JOIN other.t o USING (k) JOIN plain AS p ON p.key = t.k", "aliases"),
        view(
            "WITH t AS (SELECT k + 1 AS k FROM dbo.t) SELECT 'é t' AS text, k, (SELECT max(doubled) FROM deeper) AS m "
            "FROM t WHERE EXISTS (SELECT 1 FROM other.t i WHERE i.k = t.k)",
            "ctes",
        ),
        view("SELECT * FROM t UNION ALL TABLE other.t", "whole"),
    )
    assert_same_on_spark(lake, spark, "aliases", "ctes", "whole")


@long
@pytest.mark.parametrize(
    "select",
    [
        pytest.param("SELECT dbo.t.k FROM dbo.t", id="qualified_by_its_schema"),
        pytest.param("SELECT t.k FROM t TABLESAMPLE (100 PERCENT)", id="tablesample"),
        pytest.param("SELECT * FROM t PIVOT (sum(x) FOR k IN (1 AS one, 2 AS two))", id="pivot"),
        pytest.param(
            "SELECT encode('é', 'US-ASCII') AS bytes, decode(X'FF', 'UTF-8') AS text, map(-0.0D, k) AS keyed FROM t",
            id="spark_4s_new_defaults",
        ),
    ],
)
def test_a_query_means_the_same_on_spark(lake, spark, select):
    lake.sql(table("t", "(1, 10)"), view(select))
    assert_same_on_spark(lake, spark, "v")


@long
def test_two_tables_of_one_name_are_told_apart_or_refused(lake, spark):
    lake.sql(
        "CREATE SCHEMA other",
        table("t", "(1, 10), (2, 20)"),
        table("other.t", "(1, 100)"),
        view("SELECT k FROM dbo.t WHERE EXISTS (SELECT 1 FROM other.t WHERE other.t.k = dbo.t.k)"),
    )
    finished = lake.attempt("refresh", "--full", "--spark", spark.address)
    assert finished.returncode == 0 or "MLV_NOT_ON_SPARK" in finished.stderr
    assert stored(lake) == {(1,): 1}


@long
def test_the_views_time_zone_goes_along_and_ansi_is_off(lake, spark):
    lake.sql(
        table("t", "(TIMESTAMP '2026-07-01 23:30:00Z', 2147483647, 'x')", "seen TIMESTAMP, n INT, text STRING"),
        "SET spark.sql.session.timeZone = Asia/Tokyo",
        "CREATE VIEW plain AS SELECT *, hour(seen) AS hour, n + 1 AS wrapped FROM t",
        view("SELECT hour, CAST(seen AS STRING) AS shown, wrapped, n / 0 AS ratio, int(text) AS number FROM plain"),
    )
    assert_same_on_spark(lake, spark, "v")
    assert stored(lake) == {(8, "2026-07-02 08:30:00", -(2**31), None, None): 1}


SELECT_ALL = view("SELECT * FROM t")
REFUSALS = {
    "has deletion vectors": [
        "CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS SELECT id FROM range(1000)",
        "DELETE FROM t WHERE id = 1",
        SELECT_ALL,
    ],
    "maps its columns by id": [
        "CREATE TABLE t TBLPROPERTIES ('delta.columnMapping.mode' = 'id') AS SELECT 1 AS id",
        SELECT_ALL,
    ],
    "has a CHAR column": [table("t", "('a')", "code CHAR(3)"), SELECT_ALL],
    "partitioned by a timestamp": ["CREATE TABLE t (id INT, seen TIMESTAMP) PARTITIONED BY (seen)", SELECT_ALL],
    "partitioned by what is no string": [view("SELECT 1 AS id, 1.5 AS price", clauses="PARTITIONED BY (price)")],
    "it has column mapping": [
        "CREATE MATERIALIZED LAKE VIEW v TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT 1 AS id"
    ],
    "has other settings": [
        "CREATE VIEW t AS SELECT 1 AS id",
        "SET spark.sql.session.timeZone = Asia/Tokyo",
        SELECT_ALL,
    ],
    "it reads sys.views": [view("SELECT count(*) AS n FROM sys.views")],
    "it reads csv": ["LAND CSV IN 'Files/a' AS SELECT 1 AS id", view("SELECT * FROM csv.`Files/a`")],
    "it reads dropped_rows": [
        view("SELECT 1 AS id", "u", "(CONSTRAINT c CHECK (id > 1) ON MISMATCH DROP)"),
        view("SELECT id FROM dropped_rows('u')"),
    ],
}


@long
@pytest.mark.parametrize("reason", REFUSALS)
def test_what_spark_would_read_wrongly_is_refused_by_name(lake, spark, reason):
    lake.sql(*REFUSALS[reason])
    version = lake.delta_table("v").version()
    error = failed_refresh(lake, "--full", "--spark", spark.address, "v")["v"]["error"]
    assert "cannot be refreshed on Spark" in error
    assert reason in error
    assert lake.delta_table("v").version() == version


@long
def test_a_source_is_taken_once_its_deletion_vectors_are_purged(lake, spark):
    lake.sql(*REFUSALS["has deletion vectors"], "REORG TABLE t APPLY (PURGE)")
    assert_same_on_spark(lake, spark, "v")


@contextmanager
def refresh_under_way(lake, spark, address, size):
    """mlv, once Spark has begun to count `size` million pairs for `v`, which holds the count 1."""
    # A task looks for its kill between batches of a range, and never within the rows that one row explodes into.
    pairs = "range(1000000) r JOIN sizes s ON xxhash64(r.id, s.id) <> 0"
    lake.sql(
        "CREATE TABLE sizes AS SELECT id FROM range(1)",
        view(f"SELECT count(*) DIV 1000000 AS n FROM {pairs}"),
        f"INSERT OVERWRITE sizes SELECT id FROM range({size})",
    )
    tasks = spark.log().count("Starting task")
    with started(lake, "refresh", "--spark", address) as process:
        # The first task only reads `sizes`.
        eventually(lambda: spark.log().count("Starting task") > tasks + 1)
        yield process


def is_idle(spark):
    log = spark.log()
    begun, ended = (
        set(re.findall(rf"{verb} task .* \(TID (\d+)\)", log)) for verb in ("Starting", "(?:Lost|Finished)")
    )
    return begun <= ended


@long
def test_an_interrupt_ends_the_job_on_spark(lake, spark):
    with refresh_under_way(lake, spark, spark.address, ENDLESS) as process:
        kills = spark.log().count("TaskKilled")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) != 0
    eventually(lambda: spark.log().count("TaskKilled") > kills and is_idle(spark))
    assert runs(lake)[0]["status"] == "Canceled"
    assert stored(lake) == {(1,): 1}


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__((LOOPBACK, 0), Relay)
        self.port, self.is_cut, self.sockets = port, False, []
        self.address = f"sc://{LOOPBACK}:{self.server_address[1]}"

    def cut(self, for_good=True):
        self.is_cut = for_good
        for connection in list(self.sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        if not self.server.is_cut:
            with socket.create_connection((LOOPBACK, self.server.port)) as onward:
                self.server.sockets += [self.request, onward]
                threading.Thread(target=self.copy, args=(onward, self.request), daemon=True).start()
                self.copy(self.request, onward)

    @staticmethod
    def copy(source, destination):
        with suppress(OSError):
            while data := source.recv(65536):
                destination.sendall(data)


@pytest.fixture
def proxy(spark):
    with Proxy(spark.port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        yield proxy
        proxy.cut()
        proxy.shutdown()


@long
@pytest.mark.parametrize("comes_back", [False, True], ids=["for good", "for a moment"])
def test_a_lost_connection_leaves_the_old_version(lake, spark, proxy, comes_back):
    """Spark goes on with the job, unless mlv can reach it again to end the session."""
    with refresh_under_way(lake, spark, proxy.address, ENDLESS if comes_back else 300) as process:
        proxy.cut(for_good=not comes_back)
        printed, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 1
    assert "MLV_SPARK_FAILED" in errors
    assert by_view(last_rows(printed))["v"]["status"] == "Failed"
    eventually(lambda: is_idle(spark))
    assert stored(lake) == {(1,): 1}

    lake.sql("DELETE FROM sizes WHERE id >= 4")
    on_spark(lake, spark)
    assert stored(lake) == {(4,): 1}


@long
def test_a_job_that_outlasts_its_stream_is_waited_for(lake, spark):
    with refresh_under_way(lake, spark, spark.address, 20) as process:
        executors = spark.executors().values()
        for signal_number, seconds in ((signal.SIGSTOP, 2 * STREAM_SECONDS), (signal.SIGCONT, 0)):
            for executor in executors:
                os.kill(executor, signal_number)
            time.sleep(seconds)
        _, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 0, errors
    assert stored(lake) == {(20,): 1}


@long
def test_a_server_refreshes_on_spark_and_answers_queries_itself(lake, spark):
    lake.sql(table("t", "(1, 1)"), SELECT_ALL)
    with serving(lake, "--spark", spark.address) as server:
        [report] = server.sql("INSERT INTO t VALUES (2, 2)", "REFRESH MATERIALIZED LAKE VIEWS")
        assert "on Spark" in report["reason"]
        server.sql(view("SELECT sum(x) AS total FROM v", "w"))
        jobs = spark.log().count("Got job")
        assert server.sql("SELECT total FROM w") == [{"total": 3}]
        assert spark.log().count("Got job") == jobs
    assert all("spark-" in str(path.relative_to(lake.root)) for name in "vw" for path in live_files(lake, name))
