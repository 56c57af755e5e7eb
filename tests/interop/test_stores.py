"""One suite that disk, Azure and S3 all pass, as the lake and as a source."""

import base64
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tests.bench.lake import Client, Lake, last_rows
from tests.interop import emulators
from tests.interop.readers import read_all

# S3 is last, because SeaweedFS holds back writes for its first 15 seconds.
STARTERS = {"disk": emulators.disk, "azure": emulators.azure, "s3": emulators.s3}
WRONG_KEY = base64.b64encode(b"a key that opens nothing").decode()
AWKWARD = ["a b", "a/b", "50%", "%2F", "a+b", "a=b&c", "what?#", "x:y*", "[a]{b}", "é漢😀", "..", None]
AWKWARD_ROWS = [{"id": number, "part": part} for number, part in enumerate(AWKWARD)]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(start(tmp_path_factory.mktemp(name)))
            for name, start in reversed(STARTERS.items())
            if not emulators.why_missing(name)
        }


def pick(stores, name):
    if reason := emulators.why_missing(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return stores[name]


@pytest.fixture(scope="module", params=STARTERS)
def store(stores, request):
    return pick(stores, request.param)


@pytest.fixture(params=["azure", "s3"])
def cloud(stores, request):
    return pick(stores, request.param)


@pytest.fixture
def folder():
    return uuid.uuid4().hex


def ids(rows):
    return [row["id"] for row in rows]


def agreed_rows(store, folder, table):
    """The rows of a table in `dbo`, which mlv and deltalake must read alike."""
    rows = store.lake(folder).sql(f"SELECT * FROM {table} ORDER BY id")
    assert read_all(store.delta_table(f"{folder}/Tables/dbo/{table}")).to_pylist() == rows
    return rows


def append_with_deltalake(store, path, rows, **options):
    write_deltalake(
        store.url(path), pa.Table.from_pylist(rows), mode="append", storage_options=store.variables, **options
    )


def assert_no_key(store, text, *lakes):
    stored = [path.read_bytes() for lake in lakes for path in lake.root.rglob("*") if path.is_file()]
    for key in (*store.keys, WRONG_KEY):
        assert key not in text
        assert not any(key.encode() in contents for contents in stored)


@pytest.mark.parametrize("vectors", ["false", "true"], ids=["copy-on-write", "deletion vectors"])
def test_rows_change_and_old_versions_stay_readable(store, folder, vectors):
    lake = store.lake(folder)
    lake.sql(
        f"CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = {vectors}) AS SELECT id, 0 AS n FROM range(4)",
        "INSERT INTO t VALUES (4, 0)",
        "UPDATE t SET n = 1 WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        "MERGE INTO t USING (SELECT * FROM VALUES (3, 2), (5, 2) AS v (id, n)) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    )
    assert {row["id"]: row["n"] for row in agreed_rows(store, folder, "t")} == {0: 0, 1: 1, 3: 2, 4: 0, 5: 2}
    assert ids(lake.sql("SELECT id FROM t VERSION AS OF 3 ORDER BY id")) == [0, 1, 3, 4]
    [moment] = lake.sql("SELECT timestamp AS at FROM (DESCRIBE HISTORY t) WHERE version = 1")
    lake.sql(f"RESTORE t TO TIMESTAMP AS OF '{moment['at']}'")
    assert agreed_rows(store, folder, "t") == [{"id": number, "n": 0} for number in range(5)]


def test_awkward_partition_values_survive_writes_and_a_rename(store, folder):
    append_with_deltalake(store, f"{folder}/Tables/dbo/theirs", AWKWARD_ROWS, partition_by="part")
    lake = store.lake(folder)
    lake.sql("CREATE TABLE ours PARTITIONED BY (part) AS SELECT * FROM theirs")
    assert agreed_rows(store, folder, "ours") == AWKWARD_ROWS
    for table in ("ours", "theirs"):
        lake.sql(f"DELETE FROM {table} WHERE part = 'a b'", f"ALTER TABLE {table} RENAME TO {table}_moved")
        assert agreed_rows(store, folder, f"{table}_moved") == AWKWARD_ROWS[1:]
        assert store.paths(f"{folder}/Tables/dbo/{table}") == []


def test_a_checkpoint_stands_in_for_the_commits_before_it(store, folder):
    store.lake(folder).sql(
        "CREATE TABLE t (id INT) TBLPROPERTIES (delta.checkpointInterval = 3)",
        *(f"INSERT INTO t VALUES ({number})" for number in range(4)),
    )
    for version in range(3):
        store.write(f"{folder}/Tables/dbo/t/_delta_log/{version:020}.json", b"unreadable")
    assert ids(agreed_rows(store, folder, "t")) == [0, 1, 2, 3]


def test_a_drop_deletes_one_tables_files_and_frees_its_name(store, folder):
    lake = store.lake(folder)
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE t2 AS SELECT 2 AS id", "DROP TABLE t")
    assert store.paths(f"{folder}/Tables/dbo/t") == []
    assert [row["tableName"] for row in lake.sql("SHOW TABLES")] == ["t2"]
    assert ids(
        lake.sql("CREATE TABLE t AS SELECT 3 AS id", "SELECT * FROM t2 UNION ALL SELECT * FROM t ORDER BY id")
    ) == [2, 3]


def test_a_view_follows_files_loaded_from_the_lake(store, folder):
    lake, load = store.lake(folder), "COPY INTO t FROM 'Files/in/' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')"
    lake.sql(
        "CREATE TABLE t (id INT)",
        "CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT positive CHECK (id > 0) ON MISMATCH DROP) AS SELECT id FROM t",
    )
    store.write(f"{folder}/Files/in/a.csv", b"id\n1\n-2\n3\n")
    lake.sql(load)
    assert [row["policy"] for _ in range(2) for row in last_rows(lake.run("refresh"))] == ["FullRefresh", "NoRefresh"]
    assert ids(agreed_rows(store, folder, "v")) == [1, 3]
    assert ids(lake.sql("SELECT id FROM dropped_rows('v')")) == [-2]


def test_writers_on_different_machines_lose_no_commit(store, folder, tmp_path):
    """They share no lease on a cloud store, so only its put-if-absent orders them."""
    writers, rounds = 3, 3
    store.lake(folder).sql("CREATE TABLE t AS SELECT 0L AS id, 0L AS n")

    def write(writer):
        home = tmp_path / str(writer)
        home.mkdir()
        own_folders = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"), str(home))
        machine = Client(store.url(folder), {**store.variables, **own_folders})
        machine.sql(*[f"INSERT INTO t VALUES ({writer}, 1); UPDATE t SET n = n + 1 WHERE id = 0"] * rounds)

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(1, writers + 1)))
    appended = [{"id": writer, "n": 1} for writer in range(1, writers + 1) for _ in range(rounds)]
    assert agreed_rows(store, folder, "t") == [{"id": 0, "n": writers * rounds}, *appended]
    assert store.delta_table(f"{folder}/Tables/dbo/t").version() == 2 * writers * rounds


