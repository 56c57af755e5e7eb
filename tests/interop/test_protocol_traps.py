"""Defects that other Delta implementations have had.

More are in test_partitions, test_statistics, test_file_skipping, test_checkpoints, test_types,
test_deletion_vectors and test_change_feed.
"""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.interop.hand_built import changed, column, metadata, protocol
from tests.interop.readers import (
    actions,
    commit_files,
    deltalake_ids,
    deltalake_rows,
    live_files,
    mlv_ids,
    refusal,
    strict_json,
)

ID = column("id")


def bounds(low, high):
    return {"minValues": {"v": low}, "maxValues": {"v": high}, "nullCount": {"v": 0}}


def test_a_path_is_decoded_once_and_a_folder_name_means_nothing(lake, built):
    folders = {"a b": "k=a b", "10:30": "k=10%3A30", "50%": "k=50%25", "a+b$&": "k=a+b$&", "A/A": "k=A%2FA", "x": "k=y"}
    files = [
        built.file({"id": [number]}, name=f"{folder}/part.parquet", partition={"k": key})
        for number, (key, folder) in enumerate(folders.items())
    ]
    built.commit(protocol(), metadata(ID, column("k", "string"), partition_by=["k"]), *files)
    assert [row["k"] for row in lake.sql("SELECT k FROM t ORDER BY id")] == list(folders)

    lake.sql("DELETE FROM t")
    removed = {remove["path"] for remove in actions(commit_files(lake, "t")[-1], "remove")}
    assert removed == {file["add"]["path"] for file in files}


def test_mapped_partition_values_and_statistics_go_by_physical_name(lake, built):
    def mapped(name, number, physical):
        return column(name, metadata={"delta.columnMapping.id": number, "delta.columnMapping.physicalName": physical})

    # The names are swapped, so a look-up by logical name finds the other column.
    columns = mapped("id", 1, "k"), mapped("k", 2, "id")
    properties = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "2"}
    file = built.file({"k": [1]}, partition={"id": "70"}, stats={"minValues": {"k": 1}, "maxValues": {"k": 1}})
    built.commit(protocol(["columnMapping"]), metadata(*columns, partition_by=["k"], properties=properties), file)
    assert lake.sql("SELECT * FROM t WHERE k = 70 AND id = 1") == [{"id": 1, "k": 70}]

    lake.sql("INSERT INTO t VALUES (2, 80)")
    [add] = actions(commit_files(lake, "t")[-1], "add")
    assert (add["partitionValues"], strict_json(add["stats"])["maxValues"]) == ({"id": "80"}, {"k": 2})


def test_a_filter_on_a_not_null_partition_column(lake, built):
    columns = column("id", nullable=False), column("k", nullable=False)
    files = [built.file({"id": [n]}, partition={"k": str(n)}, stats={"minValues": {"id": n}}) for n in (1, 2)]
    built.commit(protocol(), metadata(*columns, partition_by=["k"]), *files)
    assert mlv_ids(lake, "t", "k = 2 AND id > 0") == [2]


def test_pruned_and_unpruned_scans_agree_on_many_files(lake, built, tmp_path):
    files = [built.file({"id": [number]}, partition={"k": str(number % 25)}) for number in range(250)]
    built.commit(protocol(), metadata(ID, column("k"), partition_by=["k"]), *files)
    script = tmp_path / "script.sql"
    # As text, 10 would sort before 5.
    script.write_text("SELECT id FROM t WHERE k >= CAST(:least AS BIGINT) ORDER BY id")
    [result_set] = json.loads(lake.run("run", str(script), "--param", "least=5"))["resultSets"]
    expected = [number for number in range(250) if number % 25 >= 5]
    assert [row["id"] for row in result_set["rows"]] == expected
    assert mlv_ids(lake, "t", "k + id >= 5 + id") == expected


def test_missing_or_mistyped_statistics_mean_unknown(lake, built):
    statistics = [
        {},
        "",
        "{}",
        "not JSON",
        '{"numRecords": "one"}',
        {"minValues": None, "maxValues": {}, "nullCount": {}},
        {"minValues": 7, "maxValues": [], "nullCount": "none"},
        bounds("seven", "three"),
        bounds({"inner": 9}, True),
        {"nullCount": {"v": {"inner": 1}}},
    ]
    files = [built.file({"id": [number], "v": [5]}, stats=stats) for number, stats in enumerate(statistics)]
    built.commit(protocol(), metadata(ID, column("v")), *files)
    assert mlv_ids(lake, "t", "v = 5 AND v IS NOT NULL") == list(range(len(files)))
    assert lake.sql("SELECT count(*) AS n, min(v) AS low, max(v) AS high FROM t") == [
        {"n": len(files), "low": 5, "high": 5}
    ]


