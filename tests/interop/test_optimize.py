"""Compaction moves rows between files and changes none, for mlv, for other readers and for views."""

import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tests.bench.lake import Lake
from tests.interop.hand_built import column, metadata, protocol
from tests.interop.operations import NO_SAFETY_CHECK, age, health, policies, repeated
from tests.interop.readers import (
    actions,
    commit_files,
    contents,
    deltalake_ids,
    deltalake_rows,
    duckdb_table,
    live_files,
    mlv_ids,
    query,
    refusal,
    strict_json,
)
from tests.interop.test_large_rewrites import all_groups, assert_true_statistics
from tests.interop.test_partitions import KEYS, rows


def optimize(lake, statement="OPTIMIZE t"):
    """How many files went, and how many came."""
    [row] = lake.sql(statement)
    return row["metrics"]["numFilesRemoved"], row["metrics"]["numFilesAdded"]


def assert_settled(lake, statement="OPTIMIZE t"):
    before = contents(lake.table_folder("t"))
    assert optimize(lake, statement) == (0, 0)
    assert contents(lake.table_folder("t")) == before
    assert health(lake)["PotentialAnomalyType"] == 0


def create(lake, properties="'team' = 'grid'", files=4):
    """Each file has 100 rows."""
    lake.sql(
        f"CREATE TABLE t (id BIGINT, note STRING) TBLPROPERTIES ({properties})",
        repeated(files, "INSERT INTO t SELECT n * 100 + id, md5(string(n * 100 + id)) FROM range(100)"),
    )


def test_the_commit_changes_no_data_and_the_past_stays(lake):
    create(lake, "'delta.appendOnly' = 'true'")
    before = deltalake_rows(lake, "t")
    assert len(lake.sql("OPTIMIZE t DRY RUN")) == 4
    assert optimize(lake) == (4, 1)
    commit = commit_files(lake, "t")[-1]
    assert [action["dataChange"] for kind in ("add", "remove") for action in actions(commit, kind)] == [False] * 5
    assert deltalake_rows(lake, "t") == before
    assert mlv_ids(lake, "t VERSION AS OF 2") == list(range(200))
    assert_settled(lake)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping(lake, mode):
    lake.sql(
        "CREATE TABLE t (id BIGINT, old STRING, gone STRING, s STRUCT<a: INT>, p INT) PARTITIONED BY (p) "
        f"TBLPROPERTIES ('delta.columnMapping.mode' = '{mode}')",
        "INSERT INTO t VALUES (1, 'a', 'secret', named_struct('a', 1), 7)",
        "ALTER TABLE t RENAME COLUMN old TO `new name`",
        "ALTER TABLE t DROP COLUMN gone",
        "ALTER TABLE t ADD COLUMN gone STRING",
        "INSERT INTO t (id, `new name`, p, gone) VALUES (2, 'b', 7, 'back')",
    )
    assert optimize(lake) == (2, 1)
    expected = [
        {"id": 1, "new name": "a", "s": {"a": 1}, "p": 7, "gone": None},
        {"id": 2, "new name": "b", "s": None, "p": 7, "gone": "back"},
    ]
    assert deltalake_rows(lake, "t") == lake.sql("SELECT * FROM t ORDER BY id") == expected
    assert_settled(lake)


def test_deletion_vectors_are_applied(lake):
    create(lake, "'delta.enableDeletionVectors' = 'true'")
    lake.sql("DELETE FROM t WHERE id % 50 = 0", "UPDATE t SET note = 'changed' WHERE id = 7")
    before = deltalake_rows(lake, "t")
    assert optimize(lake) == (5, 1)
    assert duckdb_table(lake, "t").to_pylist() == deltalake_rows(lake, "t") == before
    assert_settled(lake)


def test_reorg_rewrites_only_files_with_deleted_rows(lake):
    create(lake, "'delta.enableDeletionVectors' = 'true'")
    lake.sql("DELETE FROM t WHERE id = 150")
    assert optimize(lake, "REORG TABLE t APPLY (PURGE)") == (1, 1)
    assert_settled(lake, "REORG TABLE t APPLY (PURGE)")
    lake.sql(NO_SAFETY_CHECK, "VACUUM t RETAIN 0 HOURS")
    stored = pq.read_table(list(lake.table_folder("t").glob("*.parquet")))["id"].to_pylist()
    assert sorted(stored) == deltalake_ids(lake, "t") == [number for number in range(400) if number != 150]


