"""COPY INTO takes each file once, wherever it is and however its path is spelt, and keeps no key."""

import gzip
import os
import secrets
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.bench.http_host import KINDS, SIGNATURE, serving
from tests.bench.lake import Lake
from tests.interop import emulators
from tests.interop.readers import contents, deltalake_ids, read_all

CREATE = "CREATE TABLE t (id INT)"


def put(folder, files):
    """Each file holds one id."""
    for name, number in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f'{{"id": {number}}}\n')


def copy(source, clauses="", target="t"):
    return f"COPY INTO {target} FROM '{source}' FILEFORMAT = JSON {clauses}"


def notices(lake, *statements):
    finished = lake.attempt("sql", ";\n".join(statements))
    assert finished.returncode == 0, finished.stderr
    return finished.stderr


@pytest.fixture
def inbox(lake):
    lake.sql(CREATE)
    return lake.root / "Files/in"


@pytest.mark.parametrize("writer", ["mlv", "deltalake"])
def test_a_checkpoint_remembers_the_loaded_files(lake, inbox, writer):
    if writer == "mlv":
        lake.sql("ALTER TABLE t SET TBLPROPERTIES (delta.checkpointInterval = 4)")
    for number in range(3):
        put(inbox, {f"{number}.json": number})
        lake.sql(copy("Files/in"))
    if writer == "deltalake":
        lake.delta_table("t").create_checkpoint()
    for commit in sorted((lake.table_folder("t") / "_delta_log").glob("*.json"))[:-1]:
        commit.unlink()
    put(inbox, {"3.json": 3})
    lake.sql(copy("Files/in"))
    assert deltalake_ids(lake, "t") == [0, 1, 2, 3]


@pytest.mark.parametrize("place", ["lake/Files/in é", "outside/in é"])
def test_no_spelling_of_a_path_loads_a_file_again(lake, tmp_path, monkeypatch, place):
    folder = tmp_path / place
    lake.sql(CREATE)
    put(folder, {"a b.json": 1})
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(tmp_path)
    spellings = [folder, f"{folder}/", folder / "a b.json", f"{folder}/*.json", folder.as_uri(), f"file:{folder}"]
    spellings += [f"{folder}/../in é", f"{folder.parent}//./in é", f"./{place}", tmp_path / "link"]
    if place.startswith("lake"):
        spellings += ["Files/in é", "Files/./in é/", "Files/in é/a b.json"]
    for spelling in spellings:
        lake.sql(copy(spelling))
        assert deltalake_ids(lake, "t") == [1], spelling
    lake.sql(copy(folder.parent, "FILES = ('in é/a b.json')"), copy(folder.parent, "PATTERN = 'in*/*'"))
    assert lake.delta_table("t").version() == 1


def test_a_lake_that_moves_remembers_its_files(lake, inbox, tmp_path):
    put(inbox, {"a.json": 1})
    lake.sql(copy(inbox))
    moved = Lake(lake.root.rename(tmp_path / "moved"))
    put(moved.root / "Files/in", {"b.json": 2})
    moved.sql(copy("Files/in"))
    assert deltalake_ids(moved, "t") == [1, 2]


def test_an_edit_of_the_same_size_is_named_and_force_loads_it(lake, inbox):
    put(inbox, {"edited.json": 1, "kept.json": 2})
    lake.sql(copy("Files/in"))
    put(inbox, {"edited.json": 3})
    printed = notices(lake, copy("Files/in"))
    assert "Files/in/edited.json" in printed
    assert "kept.json" not in printed
    assert deltalake_ids(lake, "t") == [1, 2]
    lake.sql(copy("Files/in", "COPY_OPTIONS (force = true)"))
    assert "edited.json" not in notices(lake, copy("Files/in"))
    assert deltalake_ids(lake, "t") == [1, 2, 2, 3]


