"""A zip is opened as a lake, or imported into one. A bad zip changes nothing."""

import io
import json
import shutil
import zipfile

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.bench.lake import Client, Lake
from tests.interop.readers import deltalake_ids, deltalake_rows, mlv_ids

ROWS = [{"id": 1, "part": "a b/50%"}, {"id": 2, "part": "é漢"}]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("source"))
    lake.sql(
        "CREATE TABLE t PARTITIONED BY (part) AS SELECT 1 AS id, 'a b/50%' AS part",
        "INSERT INTO t VALUES (2, 'é漢')",
        "CREATE SCHEMA gold",
        "CREATE MATERIALIZED LAKE VIEW gold.v AS SELECT * FROM t",
        "CREATE VIEW gold.plain AS SELECT * FROM gold.v",
    )
    (lake.root / "Files").mkdir(exist_ok=True)
    (lake.root / "Files/raw.csv").write_text("id\n7\n")
    return lake


def entries(folder, prefix=""):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def saved(folder, contents):
    (folder / "given.zip").write_bytes(contents)
    return str(folder / "given.zip")


def stored(lake):
    return {name: contents for name, contents in entries(lake.root).items() if not name.startswith("_mlv/leases/")}


LAYOUTS = {
    "stored": lambda root: zipped(entries(root), zipfile.ZIP_STORED),
    "deflated, in a folder, from a Mac": lambda root: zipped(
        {"my lake/": b"", **entries(root, "my lake/"), "__MACOSX/my lake/._Tables": b"\0\5"}
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_zip_opens_as_a_read_only_lake(source, tmp_path, layout):
    contents = LAYOUTS[layout](source.root)
    lake = Client(saved(tmp_path, contents))
    assert lake.sql("SELECT * FROM gold.plain ORDER BY id") == ROWS
    assert lake.sql("SELECT * FROM t VERSION AS OF 0") == ROWS[:1]
    assert "STORAGE_ERROR" in lake.refusal("sql", "DELETE FROM t")
    assert entries(tmp_path) == {"given.zip": contents}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_imported_lake_is_whole_and_writable(source, lake, tmp_path, layout):
    lake.run("import", saved(tmp_path, LAYOUTS[layout](source.root)))
    assert deltalake_rows(lake, "t") == ROWS
    assert (lake.root / "Files/raw.csv").read_text() == "id\n7\n"
    assert [row["policy"] for row in lake.sql("REFRESH MATERIALIZED LAKE VIEWS")] == ["NoRefresh"]
    lake.sql("DELETE FROM t WHERE id = 1", "REFRESH MATERIALIZED LAKE VIEWS")
    assert mlv_ids(lake, "gold.plain") == [2]


def test_a_lake_is_not_imported_over_another(source, lake, tmp_path):
    lake.sql("CREATE TABLE mine AS SELECT 1 AS id")
    before = stored(lake)
    assert "MLV_LAKE_NOT_EMPTY" in lake.refusal("import", saved(tmp_path, zipped(entries(source.root))))
    assert stored(lake) == before


def test_delta_tables_join_the_lake_but_replace_nothing(lake, tmp_path):
    for number, name in enumerate(("first", "second")):
        write_deltalake(tmp_path / "tables" / name, pa.table({"id": [number]}))
    archive = saved(tmp_path, zipped(entries(tmp_path / "tables", "export/")))
    lake.sql("CREATE TABLE mine AS SELECT 5 AS id")
    lake.run("import", archive)
    lake.sql("INSERT INTO second SELECT * FROM first UNION ALL SELECT * FROM mine")
    assert deltalake_ids(lake, "second") == [0, 1, 5]
    before = stored(lake)
    assert "TABLE_OR_VIEW_ALREADY_EXISTS" in lake.refusal("import", archive)
    assert stored(lake) == before


def with_a_changed_byte(files):
    """In the last data file, so that a careless import has written the others by then."""
    last = [contents for name, contents in files.items() if name.startswith("Tables/gold/") and "part-" in name][-1]
    return zipped(files, zipfile.ZIP_STORED).replace(last, last[:8] + bytes([last[8] ^ 1]) + last[9:])


BAD_ZIPS = {
    "empty": lambda files: b"",
    "not a zip": lambda files: b"id\n1\n" * 50,
    "cut short": lambda files: zipped(files)[:-200],
    "a changed byte": with_a_changed_byte,
    "an unknown compression": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "no lake or table": lambda files: zipped({"notes.txt": b"hello"}),
}


@pytest.mark.parametrize("fault", BAD_ZIPS)
def test_a_bad_zip_is_refused_and_changes_nothing(source, lake, tmp_path, fault):
    archive = saved(tmp_path, BAD_ZIPS[fault](entries(source.root)))
    error_class = "MLV_NOT_A_LAKE" if fault == "no lake or table" else "MLV_BAD_ZIP"
    assert error_class in lake.refusal("import", archive)
    assert stored(lake) == {}
    assert error_class in Client(archive).refusal("sql", "SELECT * FROM gold.v")


def test_a_missing_zip_is_not_an_empty_lake(lake, tmp_path):
    missing = str(tmp_path / "missing.zip")
    assert "missing.zip" in lake.refusal("import", missing)
    assert "missing.zip" in Client(missing).refusal("sql", "CREATE TABLE t (id INT)")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["../escaped", "Files/../../escaped", "{folder}/escaped"])
def test_no_entry_lands_outside_the_lake(source, lake, tmp_path, name):
    archive = saved(tmp_path, zipped({**entries(source.root), name.format(folder=tmp_path): b"out"}))
    assert lake.attempt("import", archive).returncode in (0, 1)
    assert not (tmp_path / "escaped").exists()


def test_a_lake_zipped_in_the_middle_of_a_rename_is_read_as_renamed(lake, tmp_path):
    lake.sql("CREATE TABLE old AS SELECT 7 AS id")
    table = DeltaTable(lake.table_folder("old")).metadata().id
    places = {
        end: {"name": {"schema": "dbo", "name": name}, "folder": f"Tables/dbo/{name}"}
        for end, name in (("from", "old"), ("to", "new"))
    }
    (lake.root / "_mlv/moves").mkdir()
    (lake.root / f"_mlv/moves/{table}.json").write_text(json.dumps({"id": table, **places}))
    zipped = Lake(tmp_path / shutil.make_archive(str(tmp_path / "cut"), "zip", lake.root))
    assert zipped.sql("SELECT * FROM new") == [{"id": 7}]