def test_the_change_feed_shows_no_compaction(lake):
    create(lake, "'delta.enableChangeDataFeed' = 'true'")
    lake.sql("DELETE FROM t WHERE id = 1", "OPTIMIZE t", "OPTIMIZE t ZORDER BY (id)", "INSERT INTO t VALUES (-1, '')")
    expected = [{"id": -1, "_change_type": "insert"}, {"id": 1, "_change_type": "delete"}]
    assert lake.sql("SELECT id, _change_type FROM table_changes('t', 5) ORDER BY id") == expected
    theirs = pa.table(lake.delta_table("t").load_cdf(starting_version=5).read_all())
    assert theirs.select(["id", "_change_type"]).to_pylist() in (expected, expected[::-1])


@pytest.mark.parametrize("sql_type", KEYS)
def test_each_partition_becomes_one_file_whoever_spelled_its_value(lake, sql_type):
    write_deltalake(lake.table_folder("t"), rows(sql_type), partition_by=["k"])
    lake.sql("INSERT INTO t SELECT id + 100, k FROM t")
    before, count = deltalake_rows(lake, "t"), len(KEYS[sql_type])
    assert optimize(lake) == (2 * count, count)
    assert deltalake_rows(lake, "t") == before
    assert_settled(lake)


def test_where_picks_partitions(lake):
    insert = "INSERT INTO t VALUES (n, 'a'), (n, 'b'), (n, NULL)"
    lake.sql("CREATE TABLE t (id BIGINT, p STRING) PARTITIONED BY (p)", repeated(2, insert))
    assert optimize(lake, "OPTIMIZE t WHERE p <> 'a'") == (2, 1)
    assert optimize(lake, "OPTIMIZE t WHERE p IS NULL") == (2, 1)
    assert sorted(add["partitionValues"]["p"] or "" for add in live_files(lake, "t").values()) == ["", "a", "a", "b"]


@pytest.mark.parametrize("kibibytes", [16, 40, 100])
def test_a_small_target_size_settles_in_one_run(lake, kibibytes):
    create(lake, f"'delta.targetFileSize' = '{kibibytes}k'", files=60)
    removed, added = optimize(lake)
    assert (removed, 1 < added < 30) == (60, True)
    assert max(add["size"] for add in live_files(lake, "t").values()) < 2 * kibibytes * 1024
    assert deltalake_ids(lake, "t") == list(range(6000))
    assert_settled(lake)


def test_large_files_keep_their_rows_statistics_and_page_indexes(lake, tmp_path):
    ids = pa.array(range(700_000), pa.int64())
    small = pc.bit_wise_and(ids, 7)
    expected = pa.table({"id": ids, "v": pc.if_else(pc.equal(small, 3), None, small), "label": small.cast(pa.string())})
    lake.sql("CREATE TABLE t (id BIGINT, v BIGINT, label STRING) TBLPROPERTIES ('delta.enableDeletionVectors' = true)")
    for start, end in ((0, 350_000), (350_000, 350_010), (350_010, 700_000)):
        pq.write_table(expected[start:end], tmp_path / "source.parquet", row_group_size=end)
        lake.sql(f"INSERT INTO t SELECT * FROM parquet.`{tmp_path / 'source.parquet'}`")
    lake.sql("DELETE FROM t WHERE id = 0")
    expected, before = expected[1:], all_groups(lake)
    assert len(before) > 3

    assert optimize(lake) == (3, 1)
    assert any(group in before for group in all_groups(lake))
    assert query(lake.delta_table("t")).sort_by("id").equals(expected)
    assert duckdb_table(lake, "t").cast(expected.schema).equals(expected)
    assert_true_statistics(lake)
    [file] = map(pq.ParquetFile, live_files(lake, "t"))
    for index in range(file.num_row_groups):
        chunk, stored = file.metadata.row_group(index).column(0), file.read_row_group(index)["id"]
        assert (chunk.statistics.min, chunk.statistics.max) == (pc.min(stored).as_py(), pc.max(stored).as_py())
        assert (chunk.has_column_index, chunk.has_offset_index) == (True, True)
    # Both readers skip pages, so a wrong offset or bound loses a row.
    wanted = sorted({1, 350_005, 699_999, *random.Random(0).sample(range(1, 700_000), 12)})
    where = f"id IN ({', '.join(map(str, wanted))})"
    assert lake.sql(f"SELECT * FROM t WHERE {where} ORDER BY id") == expected.take([n - 1 for n in wanted]).to_pylist()
    assert sorted(query(lake.delta_table("t"), where)["id"].to_pylist()) == wanted