def test_a_shortcut_follows_its_table_and_never_changes_it(store, folder, tmp_path):
    lake = Lake(tmp_path, store.variables)
    append_with_deltalake(store, folder, AWKWARD_ROWS[:-1], partition_by="part")
    lake.sql(
        f"CREATE SHORTCUT dbo.far TO '{store.url(folder)}'", "CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM far"
    )
    append_with_deltalake(store, folder, [{"id": 99, "part": "late"}], partition_by="part")
    files = store.paths(folder)
    assert lake.sql("REFRESH MATERIALIZED LAKE VIEWS", "SELECT * FROM v ORDER BY id") == [
        *AWKWARD_ROWS[:-1],
        {"id": 99, "part": "late"},
    ]
    assert lake.sql("SELECT source FROM sys.lineage") == [{"source": "dbo.far"}]
    assert "MLV_WRITE_NOT_ALLOWED" in lake.refusal("sql", "DELETE FROM far")
    assert [row["tableName"] for row in lake.sql("DROP TABLE far", "SHOW TABLES")] == ["v"]
    assert store.paths(folder) == files
    assert_no_key(store, "", lake)


def test_a_table_is_written_and_read_by_its_address(store, folder, tmp_path):
    lake, table = Lake(tmp_path, store.variables), f"delta.`{store.url(folder)}`"
    lake.sql(f"CREATE TABLE {table} AS SELECT id FROM range(3)", f"DELETE FROM {table} WHERE id = 1")
    append_with_deltalake(store, folder, [{"id": 7}])
    assert ids(lake.sql(f"SELECT id FROM {table} ORDER BY id")) == [0, 2, 7]
    assert ids(lake.sql(f"SELECT id FROM {table} VERSION AS OF 0 ORDER BY id")) == [0, 1, 2]
    assert ids(read_all(store.delta_table(folder)).to_pylist()) == [0, 2, 7]


def test_copy_into_loads_each_file_of_a_folder_once(store, folder, tmp_path):
    lake = Lake(tmp_path, store.variables)
    load = f"COPY INTO t FROM '{store.url(folder)}/in/' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')"
    store.write(f"{folder}/in/day=1/a b.csv", b"id\n1\n")
    store.write(f"{folder}/inside/other.csv", b"id\n9\n")
    lake.sql("CREATE TABLE t (id INT, day INT)", load)
    store.write(f"{folder}/in/day=2/a b.csv", b"id\n2\n")
    assert lake.sql(load, "SELECT * FROM t ORDER BY id") == [{"id": 1, "day": 1}, {"id": 2, "day": 2}]
    assert_no_key(store, "", lake)