@pytest.mark.parametrize(
    ("clauses", "ids"),
    [
        ("FILES = ('b1.json', 'sub/c.json', './b1.json')", [2, 4]),
        ("PATTERN = '{a,b[^1]}.json'", [1, 3]),
        ("PATTERN = '*/?.json'", [4]),
        ("FORMAT_OPTIONS (modifiedAfter = '2020-01-02 00:00:00.000000 UTC+0')", [3]),
        ("FORMAT_OPTIONS (modifiedAfter = '2020-01-01 01:00:00', modifiedBefore = '2020-01-03')", [2]),
    ],
)
def test_files_that_a_filter_leaves_out_load_later(lake, inbox, clauses, ids):
    files = {"a.json": 1, "b1.json": 2, "b2.json": 3, "sub/c.json": 4, "sub/deep/d.json": 5, "_hidden.json": 6}
    put(inbox, files)
    for name, day in files.items():
        os.utime(inbox / name, (datetime(2020, 1, day, tzinfo=UTC).timestamp(),) * 2)
    lake.sql(copy("Files/in", clauses))
    assert deltalake_ids(lake, "t") == ids
    lake.sql(copy("Files/in", "FORMAT_OPTIONS (recursiveFileLookup = true)"))
    assert deltalake_ids(lake, "t") == [1, 2, 3, 4, 5]


def test_a_target_keeps_one_record_by_name_and_by_path(lake, inbox):
    put(inbox, {"a.json": 1})
    lake.sql(copy("Files/in", target=f"delta.`{lake.table_folder('t')}`"), copy("Files/in"))
    assert deltalake_ids(lake, "t") == [1]


def test_a_table_outside_the_lake_takes_a_file_once_from_any_lake(lake, tmp_path):
    table = tmp_path / "theirs"
    write_deltalake(table, pa.table({"id": [0]}))
    put(tmp_path / "in", {"a.json": 1})
    for client in (lake, Lake(tmp_path / "other")):
        client.sql(copy(tmp_path / "in", target=f"delta.`{table}`"))
    assert read_all(DeltaTable(table))["id"].to_pylist() == [0, 1]


def test_two_lakes_files_of_one_name_both_reach_a_shared_table(tmp_path):
    table = tmp_path / "shared"
    write_deltalake(table, pa.table({"id": [0]}))
    for number in (1, 2):
        lake = Lake(tmp_path / f"lake{number}")
        lake.sql(CREATE)
        put(lake.root / "Files", {"a.json": number})
        lake.sql(copy("Files/a.json", target=f"delta.`{table}`"))
    assert read_all(DeltaTable(table))["id"].to_pylist() == [0, 1, 2]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hosted")) as host:
        put(host.folder, {"in/a.json": 1, "in/b c.json": 2})
        (host.folder / "in/c.json.gz").write_bytes(gzip.compress(b'{"id": 3}'))
        pq.write_table(pa.table({"id": pa.array([4], pa.int32())}), host.folder / "d.parquet")
        yield host


@pytest.mark.parametrize("kind", KINDS)
def test_files_on_a_web_host_load_once(lake, host, kind):
    loads = [
        copy(host.url(host.folder / "in/a.json", kind)),
        copy(host.url(host.folder / "in", kind), "FILES = ('a.json', 'b c.json', 'c.json.gz')"),
        f"COPY INTO t FROM '{host.url(host.folder / 'd.parquet', kind)}' FILEFORMAT = PARQUET",
    ]
    lake.sql(CREATE, *loads)
    assert "changed" not in notices(lake, *loads)
    assert deltalake_ids(lake, "t") == [1, 2, 3, 4]
    assert not any(SIGNATURE.encode() in stored for stored in contents(lake.root).values())


@pytest.mark.parametrize("kind", ["plain", "forbidden", "fallback"])
def test_a_file_that_a_web_host_lacks_is_an_error(lake, host, kind):
    load = f"COPY INTO t FROM '{host.url(host.folder / 'absent.csv', kind)}' FILEFORMAT = CSV"
    assert "absent.csv" in lake.explanation(f"CREATE TABLE t; {load} COPY_OPTIONS (mergeSchema = true)")


