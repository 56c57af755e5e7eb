"""mlv keeps the rules of another engine's table, or refuses it by name and leaves it untouched."""

import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import QueryBuilder

from tests.interop.hand_built import column, metadata, protocol
from tests.interop.readers import actions, commit_files, deltalake_ids, live_files, mlv_ids, refusal

ID = column("id")


def merge(clause):
    return f"MERGE INTO t USING (SELECT 1L AS id UNION ALL SELECT 9L) s ON t.id = s.id {clause}"


REMOVING_WRITES = [
    "INSERT OVERWRITE t VALUES (2)",
    "INSERT INTO t REPLACE WHERE id > 0 VALUES (2)",
    "UPDATE t SET id = 2",
    "DELETE FROM t WHERE id = 1",
    merge("WHEN MATCHED THEN DELETE"),
    "TRUNCATE TABLE t",
    "RESTORE TABLE t TO VERSION AS OF 0",
    "CREATE OR REPLACE TABLE t AS SELECT 2L AS id",
]
OTHER_WRITES = [
    "INSERT INTO t VALUES (2)",
    "ALTER TABLE t ADD COLUMN note STRING",
    "ALTER TABLE t SET TBLPROPERTIES ('team' = 'grid')",
    "COMMENT ON TABLE t IS 'Changed'",
]


def create(built, *definition):
    built.commit(*definition)
    built.commit(built.file({"id": [1]}))


@pytest.mark.parametrize("feature", ["fromTheFuture", "catalogManaged", "variantShredding"])
def test_an_unknown_reader_feature_is_refused_by_name(lake, built, feature):
    create(built, protocol([feature]), metadata(ID))
    error = refusal(lake, "SELECT id FROM t")
    assert "DELTA_UNSUPPORTED_FEATURES_FOR_READ" in error
    assert feature in error
    assert feature in refusal(lake, "INSERT INTO t VALUES (2)")


@pytest.mark.parametrize(
    ("feature", "field_metadata"),
    [
        ("fromTheFuture", {}),
        ("rowTracking", {}),
        ("clustering", {}),
        ("icebergCompatV2", {}),
        ("generatedColumns", {"delta.generationExpression": "1"}),
        ("identityColumns", {"delta.identity.start": 1, "delta.identity.step": 1}),
        ("allowColumnDefaults", {"CURRENT_DEFAULT": "1"}),
    ],
)
def test_a_lacking_writer_feature_blocks_writes_only(lake, built, feature, field_metadata):
    create(built, protocol(writer=[feature]), metadata(column("id", metadata=field_metadata)))
    assert mlv_ids(lake, "t") == [1]
    for statement in [*OTHER_WRITES, *REMOVING_WRITES] if feature == "fromTheFuture" else OTHER_WRITES[:1]:
        error = refusal(lake, statement)
        assert "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE" in error, statement
        assert feature in error


@pytest.mark.parametrize(("reader", "writer", "verb"), [(4, 7, "READ"), (1, 8, "WRITE")])
def test_a_future_protocol_version_is_refused(lake, built, reader, writer, verb):
    create(built, {"protocol": {"minReaderVersion": reader, "minWriterVersion": writer}}, metadata(ID))
    assert f"FOR_{verb}" in refusal(lake, "SELECT id FROM t", "INSERT INTO t VALUES (2)")


def test_a_nested_void_is_read_and_not_written(lake, built):
    voids = {"type": "array", "elementType": "void", "containsNull": True}
    create(built, protocol(), metadata(ID, column("v", voids)))
    assert lake.sql("SELECT * FROM t") == [{"id": 1, "v": None}]
    assert "void" in refusal(lake, "INSERT INTO t VALUES (2, NULL)")


def test_an_append_only_table_takes_only_appends(lake, built):
    create(built, protocol(), metadata(ID, properties={"delta.appendOnly": "true"}))
    for statement in REMOVING_WRITES:
        assert "DELTA_CANNOT_MODIFY_APPEND_ONLY" in refusal(lake, statement), statement
    lake.sql("INSERT INTO t VALUES (2)", merge("WHEN NOT MATCHED THEN INSERT *"))
    assert deltalake_ids(lake, "t") == [1, 2, 9]