def test_a_lake_is_published_to_the_store_and_opened_there(store, folder, tmp_path):
    lake = Lake(tmp_path, store.variables)
    lake.sql("CREATE TABLE t AS SELECT id FROM range(3)", "DELETE FROM t WHERE id = 1")
    lake.run("publish", store.url(folder))
    assert ids(agreed_rows(store, folder, "t")) == [0, 2]


def test_a_missing_table_is_named(store, folder, tmp_path):
    assert folder in Lake(tmp_path, store.variables).explanation(f"SELECT * FROM delta.`{store.url(folder)}`")


def test_a_file_that_goes_up_in_parts_arrives_whole(cloud, folder, tmp_path):
    rows = pa.table({"id": range(24), "noise": [os.urandom(2**20) for _ in range(24)]})
    pq.write_table(rows, tmp_path / "noise.parquet")
    copy = f"CREATE TABLE t AS SELECT * FROM parquet.`{tmp_path}/noise.parquet`"
    cloud.lake(folder).sql(copy, "ALTER TABLE t RENAME TO moved")
    assert read_all(cloud.delta_table(f"{folder}/Tables/dbo/moved")).equals(rows)


def test_a_cloud_lake_stores_no_key(cloud, folder):
    cloud.lake(folder).sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM t")
    assert_no_key(cloud, b"".join(map(cloud.read, cloud.paths(folder))).decode("latin-1"))


def test_a_wrong_key_is_an_error_and_not_an_empty_lake(cloud, folder):
    cloud.lake(folder).sql("CREATE TABLE t AS SELECT 1 AS id")
    error = Client(cloud.url(folder), {**cloud.variables, cloud.key_variable: WRONG_KEY}).refusal("sql", "SHOW TABLES")
    assert "STORAGE_ERROR" in error
    assert_no_key(cloud, error)


def test_a_named_secret_opens_a_shortcut_and_is_never_stored(cloud, folder, tmp_path):
    append_with_deltalake(cloud, f"{folder}/t", [{"id": 1}])
    locked_out = Lake(tmp_path, {**cloud.variables, cloud.key_variable: WRONG_KEY})
    lake = Lake(tmp_path, {**locked_out.variables, "MLV_SECRET_SALES": f"{cloud.url(folder)}?{cloud.grant}"})
    printed = lake.run(
        "sql",
        f"CREATE SHORTCUT dbo.far TO '{cloud.url(folder)}/t' WITH (CREDENTIAL sales);"
        "CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM far; DESCRIBE EXTENDED far; DESCRIBE DETAIL far;"
        "EXPLAIN SELECT * FROM far; SELECT * FROM v",
    )
    assert last_rows(printed) == [{"id": 1}]
    assert "MLV_SECRET_MISSING" in locked_out.refusal("sql", "SELECT * FROM far")
    # One more character spoils the key, and the store's refusal goes into the run's record.
    spoiled = Lake(tmp_path, {**lake.variables, "MLV_SECRET_SALES": lake.variables["MLV_SECRET_SALES"] + "A"})
    refused = spoiled.attempt("refresh", "--full")
    assert "403 Forbidden" in refused.stderr
    assert_no_key(cloud, printed + refused.stdout + refused.stderr + spoiled.run("lineage"), lake)


def test_a_secret_serves_only_under_its_own_address(cloud, folder, tmp_path):
    append_with_deltalake(cloud, f"{folder}/sales2/t", [{"id": 1}])
    secret = f"{cloud.url(folder)}/sales?{cloud.grant}"
    lake = Lake(tmp_path, {**cloud.variables, cloud.key_variable: WRONG_KEY, "MLV_SECRET_SALES": secret})
    script = f"CREATE SHORTCUT dbo.far TO '{cloud.url(folder)}/sales2/t' WITH (CREDENTIAL sales); SELECT * FROM far"
    error = lake.refusal("sql", script)
    assert "MLV_SECRET_MISSING" in error
    assert_no_key(cloud, error, lake)


def test_an_address_with_a_key_is_refused_in_a_shortcut(cloud, folder, tmp_path):
    append_with_deltalake(cloud, folder, [{"id": 1}])
    lake = Lake(tmp_path, cloud.variables)
    error = lake.refusal("sql", f"CREATE SHORTCUT dbo.far TO '{cloud.url(folder)}?{cloud.grant}'")
    assert "MLV_SECRET_IN_DEFINITION" in error
    assert_no_key(cloud, error, lake)


def test_a_sas_address_is_read_over_http(stores, folder, lake):
    azure = pick(stores, "azure")
    append_with_deltalake(azure, folder, AWKWARD_ROWS, partition_by="part")
    url = f"{azure.variables['AZURE_STORAGE_ENDPOINT']}/{emulators.BUCKET}/{folder}?{azure.grant}"
    assert lake.sql(f"CREATE TABLE t AS SELECT * FROM delta.`{url}`", "SELECT * FROM t ORDER BY id") == AWKWARD_ROWS
    assert_no_key(azure, "", lake)
