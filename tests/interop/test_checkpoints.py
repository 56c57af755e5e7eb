"""Each engine can start from the other's checkpoint, with the commits before it gone."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from tests.bench.lake import last_rows
from tests.bench.tpch_data import load_statements
from tests.interop.readers import commit_files, deltalake_ids, deltalake_rows, mlv_ids

CHECKPOINT_INTERVAL = 10
CREATE_TABLE, COPY_INTO = load_statements("t", "incoming")


def remove_commits_before_checkpoint(lake, table):
    log = lake.table_folder(table) / "_delta_log"
    version = json.loads((log / "_last_checkpoint").read_text())["version"]
    older = [file for file in commit_files(lake, table) if int(file.stem) < version]
    assert older
    for file in older:
        file.unlink()


def put_incoming_file(lake, tmp_path, row_id):
    file = tmp_path / f"{row_id}.parquet"
    pq.write_table(pa.table({"id": [row_id]}), file)
    lake.put_file("incoming", file)


def test_deltalake_and_mlv_read_mlvs_checkpoint(lake):
    rows = [{"id": number, "k": "a b" if number % 2 else None} for number in range(CHECKPOINT_INTERVAL + 2)]
    lake.sql(
        "CREATE TABLE t (id INT, k STRING) PARTITIONED BY (k) TBLPROPERTIES ('team' = 'grid')",
        "INSERT INTO t VALUES (-1, 'overwritten')",
        "INSERT OVERWRITE t VALUES (0, NULL)",
        *(f"INSERT INTO t VALUES ({row['id']}, {repr(row['k']) if row['k'] else 'NULL'})" for row in rows[1:]),
    )
    remove_commits_before_checkpoint(lake, "t")

    table = lake.delta_table("t")
    assert deltalake_rows(lake, "t") == rows
    assert table.metadata().configuration["team"] == "grid"
    assert sorted(pa.table(table.get_add_actions(flatten=True))["max.id"].to_pylist()) == [row["id"] for row in rows]
    assert lake.sql("SELECT id, k FROM t ORDER BY id") == rows


def test_mlvs_checkpoint_has_sparks_protocol_types(lake):
    lake.sql("CREATE TABLE t (id INT)", *["INSERT INTO t VALUES (1)"] * CHECKPOINT_INTERVAL)
    [checkpoint] = lake.table_folder("t").glob("_delta_log/*.checkpoint.parquet")
    protocols = pq.read_table(checkpoint)["protocol"].drop_null()
    assert protocols.type.field("minReaderVersion").type == pa.int32()
    # Spark fails on empty feature lists, so they must be null or absent.
    [protocol] = protocols.to_pylist()
    stated = {field: value for field, value in protocol.items() if value is not None}
    assert stated == {"minReaderVersion": 1, "minWriterVersion": 2}


def test_mlv_reads_and_extends_deltalakes_checkpoint(lake):
    for row_id, mode in ((0, "append"), (1, "overwrite"), (2, "append")):
        write_deltalake(lake.table_folder("t"), pa.table({"id": [row_id], "k": ["a b"]}), mode=mode, partition_by="k")
    lake.delta_table("t").create_checkpoint()
    write_deltalake(lake.table_folder("t"), pa.table({"id": [3], "k": ["c"]}), mode="append")
    remove_commits_before_checkpoint(lake, "t")

    assert mlv_ids(lake, "t", "k = 'a b'") == [1, 2]
    lake.sql("INSERT INTO t VALUES (4, 'c')")
    assert deltalake_ids(lake, "t") == [1, 2, 3, 4]


def test_loaded_files_stay_loaded_after_deltalakes_checkpoint(lake, tmp_path):
    put_incoming_file(lake, tmp_path, 1)
    lake.sql(CREATE_TABLE, COPY_INTO, "INSERT INTO t VALUES (2)")
    lake.delta_table("t").create_checkpoint()
    remove_commits_before_checkpoint(lake, "t")

    put_incoming_file(lake, tmp_path, 3)
    lake.sql(COPY_INTO)
    assert deltalake_ids(lake, "t") == [1, 2, 3]


def test_loaded_files_stay_loaded_after_mlvs_checkpoint(lake, tmp_path):
    put_incoming_file(lake, tmp_path, 1)
    lake.sql(CREATE_TABLE, COPY_INTO, *["INSERT INTO t VALUES (2)"] * CHECKPOINT_INTERVAL)
    remove_commits_before_checkpoint(lake, "t")

    lake.sql(COPY_INTO)
    assert deltalake_ids(lake, "t") == [1] + [2] * CHECKPOINT_INTERVAL


def test_a_view_keeps_its_definition_after_deltalakes_checkpoint(lake):
    lake.sql(
        "CREATE TABLE t AS SELECT 1 AS id",
        "CREATE MATERIALIZED LAKE VIEW v AS SELECT id * 10 AS id FROM t",
        "REFRESH MATERIALIZED LAKE VIEW v FULL",
    )
    lake.delta_table("v").create_checkpoint()
    remove_commits_before_checkpoint(lake, "v")

    assert [row["policy"] for row in last_rows(lake.run("refresh"))] == ["NoRefresh"]
    lake.sql("INSERT INTO t VALUES (2)", "REFRESH MATERIALIZED LAKE VIEW v")
    assert deltalake_ids(lake, "v") == [10, 20]