@pytest.mark.parametrize("rule", ["invariant", "check"])
def test_false_or_null_breaks_a_rule_in_every_kind_of_write(lake, built, rule):
    if rule == "invariant":
        invariant = json.dumps({"expression": {"expression": "id < 5"}})
        create(built, protocol(), metadata(column("id", metadata={"delta.invariants": invariant})))
    else:
        create(
            built, protocol(writer=["checkConstraints"]), metadata(ID, properties={"delta.constraints.low": "id < 5"})
        )
    for statement in (
        "INSERT INTO t VALUES (2), (5)",
        "INSERT INTO t VALUES (NULL)",
        "INSERT OVERWRITE t VALUES (5)",
        "UPDATE t SET id = 5",
        merge("WHEN NOT MATCHED THEN INSERT *"),
        merge("WHEN MATCHED THEN UPDATE SET id = NULL"),
    ):
        assert "id < 5" in refusal(lake, statement), statement
    lake.sql("INSERT INTO t VALUES (4)")
    assert deltalake_ids(lake, "t") == [1, 4]


def array_of(element, contains_null):
    return {"type": "array", "elementType": element, "containsNull": contains_null}


@pytest.mark.parametrize(
    ("kind", "bad", "good"),
    [
        (array_of("long", False), "array(1, NULL)", ["array(1)", "array()"]),
        (array_of(array_of("long", False), True), "array(array(1), array(NULL))", ["array(array(1), NULL)"]),
        (
            array_of({"type": "struct", "fields": [column("n", nullable=False)]}, True),
            "array(named_struct('n', NULL))",
            ["array(named_struct('n', 1), NULL)"],
        ),
        (
            {"type": "map", "keyType": "string", "valueType": "long", "valueContainsNull": False},
            "map('a', NULL)",
            ["map('a', 1)"],
        ),
        (
            {"type": "struct", "fields": [column("n", nullable=False)]},
            "named_struct('n', NULL)",
            ["named_struct('n', 1)"],
        ),
    ],
    ids=["array", "array in array", "struct in array", "map", "struct"],
)
def test_not_null_holds_at_any_depth_unless_the_parent_is_null(lake, built, kind, bad, good):
    built.commit(protocol(), metadata(ID, column("v", kind)))
    assert "DELTA_NOT_NULL_CONSTRAINT_VIOLATED" in refusal(lake, f"INSERT INTO t VALUES (0, {bad})")
    values = [*good, "NULL"]
    lake.sql(*(f"INSERT INTO t VALUES ({number}, {value})" for number, value in enumerate(values)))
    # Not through `query`, since pyarrow cannot cast a null struct that has a NOT NULL field.
    found = pa.table(QueryBuilder().register("t", lake.delta_table("t")).execute("SELECT v FROM t ORDER BY id"))
    assert found["v"].is_null().to_pylist() == [value == "NULL" for value in values]
    assert "DELTA_NOT_NULL_CONSTRAINT_VIOLATED" in refusal(lake, f"UPDATE t SET v = {bad}")


@pytest.mark.parametrize("statement", ["INSERT INTO t VALUES (2, '')", "UPDATE t SET k = ''"])
def test_an_empty_partition_value_is_null_to_not_null(lake, statement):
    lake.sql("CREATE TABLE t (id INT, k STRING NOT NULL) PARTITIONED BY (k)", "INSERT INTO t VALUES (1, 'a')")
    assert "DELTA_NOT_NULL_CONSTRAINT_VIOLATED" in refusal(lake, statement)


def test_domains_and_transactions_are_kept_through_checkpoints(lake, built):
    def domain(name, configuration, removed=False):
        return {"domainMetadata": {"domain": name, "configuration": configuration, "removed": removed}}

    definition = metadata(ID, properties={"delta.checkpointInterval": "2"})
    transaction = {"txn": {"appId": "stream", "version": 7}}
    built.commit(
        protocol(writer=["domainMetadata"]), definition, domain("kept", "old"), domain("gone", ""), transaction
    )
    built.commit(domain("kept", '{"new": 1}'), domain("gone", "", removed=True))
    lake.sql("INSERT INTO t VALUES (1)")
    # The second checkpoint can come only from the first.
    for file in commit_files(lake, "t")[:2]:
        file.unlink()
    lake.sql("INSERT INTO t VALUES (2)", "DELETE FROM t WHERE id = 1")

    checkpoint = pq.read_table(built.log / f"{4:020}.checkpoint.parquet")
    assert checkpoint["domainMetadata"].drop_null().to_pylist() == [domain("kept", '{"new": 1}')["domainMetadata"]]
    assert lake.delta_table("t").transaction_version("stream") == 7


