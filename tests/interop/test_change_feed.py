"""`table_changes` gives the rows that each version changed, and deltalake reads the same from mlv's tables."""

from collections import Counter

import pyarrow as pa
import pytest

from tests.interop.hand_built import changed, column, inline_vector, metadata, protocol, removal
from tests.interop.readers import refusal

FEED = "'delta.enableChangeDataFeed' = true"
PRE, POST = "update_preimage", "update_postimage"
# Each statement, from version 1 on, with its changes as (type, id, k).
HISTORY = [
    (
        "INSERT INTO t VALUES (1, 'a b'), (2, 'a b'), (3, '50%'), (4, NULL), (5, NULL)",
        [("insert", 1, "a b"), ("insert", 2, "a b"), ("insert", 3, "50%"), ("insert", 4, None), ("insert", 5, None)],
    ),
    ("UPDATE t SET k = '50%' WHERE id = 1", [(PRE, 1, "a b"), (POST, 1, "50%")]),
    ("DELETE FROM t WHERE id = 4", [("delete", 4, None)]),
    (
        "MERGE INTO t USING (SELECT * FROM VALUES (2, 'x'), (3, NULL), (6, 'x') AS s(id, k)) s ON t.id = s.id "
        "WHEN MATCHED AND s.k IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        [(PRE, 2, "a b"), (POST, 2, "x"), ("delete", 3, "50%"), ("insert", 6, "x")],
    ),
    ("INSERT INTO t REPLACE WHERE id >= 6 VALUES (7, 'x')", [("delete", 6, "x"), ("insert", 7, "x")]),
    ("DELETE FROM t WHERE k = 'x'", [("delete", 2, "x"), ("delete", 7, "x")]),
    ("INSERT OVERWRITE t VALUES (8, 'y')", [("delete", 1, "50%"), ("delete", 5, None), ("insert", 8, "y")]),
    ("TRUNCATE TABLE t", [("delete", 8, "y")]),
    ("RESTORE TABLE t TO VERSION AS OF 6", [("insert", 1, "50%"), ("insert", 5, None)]),
]
COLUMNS = ["_commit_version", "_change_type", "id", "k"]


def tuples(rows, names):
    return Counter(tuple(row[name] for name in names) for row in rows)


def deltalake_changes(lake, start, end=None):
    return pa.table(lake.delta_table("t").load_cdf(starting_version=start, ending_version=end).read_all()).to_pylist()


def write_history(lake, partitioning, properties):
    lake.sql(
        f"CREATE TABLE t (id INT, k STRING) {partitioning} TBLPROPERTIES ({properties})", *(sql for sql, _ in HISTORY)
    )
    return Counter((version, *change) for version, (_, changes) in enumerate(HISTORY, 1) for change in changes)


@pytest.mark.parametrize("vectors", ["false", "true"])
@pytest.mark.parametrize("partitioning", ["", "PARTITIONED BY (k)"])
def test_both_engines_read_the_feed_of_every_kind_of_write(lake, partitioning, vectors):
    expected = write_history(lake, partitioning, f"{FEED}, 'delta.enableDeletionVectors' = {vectors}")
    mine = lake.sql("SELECT *, unix_millis(_commit_timestamp) AS millis FROM table_changes('t', 0)")
    assert list(mine[0]) == ["id", "k", "_change_type", "_commit_version", "_commit_timestamp", "millis"]
    assert tuples(mine, COLUMNS) == expected
    assert tuples(deltalake_changes(lake, 0), COLUMNS) == expected

    times = {commit["version"]: commit["timestamp"] for commit in lake.delta_table("t").history()}
    assert [row["millis"] for row in mine] == [times[row["_commit_version"]] for row in mine]
    middle = lake.sql("SELECT * FROM table_changes('t', 2, 4)")
    assert tuples(middle, COLUMNS) == tuples(deltalake_changes(lake, 2, 4), COLUMNS)


def test_the_feed_of_a_mapped_table(lake):
    """deltalake cannot read this one."""
    expected = write_history(lake, "PARTITIONED BY (k)", f"{FEED}, 'delta.columnMapping.mode' = 'name'")
    assert tuples(lake.sql("SELECT * FROM table_changes('t', 0)"), COLUMNS) == expected