def test_zorder_lets_both_columns_skip_files(lake):
    chance, count = random.Random(0), 160_000
    table = pa.table(
        {
            "id": range(count),
            # Unlike in type and in spread.
            "x": [chance.expovariate(1) for _ in range(count)],
            "y": [f"same prefix {chance.randrange(10**6):06}" for _ in range(count)],
        }
    )
    write_deltalake(lake.table_folder("t"), table)
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('delta.targetFileSize' = '100k')")

    def share_read(name):
        """By a search for one value, on average."""
        files = [strict_json(add["stats"]) for add in live_files(lake, "t").values()]
        values = table[name][:50].to_pylist()
        hits = sum(file["minValues"][name] <= value <= file["maxValues"][name] for file in files for value in values)
        return hits / len(files) / len(values)

    assert min(share_read("x"), share_read("y")) > 0.95
    lake.sql("OPTIMIZE t ZORDER BY (x, y)")
    assert max(share_read("x"), share_read("y")) < 0.5
    assert query(lake.delta_table("t")).sort_by("id").equals(table)
    assert_settled(lake)


def test_a_failed_compaction_leaves_nothing_behind(lake, built):
    files = [built.file({"id": [number]}, partition={"p": str(number // 2)}) for number in range(8)]
    built.commit(protocol(), metadata(column("id"), column("p"), partition_by=["p"]), *files)
    (built.folder / files[-1]["add"]["path"]).unlink()
    assert files[-1]["add"]["path"] in refusal(lake, "OPTIMIZE t")


def test_auto_compaction_starts_at_50_small_files(lake):
    create(lake, "'delta.autoOptimize.autoCompact' = 'true'", files=49)
    assert len(live_files(lake, "t")) == 49
    lake.sql("INSERT INTO t VALUES (4900, '')")
    [last] = lake.delta_table("t").history(1)
    assert (last["operation"], last["operationParameters"]["auto"]) == ("OPTIMIZE", "true")
    assert (len(live_files(lake, "t")), deltalake_ids(lake, "t")) == (1, list(range(4901)))


def test_appends_during_compaction_all_land(lake):
    create(lake)
    scripts = [repeated(15, f"INSERT INTO t VALUES ({start} + n, '')") for start in (400, 415)]
    with ThreadPoolExecutor() as pool:
        appends = [pool.submit(lake.sql, script) for script in scripts]
        while not all(append.done() for append in appends):
            lake.sql("OPTIMIZE t")
        for append in appends:
            append.result()
    assert deltalake_ids(lake, "t") == list(range(430))


@pytest.mark.parametrize("has_vectors", ["true", "false"])
def test_rival_compactions_and_deletes_neither_double_rows_nor_bring_them_back(lake, has_vectors):
    create(lake, f"'delta.enableDeletionVectors' = '{has_vectors}'")

    def succeeds(statement):
        finished = lake.attempt("sql", statement)
        assert finished.returncode == 0 or "CONCURRENT" in finished.stderr, finished.stderr
        return finished.returncode == 0

    deleted = []
    with ThreadPoolExecutor() as pool:
        for number in range(6):
            statements = [
                f"DELETE FROM t WHERE id = {number}",
                "OPTIMIZE t ZORDER BY (id)",
                "OPTIMIZE t ZORDER BY (id)",
            ]
            has_deleted, *_ = pool.map(succeeds, statements)
            deleted += [number] * has_deleted
    assert deltalake_ids(lake, "t") == [number for number in range(400) if number not in deleted]


def by_mlv(lake, table):
    lake.sql(f"OPTIMIZE {table} ZORDER BY (id)", NO_SAFETY_CHECK, f"VACUUM {table} RETAIN 0 HOURS")


def by_deltalake(lake, table):
    assert lake.delta_table(table).optimize.z_order(["id"])["numFilesRemoved"]
    assert lake.delta_table(table).vacuum(0, dry_run=False, enforce_retention_duration=False)


each_maintainer = pytest.mark.parametrize("maintain", [by_mlv, by_deltalake])
UNCHANGED = {"dbo.v": "NoRefresh", "dbo.w": "NoRefresh"}
VIEWS = [
    "CREATE MATERIALIZED LAKE VIEW v AS SELECT id FROM t",
    "CREATE MATERIALIZED LAKE VIEW w AS SELECT count(*) AS id FROM v",
]


@each_maintainer
def test_maintenance_makes_no_view_refresh_and_hides_no_change(lake, maintain):
    create(lake)
    lake.sql(*VIEWS)
    maintain(lake, "t")
    maintain(lake, "v")
    assert policies(lake) == UNCHANGED
    lake.sql("INSERT INTO t VALUES (400, '')")
    maintain(lake, "t")
    assert "NoRefresh" not in policies(lake).values()
    assert mlv_ids(lake, "w") == [401]


def test_no_view_refreshes_after_the_log_is_cleaned_up(lake):
    create(lake, "'delta.checkpointInterval' = '1', 'delta.logRetentionDuration' = 'interval 0 seconds'")
    lake.sql(*VIEWS)
    last_write = commit_files(lake, "t")[-1]
    by_mlv(lake, "t")
    assert not last_write.exists()
    assert policies(lake) == UNCHANGED
    lake.sql("INSERT INTO t VALUES (400, '')", "OPTIMIZE t", "OPTIMIZE t ZORDER BY (id)")
    policies(lake)
    assert mlv_ids(lake, "w") == [401]


def test_no_view_refreshes_after_deltalake_cleans_up_the_log(lake):
    create(lake, "'delta.logRetentionDuration' = 'interval 1 day'")
    lake.sql(*VIEWS)
    last_write = commit_files(lake, "t")[-1]
    lake.delta_table("t").optimize.compact()
    lake.delta_table("t").create_checkpoint()
    for path in last_write.parent.iterdir():
        age(path, 2)
    lake.delta_table("t").cleanup_metadata()
    assert not last_write.exists()
    assert policies(lake) == UNCHANGED


@each_maintainer
def test_an_appending_file_view_loads_no_file_twice(lake, maintain):
    def land(number):
        (lake.root / "Files/in").mkdir(parents=True, exist_ok=True)
        (lake.root / f"Files/in/{number}.csv").write_text(f"id\n{number}\n")

    land(1)
    lake.sql(
        "CREATE MATERIALIZED LAKE VIEW v USING OneLake_Files "
        "OPTIONS ('format' = 'csv', 'header' = 'true', 'path' = 'Files/in') "
        "TBLPROPERTIES ('refresh_mode' = 'APPEND_ONLY')",
        VIEWS[1],
    )
    land(2)
    policies(lake)
    maintain(lake, "v")
    assert policies(lake) == UNCHANGED
    land(3)
    assert policies(lake)["dbo.v"] == "IncrementalRefresh"
    assert deltalake_ids(lake, "v") == ["1", "2", "3"]


@each_maintainer
def test_a_published_copy_is_as_fresh_as_its_lake(lake, tmp_path, maintain):
    create(lake)
    lake.sql(*VIEWS)
    maintain(lake, "t")
    maintain(lake, "v")
    lake.run("publish", str(tmp_path / "copy"))
    copy = Lake(tmp_path / "copy")
    assert policies(copy) == UNCHANGED
    by_mlv(copy, "t")
    assert policies(copy) == UNCHANGED