def widened(built, value, old, new):
    change = {"delta.typeChanges": [{"fromType": old, "toType": new}]}
    definition = metadata(ID, column("v", new, metadata=change), properties={"delta.enableTypeWidening": "true"})
    built.commit(protocol(["typeWidening", "timestampNtz"]), definition, built.file({"id": [1], "v": value}))
    return change


@pytest.mark.parametrize(
    ("value", "old", "new", "expected"),
    [
        (pa.array([-7], pa.int8()), "byte", "long", -7),
        (pa.array([-7], pa.int32()), "integer", "decimal(12,2)", Decimal("-7.00")),
        (pa.array([Decimal("1.5")]), "decimal(2,1)", "decimal(22,3)", Decimal("1.500")),
        (pa.array([date(2026, 3, 1)]), "date", "timestamp_ntz", "2026-03-01 00:00:00"),
    ],
)
def test_a_widened_column_is_read_and_its_record_kept(lake, built, value, old, new, expected):
    change = widened(built, value, old, new)
    assert lake.sql("SELECT id, v FROM t WHERE v = CAST('" + str(expected) + f"' AS {new})") == [
        {"id": 1, "v": expected}
    ]
    assert lake.sql("UPDATE t SET id = 2", "ALTER TABLE t ADD COLUMN c INT", "SELECT v FROM t") == [{"v": expected}]
    [definition] = actions(commit_files(lake, "t")[-1], "metaData")
    assert json.loads(definition["schemaString"])["fields"][1]["metadata"] == change


@pytest.mark.parametrize(("old", "new"), [("long", "integer"), ("long", "double"), ("long", "decimal(19,0)")])
def test_a_type_change_that_is_no_widening_is_refused(lake, built, old, new):
    widened(built, [1], old, new)
    assert "DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA" in refusal(lake, "SELECT v FROM t")


def test_id_mode_finds_columns_by_field_id_and_writes_it(lake, built):
    mapped = column("id", metadata={"delta.columnMapping.id": 5, "delta.columnMapping.physicalName": "col-a"})
    fields = [pa.field(name, pa.int64(), metadata={"PARQUET:field_id": n}) for name, n in (("col-a", "4"), ("x", "5"))]
    properties = {"delta.columnMapping.mode": "id", "delta.columnMapping.maxColumnId": "5"}
    file = built.file(pa.table([[-1], [1]], schema=pa.schema(fields)))
    built.commit(protocol(["columnMapping"]), metadata(mapped, properties=properties), file)
    assert lake.sql("UPDATE t SET id = id + 1", "SELECT id FROM t") == [{"id": 2}]
    [[field]] = map(pq.read_schema, live_files(lake, "t"))
    assert (field.name, field.metadata[b"PARQUET:field_id"]) == ("col-a", b"5")


def test_in_commit_timestamps_rise_past_a_clock_that_ran_ahead(lake, built):
    ahead = 4_102_444_800_000
    definition = metadata(ID, properties={"delta.enableInCommitTimestamps": "true"})
    built.commit({"commitInfo": {"inCommitTimestamp": ahead}}, protocol(writer=["inCommitTimestamp"]), definition)
    lake.sql("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
    first_lines = [json.loads(file.read_text().splitlines()[0]) for file in commit_files(lake, "t")]
    assert [line["commitInfo"]["inCommitTimestamp"] - ahead for line in first_lines] == [0, 1, 2]
    assert mlv_ids(lake, "t TIMESTAMP AS OF '2100-01-01 00:00:00.001'") == [1]


def test_turning_on_in_commit_timestamps_records_when(lake):
    lake.sql("CREATE TABLE t (id INT)", "ALTER TABLE t SET TBLPROPERTIES ('delta.enableInCommitTimestamps' = true)")
    [info] = actions(commit_files(lake, "t")[1], "commitInfo")
    properties = lake.delta_table("t").metadata().configuration
    assert properties["delta.inCommitTimestampEnablementVersion"] == "1"
    assert properties["delta.inCommitTimestampEnablementTimestamp"] == str(info["inCommitTimestamp"])


def test_a_protocol_upgrade_lists_what_the_old_version_implied(lake, built):
    create(built, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 4}}, metadata(ID))
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = true)")
    upgraded = lake.delta_table("t").protocol()
    implied = {"appendOnly", "invariants", "checkConstraints", "changeDataFeed", "generatedColumns"}
    assert (upgraded.reader_features, set(upgraded.writer_features)) == (
        ["deletionVectors"],
        {*implied, "deletionVectors"},
    )