@pytest.mark.parametrize(
    ("name", "start", "counts"),
    [
        (
            "cdf-partitioned",
            0,
            {(0, "insert"): 10, (1, PRE): 3, (1, POST): 3, (2, PRE): 3, (2, POST): 3, (3, "delete"): 1},
        ),
        ("cdf-in-commit-timestamps", 0, {(1, "insert"): 4, (2, "delete"): 2, (3, PRE): 2, (3, POST): 2}),
        ("checkpoint-log-cleaned", 4, {(4, "insert"): 4, (5, PRE): 4, (5, POST): 4}),
    ],
)
def test_sparks_feeds(lake, use_fixture, name, start, counts):
    use_fixture(name)
    mine = lake.sql(f"SELECT * FROM table_changes('t', {start})")
    assert tuples(mine, COLUMNS[:2]) == counts
    names = [name for name in mine[0] if name != "_commit_timestamp"]
    theirs = [{name: str(value) for name, value in row.items()} for row in deltalake_changes(lake, start)]
    assert tuples([{name: str(value) for name, value in row.items()} for row in mine], names) == tuples(theirs, names)


def test_versions_without_a_feed_are_refused(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id", f"ALTER TABLE t SET TBLPROPERTIES ({FEED})", "DELETE FROM t")
    assert "DELTA_MISSING_CHANGE_DATA" in refusal(lake, "SELECT * FROM table_changes('t', 0)")
    assert lake.sql("SELECT id, _change_type FROM table_changes('t', 1)") == [{"id": 1, "_change_type": "delete"}]


def start_feed(built, *files):
    definition = metadata(
        column("id"), column("k"), partition_by=["k"], properties={"delta.enableChangeDataFeed": "true"}
    )
    built.commit(protocol(["deletionVectors"], ["changeDataFeed"]), definition, *files)


def file_of(built, *ids, **more_columns):
    return built.file({"id": ids, **more_columns}, partition={"k": "7"})


def changes_since(lake, version):
    return sorted(tuples(lake.sql(f"SELECT * FROM table_changes('t', {version})"), COLUMNS).elements())


def test_a_bare_remove_deletes_its_live_rows(lake, built):
    old = changed(file_of(built, 1, 2), deletionVector=inline_vector([0]))
    start_feed(built, old)
    built.commit(removal(old), file_of(built, 3, _change_type=["delete"]))
    assert changes_since(lake, 0) == [(0, "insert", 2, 7), (1, "delete", 2, 7), (1, "insert", 3, 7)]


def test_compaction_changes_nothing(lake, built):
    small = [file_of(built, 1), file_of(built, 2)]
    start_feed(built, *small)
    built.commit(*(removal(file, dataChange=False) for file in small), changed(file_of(built, 1, 2), dataChange=False))
    assert changes_since(lake, 0) == [(0, "insert", 1, 7), (0, "insert", 2, 7)]


def test_a_replaced_vector_changes_only_the_difference(lake, built):
    whole = file_of(built, 0, 1, 2, 3)
    first, second = (changed(whole, deletionVector=inline_vector(rows)) for rows in ([0, 1], [1, 2]))
    start_feed(built, whole)
    built.commit(removal(whole), first)
    built.commit(second, removal(first))
    assert changes_since(lake, 1) == [
        (1, "delete", 0, 7),
        (1, "delete", 1, 7),
        (2, "delete", 2, 7),
        (2, "insert", 0, 7),
    ]


def test_change_files_alone_describe_their_version(lake, built):
    old = file_of(built, 1, 2)
    start_feed(built, old)
    recorded = built.file({"id": [1], "_change_type": ["delete"]}, name="_change_data/c.parquet", partition={"k": "7"})
    change_file = {name: recorded["add"][name] for name in ("path", "partitionValues", "size")}
    built.commit(removal(old), file_of(built, 2), {"cdc": change_file | {"dataChange": False}})
    assert changes_since(lake, 1) == [(1, "delete", 1, 7)]