@pytest.mark.parametrize(
    ("kind", "value", "stats", "where"),
    [
        # The zone was 19 minutes and 32 seconds ahead, so this bound is 32 seconds late.
        (
            "timestamp",
            datetime(1920, 1, 1, tzinfo=UTC),
            json.dumps({"numRecords": 1, **bounds(*["1920-01-01T00:19:32.000+00:19"] * 2)}),
            "v = TIMESTAMP '1920-01-01 00:00:00'",
        ),
        (
            "timestamp",
            datetime(1960, 1, 1, tzinfo=UTC),
            json.dumps({"numRecords": 1, **bounds(*["1959-12-31T23:15:30.000-00:44"] * 2)}),
            "v = TIMESTAMP '1960-01-01 00:00:00'",
        ),
        ("double", float("inf"), '{"numRecords":1,"minValues":{"v":inf},"maxValues":{"v":Infinity}}', "v > 0"),
        ("double", float("nan"), '{"numRecords":1,"minValues":{"v":"NaN"},"maxValues":{"v":"NaN"}}', "v > 0"),
        (
            "decimal(20,0)",
            Decimal("12345678901234567999"),
            '{"numRecords":1,"minValues":{"v":1.2345678901234568e19},"maxValues":{"v":1.2345678901234568e19}}',
            "v = 12345678901234567999",
        ),
    ],
    ids=["late zone", "early zone", "bare infinity", "quoted nan", "minimum rounded up"],
)
def test_a_flawed_bound_loses_no_row(lake, built, kind, value, stats, where):
    built.commit(protocol(), metadata(ID, column("v", kind)), built.file({"id": [1], "v": [value]}, stats=stats))
    assert mlv_ids(lake, "t", where) == [1]


