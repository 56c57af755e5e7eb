"""mlv changes tables that Spark and Databricks wrote, and deltalake sees exactly those changes."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.interop.readers import commit_files, contents, query
from tests.interop.values import as_table, bag

# Each fixture, with a column that tells its rows apart well enough.
KEY_COLUMNS = {
    "all-types": "IntegerType",
    "cdf-in-commit-timestamps": "name",
    "cdf-partitioned": "id",
    "checkpoint-classic": "id",
    "checkpoint-log-cleaned": "id",
    "checkpoint-multi-part": "id",
    "checkpoint-struct-stats": "integer",
    "checkpoint-v2-classic-name": "id",
    "checkpoint-v2-json": "id",
    "checkpoint-v2-parquet": "id",
    "column-mapping-id": "IntegerType",
    "column-mapping-name": "IntegerType",
    "column-mapping-partitioned": "Super Name",
    "decimal-legacy": "part",
    "dv-partitioned-checkpoint": "col1",
    "dv-replaced": "id",
    "dv-small": "value",
    "log-compaction-dv-cdf": "id",
    "nested-arrays": "i",
    "nested-maps": "i",
    "partition-all-types": "as_int",
    "partition-escaped-chars": "_1",
    "partition-slash-space": "x",
    "primitives": "as_int",
    "schema-add-column": "id",
    "timestamp-int96": "id",
    "timestamp-ntz": "id",
    "timestamp-stats-truncated": "id",
    "type-widening": "byte_long",
    "void-column": "id",
}
# deltalake refuses its feature.
ONLY_FOR_MLV = "type-widening"


def spelt(value):
    return f"'{value}'" if isinstance(value, str) else str(value)


def test_every_fixture_is_covered(fixtures):
    assert sorted(KEY_COLUMNS) == sorted(folder.name for folder in fixtures.iterdir())


@pytest.mark.parametrize(("name", "key"), KEY_COLUMNS.items())
def test_insert_update_and_delete(lake, fixtures, use_fixture, name, key):
    folder = use_fixture(name)
    original, version = contents(folder), int(commit_files(lake, "t")[-1].stem)
    table = pq.read_table(fixtures / name / "expected.parquet")
    rows = table.to_pylist()
    low, high = min(keys := [row[key] for row in rows if row[key] is not None]), max(keys)
    new = type(high)(5000)

    printed = lake.sql(
        f"UPDATE t SET `{key}` = {spelt(new)} WHERE `{key}` = {spelt(high)}",
        f"INSERT INTO t SELECT * FROM t WHERE `{key}` = {spelt(new)}",
        f"DELETE FROM t WHERE `{key}` = {spelt(low)}",
        "SELECT * FROM t",
    )
    updated = [row | {key: new} for row in rows if row[key] == high]
    expected = bag(
        pa.Table.from_pylist([row for row in rows if row[key] not in (low, high)] + updated * 2, table.schema)
    )
    assert int(commit_files(lake, "t")[-1].stem) == version + 3
    assert bag(as_table(printed, table.schema)) == expected
    if name != ONLY_FOR_MLV:
        assert bag(query(lake.delta_table("t")).cast(table.schema)) == expected
    now = contents(folder)
    assert {path.name for path, stored in original.items() if now.get(path, stored) != stored} <= {"_last_checkpoint"}
    # A checkpoint clears away log that is past retention, as these tables' is.
    assert all(path.parent.name == "_delta_log" for path in original if path not in now)

    # A checkpoint by mlv then has to stand for all that the other engine wrote.
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('delta.checkpointInterval' = 1, 'team' = 'grid')")
    for file in (folder / "_delta_log").glob("0*"):
        if int(file.name[:20]) < version + 4:
            file.unlink()
    assert bag(as_table(lake.sql("SELECT * FROM t"), table.schema)) == expected
    if name != ONLY_FOR_MLV:
        assert bag(query(lake.delta_table("t")).cast(table.schema)) == expected
