"""A published lake holds the current rows and nothing else, and opens from any static host."""

import json
import re
import shutil

import pyarrow.parquet as pq
import pytest

from tests.bench.http_host import KINDS, SIGNATURE, serving
from tests.bench.lake import Client, Lake, last_rows
from tests.interop.readers import contents, deltalake_rows

# Each `secret-` value sorts last in its column, so that a file's statistics would give it away too.
PAIR = "SELECT * FROM VALUES (1, 'public'), (2, '{}') AS v (id, note)"
SET_UP = [
    f"CREATE TABLE copied TBLPROPERTIES (delta.enableChangeDataFeed = true) AS {PAIR.format('secret-deleted')}",
    "DELETE FROM copied WHERE note = 'secret-deleted'",
    f"CREATE TABLE masked TBLPROPERTIES (delta.enableDeletionVectors = true) AS {PAIR.format('secret-masked')}",
    "DELETE FROM masked WHERE id = 2",
    "CREATE TABLE narrowed TBLPROPERTIES (delta.columnMapping.mode = 'name') "
    "AS SELECT 1 AS id, 'public' AS note, 'secret-column' AS extra",
    "ALTER TABLE narrowed DROP COLUMN extra",
    "CREATE TABLE nested TBLPROPERTIES (delta.columnMapping.mode = 'name') "
    "AS SELECT 1 AS id, named_struct('note', 'public', 'extra', 'secret-field') AS inner",
    "ALTER TABLE nested DROP COLUMN inner.extra",
    "CREATE TABLE parted PARTITIONED BY (note) TBLPROPERTIES (delta.checkpointInterval = 1) "
    f"AS {PAIR.format('secret-version')}",
    "INSERT OVERWRITE parted VALUES (1, 'a b/50%')",
    "CREATE SCHEMA gold",
    "CREATE SCHEMA vacant",
    "CREATE MATERIALIZED LAKE VIEW gold.checked (CONSTRAINT early CHECK (id < 2) ON MISMATCH DROP) "
    "AS SELECT id, note FROM masked UNION ALL SELECT 2, concat('secret', '-dropped')",
    "CREATE VIEW gold.plain AS SELECT * FROM copied",
    "CREATE MATERIALIZED LAKE VIEW gold.child AS SELECT * FROM gold.checked UNION SELECT * FROM gold.plain",
    # Its run's record quotes the row.
    "CREATE TABLE feed AS SELECT 1 AS id, 'public' AS note",
    "CREATE MATERIALIZED LAKE VIEW gold.strict (CONSTRAINT early CHECK (id < 2)) AS SELECT * FROM feed",
    "INSERT INTO feed VALUES (2, 'secret-refused')",
]
PUBLIC = [{"id": 1, "note": "public"}]
TABLES = {
    **dict.fromkeys(("copied", "masked", "narrowed", "feed", "gold.checked", "gold.child", "gold.strict"), PUBLIC),
    "nested": [{"id": 1, "inner": {"note": "public"}}],
    "parted": [{"id": 1, "note": "a b/50%"}],
}
IN_HISTORY = {"deleted", "masked", "column", "field", "version", "refused"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("source"))
    lake.sql(*SET_UP)
    assert "secret-refused" in lake.attempt("refresh").stdout
    lake.sql("DELETE FROM feed WHERE id = 2", "REFRESH MATERIALIZED LAKE VIEWS")
    (lake.root / "Files").mkdir(exist_ok=True)
    (lake.root / "Files/raw.csv").write_text("note\nsecret-file\n")
    return lake


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hosted")) as host:
        yield host


@pytest.fixture(scope="module")
def site(source, host):
    source.run("publish", str(host.folder / "site"))
    return Lake(host.folder / "site")


def secrets_in(root):
    """Looks at names, bytes and decoded Parquet."""
    texts = []
    for name, raw in contents(root).items():
        texts += [str(name), raw.decode("latin-1")]
        if raw.startswith(b"PAR1"):
            texts.append(str(pq.ParquetFile(root / name).read().to_pylist()))
    return set(re.findall(f"secret-({'|'.join([*IN_HISTORY, 'dropped', 'file'])})", "\n".join(texts)))


def every_table(client):
    printed = client.run("sql", ";".join(f"SELECT * FROM {table}" for table in TABLES))
    return dict(zip(TABLES, (result["rows"] for result in json.loads(printed)["resultSets"]), strict=True))


def test_only_current_rows_are_published(source, site):
    assert secrets_in(source.root) == {*IN_HISTORY, "dropped", "file"}
    assert secrets_in(site.root) == set()


@pytest.mark.parametrize(
    ("option", "secrets", "query", "rows"),
    [
        ("--files", {"file"}, "SELECT count(*) AS n FROM csv.`Files/raw.csv`", [{"n": 2}]),
        ("--dropped-rows", {"dropped"}, "SELECT id FROM dropped_rows('gold.checked')", [{"id": 2}]),
        ("--history", IN_HISTORY, "SELECT count(*) AS n FROM parted VERSION AS OF 0", [{"n": 2}]),
    ],
)
def test_an_option_adds_only_what_it_names_until_the_next_publishing(source, host, option, secrets, query, rows):
    folder = host.folder / option.lstrip("-")
    source.run("publish", str(folder), option)
    assert secrets_in(folder) == secrets
    assert Client(host.url(folder)).sql(query) == rows
    source.run("publish", str(folder))
    assert secrets_in(folder) == set()