def test_a_maximum_in_struct_statistics_is_widened_by_a_millisecond(lake, built):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    times = [start + timedelta(microseconds=999), start - timedelta(days=1)]
    adds = [built.file({"id": [number], "v": [time]})["add"] for number, time in enumerate(times)]
    (built.folder / adds[1]["path"]).unlink()
    text_map, bound = pa.map_(pa.string(), pa.string()), pa.struct([("v", pa.timestamp("us", "UTC"))])
    add_type = pa.struct(
        {
            "path": pa.string(),
            "partitionValues": text_map,
            "size": pa.int64(),
            "modificationTime": pa.int64(),
            "dataChange": pa.bool_(),
            "stats_parsed": pa.struct({"numRecords": pa.int64(), "minValues": bound, "maxValues": bound}),
        }
    )
    metadata_type = pa.struct(
        {
            "id": pa.string(),
            "format": pa.struct({"provider": pa.string(), "options": text_map}),
            "schemaString": pa.string(),
            "partitionColumns": pa.list_(pa.string()),
            "configuration": text_map,
        }
    )
    protocol_type = pa.struct({"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()})
    rows = [protocol(), metadata(ID, column("v", "timestamp"))]
    for add, time in zip(adds, times, strict=True):
        rows.append({"add": add | {"stats_parsed": {"numRecords": 1, **bounds(*[time.replace(microsecond=0)] * 2)}}})
    schema = pa.schema({"add": add_type, "metaData": metadata_type, "protocol": protocol_type})
    pq.write_table(pa.Table.from_pylist(rows, schema), built.log / f"{0:020}.checkpoint.parquet")
    built.commit({"commitInfo": {}})
    # The second file is gone, so an answer shows that the bounds were used.
    assert mlv_ids(lake, "t", "v > TIMESTAMP '2026-01-01 00:00:00.000500'") == [0]


def test_int96_reaches_years_1_and_9999_at_any_depth(lake, built):
    times = [datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)]
    inside = {"type": "array", "elementType": "timestamp", "containsNull": True}
    file = built.file({"id": [1, 2], "v": times, "all": [times] * 2}, use_deprecated_int96_timestamps=True)
    built.commit(protocol(), metadata(ID, column("v", "timestamp"), column("all", inside)), file)
    texts = ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"]
    assert lake.sql("SELECT v, `all` FROM t ORDER BY id") == [{"v": text, "all": texts} for text in texts]

    lake.sql("DELETE FROM t WHERE id = 1")
    assert deltalake_rows(lake, "t") == [{"id": 2, "v": times[1], "all": times}]


def test_ancient_dates_in_sparks_legacy_calendar_are_refused(lake, built):
    adds = []
    for number, day in enumerate([date(1500, 1, 1), date(2000, 1, 1)]):
        add = built.file({"v": [day]}, partition={"id": str(number)})
        path, rows = built.folder / add["add"]["path"], pa.table({"v": [day]})
        pq.write_table(rows.replace_schema_metadata({"org.apache.spark.legacyDateTime": ""}), path)
        adds.append(changed(add, size=path.stat().st_size))
    built.commit(protocol(), metadata(ID, column("v", "date"), partition_by=["id"]), *adds)
    assert "legacy calendar" in refusal(lake, "SELECT v FROM t")
    assert lake.sql("SELECT v FROM t WHERE id = 1") == [{"v": "2000-01-01"}]


def test_a_checkpoint_has_sparks_types(lake):
    lake.sql(
        "CREATE TABLE t (id INT) TBLPROPERTIES ('delta.checkpointInterval' = 2, 'delta.enableDeletionVectors' = true)",
        "INSERT INTO t VALUES (1), (2)",
        "DELETE FROM t WHERE id = 1",
    )
    [checkpoint] = lake.table_folder("t").glob("_delta_log/*.checkpoint.parquet")
    stored = {leaf.path: leaf.physical_type for leaf in pq.ParquetFile(checkpoint).schema}
    expected = {
        "INT32": "protocol.minReaderVersion protocol.minWriterVersion add.deletionVector.offset "
        "add.deletionVector.sizeInBytes remove.deletionVector.offset remove.deletionVector.sizeInBytes",
        "INT64": "add.size add.modificationTime add.deletionVector.cardinality remove.size remove.deletionTimestamp "
        "txn.version txn.lastUpdated metaData.createdTime",
        "BOOLEAN": "add.dataChange remove.dataChange remove.extendedFileMetadata",
        "BYTE_ARRAY": "add.path add.stats add.partitionValues.key_value.key add.tags.key_value.value "
        "metaData.configuration.key_value.value metaData.format.options.key_value.key "
        "metaData.partitionColumns.list.element protocol.readerFeatures.list.element",
    }
    wanted = {path: kind for kind, paths in expected.items() for path in paths.split()}
    assert {path: stored.get(path) for path in wanted} == wanted
    assert not [path for path in stored if path.startswith(("commitInfo", "cdc"))]


def test_a_table_outlives_a_log_retention_of_nothing(lake):
    lake.sql(
        "CREATE TABLE t (id INT) TBLPROPERTIES "
        "('delta.checkpointInterval' = 2, 'delta.logRetentionDuration' = 'interval 0 seconds')",
        *(f"INSERT INTO t VALUES ({number})" for number in range(5)),
    )
    lake.delta_table("t").cleanup_metadata()
    assert [int(file.stem) for file in commit_files(lake, "t")] == [4, 5]

    lake.sql("DELETE FROM t WHERE id = 0")
    assert mlv_ids(lake, "t") == deltalake_ids(lake, "t") == [1, 2, 3, 4]
    assert [row["version"] for row in lake.sql("DESCRIBE HISTORY t")][:1] == [6]
    assert "DELTA_VERSION_NOT_FOUND" in refusal(lake, "SELECT * FROM t VERSION AS OF 1")


def test_computed_timestamps_are_adjusted_to_utc(lake):
    lake.sql(
        "CREATE TABLE t AS SELECT current_timestamp() AS a, to_timestamp('2026-01-01') AS b, "
        "date_trunc('DAY', DATE '2026-01-01') AS c, timestamp_seconds(1) AS d, make_timestamp(2026, 1, 1, 0, 0, 0) AS e"
    )
    assert lake.delta_table("t").protocol().min_reader_version == 1
    [file] = live_files(lake, "t")
    assert pq.read_schema(file).types == [pa.timestamp("us", "UTC")] * 5


def test_strangers_in_the_log_are_ignored(lake, built):
    file = changed(built.file({"id": [1], "extra": ["x"]}), futureField={"a": 1})
    built.commit(
        {"commitInfo": {"operation": 7, "timestamp": "noon"}}, {"futureAction": {}}, protocol(), metadata(ID), file
    )
    (built.log / "_staged_commits").mkdir()
    for name in (f".{1:020}.json.crc", f"{1:020}.json.tmp", f"_staged_commits/{1:020}.json", "_last_checkpoint"):
        (built.log / name).write_text("not JSON")
    assert lake.sql("SELECT * FROM t") == [{"id": 1}]


def test_a_gap_in_the_log_is_an_error(lake, built):
    built.commit(protocol(), metadata(ID))
    for number in (1, 2):
        built.commit(built.file({"id": [number]}))
    commit_files(lake, "t")[1].unlink()
    for statement in ("SELECT * FROM t", "INSERT INTO t VALUES (3)"):
        assert "DELTA_" in refusal(lake, statement)
