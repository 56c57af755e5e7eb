"""VACUUM and log clean-up take what no retained version needs, and nothing else."""

import json
import time

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.interop.hand_built import changed, column, metadata, protocol, removal
from tests.interop.operations import DAY_SECONDS, NO_SAFETY_CHECK, age, repeated
from tests.interop.readers import commit_files, contents, deltalake_ids, live_files, mlv_ids, read_all, refusal
from tests.interop.test_partitions import AWKWARD_TEXTS

ID = column("id")


def days_ago(days):
    return int((time.time() - days * DAY_SECONDS) * 1000)


def put(path, days=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"stray")
    return age(path, days)


def age_all(folder):
    for path in folder.rglob("*"):
        age(path, 30)


def taken(lake, options="RETAIN 0 HOURS"):
    """What a vacuum deletes, which its dry run must foretell."""
    folder = lake.table_folder("t")
    before = contents(folder)
    foretold = lake.sql(NO_SAFETY_CHECK, f"VACUUM t {options} DRY RUN")
    assert contents(folder) == before
    lake.sql(NO_SAFETY_CHECK, f"VACUUM t {options}")
    gone = sorted(map(str, before.keys() - contents(folder).keys()))
    assert [row["path"].partition("/Tables/dbo/t/")[2] for row in foretold] == gone
    return gone


def test_a_removed_file_ages_from_its_removal(lake, built):
    live, recent, old = (built.file({"id": [1]}, name=name) for name in ("live", "recent", "old"))
    built.commit(protocol(), metadata(ID), live, recent, old)
    built.commit(removal(recent, deletionTimestamp=days_ago(6)), removal(old, deletionTimestamp=days_ago(8)))
    age(built.folder / "live", 30)
    age(built.folder / "recent", 30)
    assert "RETENTION_PERIOD_TOO_SHORT" in refusal(lake, "VACUUM t RETAIN 167 HOURS DRY RUN")
    assert taken(lake, "RETAIN 240 HOURS") == []
    assert taken(lake, "") == ["old"]
    assert taken(lake) == ["recent"]
    assert deltalake_ids(lake, "t") == [1]


def test_the_table_sets_its_own_retention(lake, built):
    properties = {"delta.deletedFileRetentionDuration": "interval 2 weeks"}
    built.commit(protocol(), metadata(ID, properties=properties))
    put(built.folder / "recent", 13)
    put(built.folder / "old", 15)
    assert taken(lake, "") == ["old"]


def test_a_young_file_that_no_commit_names_may_be_a_running_writes(lake, built):
    built.commit(protocol(), metadata(ID))
    pending = built.file({"id": [1]})
    put(built.folder / "deep/orphan.parquet", 2)
    assert taken(lake) == ["deep/orphan.parquet"]
    built.commit(pending)
    assert mlv_ids(lake, "t") == [1]


def test_lite_takes_only_what_the_log_names(lake, built):
    file = built.file({"id": [1]}, name="removed")
    built.commit(protocol(), metadata(ID), file)
    built.commit(removal(file))
    put(built.folder / "orphan")
    assert taken(lake, "LITE RETAIN 0 HOURS") == ["removed"]


def test_live_files_stay_however_the_log_spells_them(lake, built):
    names = ["a b", "50%", "%20", "a+b", "é", "absolute", "encoded"]
    adds = [built.file({"id": [number]}, name=name) for number, name in enumerate(names)]
    spellings = [(built.folder / "absolute").as_uri(), "%65ncoded"]
    adds[-2:] = [changed(add, path=path) for add, path in zip(adds[-2:], spellings, strict=True)]
    built.commit(protocol(), metadata(ID), *adds)
    age_all(built.folder)
    assert taken(lake) == []
    assert mlv_ids(lake, "t") == list(range(len(names)))


def test_odd_partition_folders_lose_only_their_dead_files(lake):
    rows = pa.table({"id": range(len(AWKWARD_TEXTS)), "_k": AWKWARD_TEXTS})
    write_deltalake(lake.table_folder("t"), rows, partition_by=["_k"])
    lake.sql("INSERT INTO t SELECT id + 100, _k FROM t")
    write_deltalake(lake.table_folder("t"), rows, mode="overwrite")
    lake.sql("INSERT INTO t SELECT id + 200, _k FROM t")
    age_all(lake.table_folder("t"))
    assert len(taken(lake)) == 2 * len(rows)
    assert set(lake.table_folder("t").rglob("*.parquet")) == set(live_files(lake, "t"))


@pytest.mark.parametrize("options", [{}, {"prefix": "ab"}, {"is_absolute": True}])
def test_a_deletion_vector_stays_while_it_is_in_use(lake, built, options):
    (old_path, old), (_, new) = (built.stored_vector(positions, **options) for positions in ([0], [0, 1]))
    file = built.file({"id": [0, 1, 2]})
    built.commit(protocol(["deletionVectors"]), metadata(ID), changed(file, deletionVector=old))
    built.commit(removal(changed(file, deletionVector=old)), changed(file, deletionVector=new))
    age_all(built.folder)
    assert taken(lake, "") == []
    assert mlv_ids(lake, "t VERSION AS OF 0") == [1, 2]
    assert taken(lake) == [str(old_path.relative_to(built.folder))]
    assert mlv_ids(lake, "t") == [2]


def test_a_restored_file_is_live_again(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "INSERT OVERWRITE t VALUES (2)", "RESTORE TABLE t TO VERSION AS OF 0")
    assert len(taken(lake)) == 1
    assert deltalake_ids(lake, "t") == [1]


