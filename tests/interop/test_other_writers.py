"""mlv shares a lake with other writers: deltalake, and more processes of its own."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.bench.lake import last_rows
from tests.interop.readers import deltalake_ids, mlv_ids


def deltalake_append(lake, table, *ids):
    write_deltalake(lake.table_folder(table), pa.table({"id": pa.array(ids, pa.int64())}), mode="append")


def refresh_policy(lake):
    [row] = last_rows(lake.run("refresh"))
    return row["policy"]


@pytest.fixture
def lake_with_view(lake):
    deltalake_append(lake, "bronze.source", 1, 2)
    lake.sql("CREATE MATERIALIZED LAKE VIEW v AS SELECT id * 10 AS id FROM bronze.source")
    assert refresh_policy(lake) == "NoRefresh"
    return lake


def test_another_tools_folder_is_a_table_in_any_letter_case(lake):
    deltalake_append(lake, "Bronze.DimCustomer", 1)
    assert mlv_ids(lake, "bronze.dimcustomer") == [1]


def test_a_view_sees_a_later_append_to_its_source(lake_with_view):
    deltalake_append(lake_with_view, "bronze.source", 3)
    assert refresh_policy(lake_with_view) in ("FullRefresh", "IncrementalRefresh")
    assert deltalake_ids(lake_with_view, "v") == [10, 20, 30]


def test_a_view_sees_a_later_delete_from_its_source(lake_with_view):
    lake_with_view.delta_table("bronze.source").delete("id = 1")
    lake_with_view.run("refresh")
    assert deltalake_ids(lake_with_view, "v") == [20]


def test_a_view_sees_its_source_made_anew_at_the_same_version(lake_with_view, tmp_path):
    lake_with_view.table_folder("bronze.source").rename(tmp_path / "discarded")
    deltalake_append(lake_with_view, "bronze.source", 7)
    assert refresh_policy(lake_with_view) == "FullRefresh"
    assert deltalake_ids(lake_with_view, "v") == [70]


def test_another_tools_write_to_a_view_forces_a_full_refresh(lake_with_view):
    deltalake_append(lake_with_view, "v", 999)
    assert refresh_policy(lake_with_view) == "FullRefresh"
    assert deltalake_ids(lake_with_view, "v") == [10, 20]
    assert refresh_policy(lake_with_view) == "NoRefresh"


def test_a_column_that_deltalake_adds_is_null_in_older_rows(lake):
    deltalake_append(lake, "t", 1)
    write_deltalake(lake.table_folder("t"), pa.table({"id": [2], "note": ["new"]}), mode="append", schema_mode="merge")
    assert lake.sql("SELECT * FROM t ORDER BY id") == [{"id": 1, "note": None}, {"id": 2, "note": "new"}]


def test_processes_that_insert_at_once_lose_nothing(lake):
    processes, inserts = 4, 8
    lake.sql("CREATE TABLE t (id INT)")

    def insert_share(process):
        lake.sql(*(f"INSERT INTO t VALUES ({process * inserts + number})" for number in range(inserts)))

    with ThreadPoolExecutor(processes) as pool:
        list(pool.map(insert_share, range(processes)))
    assert deltalake_ids(lake, "t") == list(range(processes * inserts))
    assert lake.delta_table("t").version() == processes * inserts