@pytest.fixture(scope="module", params=["azure", "s3"])
def cloud(request, tmp_path_factory):
    if reason := emulators.why_missing(request.param):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with getattr(emulators, request.param)(tmp_path_factory.mktemp(request.param)) as store:
        store.write("in/a.json", b'{"id": 1}')
        store.write("broken/a.json", b'{"id": "one"}')
        yield store


def test_a_key_in_the_statement_opens_the_source_and_is_kept_nowhere(cloud, tmp_path):
    lake = Lake(tmp_path, {**cloud.variables, cloud.key_variable: secrets.token_hex(16)})
    if cloud.base_url.startswith("s3"):
        pairs = f"AWS_ACCESS_KEY = 'tester', AWS_SECRET_KEY = '{cloud.keys[0]}'"
        spellings = [f"{scheme}://{emulators.BUCKET}/in" for scheme in ("s3", "s3a")]
    else:
        pairs = f"AZURE_SAS_TOKEN = '?{cloud.grant}'"
        spellings = [f"{scheme}://{emulators.BUCKET}/in" for scheme in ("abfss", "abfs")]

    def load(url, pairs=pairs):
        return f"COPY INTO t FROM '{url}' WITH (CREDENTIAL ({pairs})) FILEFORMAT = JSON"

    printed = notices(lake, CREATE, *map(load, spellings)) + lake.run("sql", "DESCRIBE HISTORY t")
    assert deltalake_ids(lake, "t") == [1]
    # The key must not outlive its statement.
    failures = [f"{load(spellings[0])}; {copy(spellings[0])}", load(spellings[0], pairs[:-1] + "A'")]
    for statement in [*failures, load(cloud.url("broken")), load(cloud.url("absent"))]:
        printed += lake.refusal("sql", statement)
    for key in cloud.keys:
        assert key not in printed
        assert not any(key.encode() in stored for stored in contents(lake.root).values())


@pytest.mark.parametrize(
    "ending",
    [
        "WITH (CREDENTIAL (AWS_SECRET_KEY = 'hunter2')) FILEFORMAT CSV",
        "WITH (CREDENTIAL (AWS_SECRET_KEY = 'hunter2')) FILEFORMAT = CSV",
        "WITH (CREDENTIAL (AWS_SECRET_KEY =\n'hunter2')) FILEFORMAT = XML",
        "WITH (CREDENTIAL (AWS_SECRET_KEY 'hunter2')) FILEFORMAT = CSV",
        "WITH (CREDENTIAL (AWS_SECRET_KEY = hunter2)) FILEFORMAT = CSV",
        "WITH (CREDENTIAL (AWS_SECRET_KEY = 'hunter2)) FILEFORMAT = CSV",
        "WITH (CREDENTIAL (AWS_ACCESS_KEY = 'id, AWS_SECRET_KEY = 'hunter2')) FILEFORMAT = CSV",
        'WITH (CREDENTIAL (AWS_SECRET = "hunter2")) FILEFORMAT = CSV',
        "WITH (CREDENTIALS (AWS_SECRET_KEY = 'hunter2')) FILEFORMAT = CSV",
        "WITH (AWS_SECRET_KEY = 'hunter2') FILEFORMAT = CSV",
        "WITH CREDENTIAL (AZURE_SAS_TOKEN = 'hunter2') FILEFORMAT = CSV",
        "WITH (ENCRYPTION (TYPE = 'AWS_SSE_C', MASTER_KEY = 'hunter2')) FILEFORMAT = CSV",
        "FILEFORMAT = CSV WITH (CREDENTIAL (AWS_SECRET_KEY = 'hunter2'))",
    ],
)
def test_a_mistake_beside_a_key_does_not_show_it(lake, ending):
    for output in ("table", "json"):
        finished = lake.attempt("sql", f"COPY INTO absent FROM 'Files/in' {ending}", output=output)
        assert finished.returncode == 1
        assert "hunter2" not in finished.stdout + finished.stderr
