"""Each of mlv's writes is one plain Delta commit."""

import pyarrow.parquet as pq
from deltalake import DeltaTable

from tests.interop.readers import (
    actions,
    commit_files,
    deltalake_ids,
    deltalake_rows,
    duckdb_table,
    live_files,
    read_all,
)


def ids_at(lake, table, version):
    return read_all(DeltaTable(lake.table_folder(table), version=version))["id"].to_pylist()


def test_appends_and_an_overwrite_are_a_version_each(lake):
    lake.sql(
        "CREATE TABLE t (id INT)",
        "INSERT INTO t VALUES (1), (2)",
        "INSERT INTO t VALUES (3)",
        "INSERT OVERWRITE t VALUES (4)",
    )
    assert lake.delta_table("t").version() == 3
    assert [ids_at(lake, "t", version) for version in range(4)] == [[], [1, 2], [1, 2, 3], [4]]
    assert duckdb_table(lake, "t")["id"].to_pylist() == [4]


def test_an_overwrite_with_no_rows_empties_the_table(lake):
    lake.sql("CREATE TABLE t AS SELECT id FROM range(3)", "INSERT OVERWRITE t SELECT id FROM range(3) WHERE id < 0")
    assert ids_at(lake, "t", 0) == [0, 1, 2]
    assert deltalake_ids(lake, "t") == []


def test_replacing_a_view_with_other_columns_is_one_commit(lake):
    lake.sql("CREATE MATERIALIZED LAKE VIEW v AS SELECT 1 AS id, 'old' AS label")
    before = lake.delta_table("v")
    lake.sql("CREATE OR REPLACE MATERIALIZED LAKE VIEW v AS SELECT 2L AS id, true AS flag")

    assert lake.delta_table("v").version() == before.version() + 1
    assert len(actions(commit_files(lake, "v")[-1], "metaData")) == 1
    assert deltalake_rows(lake, "v") == [{"id": 2, "flag": True}]
    # A reader that opened the view earlier can still finish.
    assert read_all(before).to_pylist() == [{"id": 1, "label": "old"}]


def test_a_view_is_plain_delta_with_no_hidden_columns(lake):
    lake.sql(
        "CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT positive CHECK (id > 0) ON MISMATCH DROP) "
        "COMMENT 'Kept rows' TBLPROPERTIES ('team' = 'grid') AS SELECT id FROM range(3)"
    )
    table = lake.delta_table("v")
    assert (table.protocol().min_reader_version, table.protocol().min_writer_version) == (1, 2)
    assert table.metadata().description == "Kept rows"
    assert table.metadata().configuration["team"] == "grid"
    assert deltalake_rows(lake, "v") == [{"id": 1}, {"id": 2}]
    assert {tuple(pq.read_schema(path).names) for path in live_files(lake, "v")} == {("id",)}


def test_the_log_gives_each_files_true_size(lake):
    lake.sql("CREATE TABLE t AS SELECT id FROM range(1000)")
    files = live_files(lake, "t")
    assert files
    assert [add["size"] for add in files.values()] == [path.stat().st_size for path in files]


def test_a_failed_refresh_leaves_the_last_good_version(lake):
    lake.sql(
        "CREATE TABLE t AS SELECT 1 AS id",
        "CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT positive CHECK (id > 0)) AS SELECT id FROM t",
        "INSERT INTO t VALUES (2), (-1)",
    )
    version = lake.delta_table("v").version()
    assert lake.attempt("refresh").returncode == 1
    assert lake.delta_table("v").version() == version
    assert deltalake_ids(lake, "v") == [1]