def test_a_vacuumed_version_is_refused_and_cannot_be_restored(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "INSERT OVERWRITE t VALUES (2)")
    taken(lake)
    assert "vacuum" in refusal(lake, "SELECT id FROM t VERSION AS OF 0").lower()
    assert "DELTA_RESTORE_MISSING_DATA_FILES" in refusal(lake, "RESTORE TABLE t TO VERSION AS OF 0")
    operations = [commit["operation"] for commit in lake.delta_table("t").history(2)]
    assert operations == ["VACUUM END", "VACUUM START"]


def test_change_files_go_once_they_are_past_retention(lake):
    lake.sql(
        "CREATE TABLE t TBLPROPERTIES ('delta.enableChangeDataFeed' = true, 'delta.checkpointInterval' = 1) "
        "AS SELECT id FROM range(3)",
        "UPDATE t SET id = 9 WHERE id = 0",
        "INSERT INTO t VALUES (10)",
    )
    age_all(lake.table_folder("t") / "_change_data")
    assert taken(lake, "") == []
    assert len(lake.sql("SELECT * FROM table_changes('t', 1, 1)")) == 2
    assert [path.startswith("_change_data/") for path in taken(lake)] == [True, False]


def test_hidden_files_and_nested_tables_stay(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    folder = lake.table_folder("t")
    for name in ("_SUCCESS", ".hidden", "_notes/a.txt", "sub/.crc", "_delta_log/stray", "../t2/file", "sub/orphan"):
        put(folder / name)
    write_deltalake(folder / "sub/inner", pa.table({"id": [5]}))
    age_all(folder)
    assert taken(lake) == ["sub/orphan"]
    assert (folder / "../t2/file").exists()


def test_nothing_behind_a_link_goes(lake, tmp_path):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE other AS SELECT 2 AS id")
    folder, outside = lake.table_folder("t"), put(tmp_path / "outside/deep/file.parquet")
    (folder / "folder link").symlink_to(tmp_path / "outside")
    (folder / "file link").symlink_to(outside)
    (folder / "sibling").symlink_to(lake.table_folder("other"))
    age_all(lake.root / "Tables")
    lake.sql(NO_SAFETY_CHECK, "VACUUM t RETAIN 0 HOURS")
    assert outside.exists()
    assert mlv_ids(lake, "t") + mlv_ids(lake, "other") == [1, 2]


def test_a_live_file_that_the_log_names_through_a_link_stays(lake, built):
    file = built.file({"id": [1]}, name="moved/data.parquet")
    (built.folder / "p=1").symlink_to("moved")
    built.commit(protocol(), metadata(ID), changed(file, path="p=1/data.parquet"))
    age_all(built.folder)
    lake.sql("VACUUM t")
    assert mlv_ids(lake, "t") == [1]


def test_a_removal_that_points_outside_the_table_takes_nothing(lake, built, tmp_path):
    outside = [put(built.folder.parent / "neighbour/file"), put(tmp_path / "file")]
    removals = (removal({"add": {"path": path}}) for path in ("../neighbour/file", outside[1].as_uri()))
    built.commit(protocol(), metadata(ID), *removals)
    lake.attempt("sql", f"{NO_SAFETY_CHECK}; VACUUM t RETAIN 0 HOURS")
    assert all(path.exists() for path in outside)


def test_a_table_with_an_unknown_feature_is_left_alone(lake, built):
    built.commit(protocol(writer=["fromTheFuture"]), metadata(ID))
    put(built.folder / "its own file")
    assert "fromTheFuture" in refusal(lake, "VACUUM t")


def backdate(lake, versions, days):
    for commit in commit_files(lake, "t")[:versions]:
        lines = [json.loads(line) for line in commit.read_text().splitlines()]
        for line in lines:
            for kind, name in (("commitInfo", "timestamp"), ("metaData", "createdTime")):
                line.get(kind, {})[name] = days_ago(days)
        commit.write_text("".join(json.dumps(line) + "\n" for line in lines))
        age(commit, days)


@pytest.mark.parametrize(
    ("properties", "days", "first_kept"),
    [
        ({}, 31, 10),
        ({}, 29, 0),
        ({"delta.logRetentionDuration": "interval 2 days"}, 3, 10),
        ({"delta.enableExpiredLogCleanup": "false"}, 31, 0),
    ],
)
def test_log_clean_up_keeps_every_retained_version_readable(lake, built, properties, days, first_kept):
    """Versions up to 14 are old, and those after them need the checkpoint at 10."""
    built.commit(protocol(), changed(metadata(ID, properties=properties), createdTime=days_ago(days)))
    lake.sql(repeated(17, "INSERT INTO t VALUES (n)"))
    backdate(lake, 15, days)
    lake.sql(repeated(3, "INSERT INTO t VALUES (17 + n)"))
    versions = range(first_kept, 21)
    assert [int(commit.stem) for commit in commit_files(lake, "t")] == list(versions)
    counts = " UNION ALL ".join(f"SELECT count(id) AS id FROM t VERSION AS OF {version}" for version in versions)
    assert mlv_ids(lake, f"({counts})") == list(versions)
    for version in (first_kept, 15, 20):
        assert read_all(DeltaTable(built.folder, version))["id"].to_pylist() == list(range(version))
    if first_kept:
        assert "DELTA_VERSION_NOT_FOUND" in refusal(lake, "SELECT * FROM t VERSION AS OF 9")