@pytest.mark.parametrize("kind", KINDS)
def test_a_published_lake_opens_on_each_kind_of_host(site, host, kind):
    assert every_table(Client(host.url(site.root, kind))) == TABLES


def test_the_catalog_is_whole_and_no_view_is_stale(source, site, host):
    remote = Client(host.url(site.root))
    catalog = "SHOW SCHEMAS; SHOW TABLES; SHOW TABLES IN gold; SELECT * FROM gold.plain; SELECT * FROM sys.lineage"
    assert remote.run("sql", catalog) == source.run("sql", catalog)
    nodes = json.loads(remote.run("lineage"))["nodes"]
    states = {node["name"]: (node["stale"], node["problem"]) for node in nodes if node["sources"]}
    assert states == dict.fromkeys(("gold.checked", "gold.child", "gold.strict"), (False, None))


def test_deltalake_reads_each_table_under_its_old_id_and_version(source, site):
    assert {table: deltalake_rows(site, table) for table in TABLES} == TABLES
    for table in TABLES:
        published, original = site.delta_table(table), source.delta_table(table)
        assert (published.metadata().id, published.version()) == (original.metadata().id, original.version())


def test_a_host_that_hides_underscores_is_told_not_to(site):
    assert (site.root / ".nojekyll").is_file()


def test_a_lake_on_a_host_refuses_writes(site, host):
    assert "STORAGE_ERROR" in Client(host.url(site.root)).refusal("sql", "INSERT INTO copied VALUES (3, 'new')")


@pytest.mark.parametrize("kind", ["plain", "forbidden", "fallback"])
def test_an_address_with_no_lake_is_an_error(host, kind):
    assert "PATH_NOT_FOUND" in Client(host.url(host.folder / "nowhere", kind)).refusal("sql", "SHOW TABLES")


def test_a_downloaded_copy_can_be_written_and_refreshed(site, tmp_path):
    copy = Lake(shutil.copytree(site.root, tmp_path / "copy"))
    copy.sql("INSERT INTO copied VALUES (3, 'new')")
    policies = {row["view"]: row["policy"] for row in last_rows(copy.run("refresh"))}
    assert policies == {"gold.checked": "NoRefresh", "gold.child": "FullRefresh", "gold.strict": "NoRefresh"}
    assert deltalake_rows(copy, "gold.child") == [*PUBLIC, {"id": 3, "note": "new"}]


def test_a_shortcut_is_published_without_its_key_or_its_rows(source, host, tmp_path):
    far = shutil.copytree(source.table_folder("copied"), host.folder / "far")
    secret = {"MLV_SECRET_FAR": host.url(far, "signed")}
    lake, site = Lake(tmp_path, secret), host.folder / "with-shortcut"
    lake.sql(
        f"CREATE SHORTCUT dbo.far TO '{host.url(far, 'signed').partition('?')[0]}' WITH (CREDENTIAL far)",
        f"PUBLISH LAKE TO '{site}'",
    )
    assert [name for name, raw in contents(site).items() if SIGNATURE.encode() in raw or raw[:4] == b"PAR1"] == []
    assert Client(host.url(site), secret).sql("SELECT * FROM far") == PUBLIC


def test_publishing_again_removes_what_is_gone(lake, tmp_path):
    site = Lake(tmp_path / "site")
    publish = f"PUBLISH LAKE TO '{site.root}'"
    tables = {"kept": "secret-deleted", "gone": "secret-version", "remade": "secret-masked"}
    lake.sql(*(f"CREATE TABLE {table} AS {PAIR.format(secret)}" for table, secret in tables.items()), publish)
    assert secrets_in(site.root) == {"deleted", "version", "masked"}
    lake.sql(
        "DELETE FROM kept WHERE id = 2",
        "DROP TABLE gone",
        # At the same version as before, but another table.
        "DROP TABLE remade",
        "CREATE TABLE remade AS SELECT * FROM kept",
        publish,
    )
    assert secrets_in(site.root) == set()
    assert [row["tableName"] for row in site.sql("SHOW TABLES")] == ["kept", "remade"]
    assert deltalake_rows(site, "kept") == deltalake_rows(site, "remade") == PUBLIC


def test_publishing_again_keeps_the_users_own_files(lake, tmp_path):
    site = tmp_path / "site"
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", f"PUBLISH LAKE TO '{site}'")
    own = {"index.html": b"<p>Our data", ".git/HEAD": b"ref: refs/heads/main"}
    (site / ".git").mkdir()
    for name, text in own.items():
        (site / name).write_bytes(text)
    lake.sql("DROP TABLE t", f"PUBLISH LAKE TO '{site}'")
    assert {name: (site / name).read_bytes() for name in own} == own


@pytest.mark.parametrize("destination", ["another lake", "another tool's tables", "the lake itself"])
def test_a_foreign_folder_is_not_overwritten(lake, tmp_path, destination):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "INSERT OVERWRITE t VALUES (2)")
    other = lake if destination == "the lake itself" else Lake(tmp_path / "other")
    other.sql("CREATE TABLE theirs AS SELECT 3 AS id")
    if destination == "another tool's tables":
        shutil.rmtree(other.root / "_mlv")
    before = contents(other.root)
    error_class = "MLV_INVALID_PATH" if other is lake else "PATH_ALREADY_EXISTS"
    assert error_class in lake.refusal("publish", str(other.root))
    assert contents(other.root) == before
