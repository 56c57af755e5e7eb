"""A deletion vector hides rows by their place in the file, wherever it is kept."""

import pytest

from tests.interop.hand_built import changed, column, inline_vector, metadata, protocol
from tests.interop.readers import actions, commit_files, deltalake_ids, live_files, mlv_ids, refusal, strict_json

DELETED = [0, 5, 20, 29]
KEPT = [number for number in range(30) if number not in DELETED]


def create(built, vector, rows=30, enabled="true", **parquet_options):
    stats = {"minValues": {"id": 0}, "maxValues": {"id": rows - 1}, "nullCount": {"id": 0}, "tightBounds": False}
    file = changed(built.file({"id": range(rows)}, stats=stats, **parquet_options), deletionVector=vector)
    definition = metadata(column("id"), properties={"delta.enableDeletionVectors": enabled})
    built.commit(protocol(["deletionVectors"]), definition, file)


@pytest.mark.parametrize("storage", ["inline", "relative", "prefixed", "absolute"])
def test_each_kind_of_vector_is_read_and_extended(lake, built, storage):
    if storage == "inline":
        create(built, inline_vector(DELETED))
    else:
        create(built, built.stored_vector(DELETED, "xy" * (storage != "relative"), storage == "absolute")[1])
    assert mlv_ids(lake, "t") == KEPT

    assert lake.sql("DELETE FROM t WHERE id <= 1") == [{"num_affected_rows": 1}]
    assert mlv_ids(lake, "t") == deltalake_ids(lake, "t") == KEPT[1:]
    [add] = actions(commit_files(lake, "t")[-1], "add")
    assert add["deletionVector"]["cardinality"] == len(DELETED) + 1
    assert strict_json(add["stats"])["numRecords"] == 30


def test_filters_limits_and_aggregates_come_after_the_vector(lake, built):
    rows = 140_000
    deleted = {*range(12_000), *range(65_000, 75_000, 3), 131_072, rows - 1}
    create(built, built.stored_vector(deleted)[1], rows, row_group_size=10_000, write_page_index=True)
    kept = [number for number in range(rows) if number not in deleted]

    assert lake.sql("SELECT count(*) AS n FROM t") == [{"n": len(kept)}]
    assert lake.sql("SELECT min(id) AS low, max(id) AS high FROM t") == [{"low": kept[0], "high": kept[-1]}]
    where = "id BETWEEN 69990 AND 70010 OR id BETWEEN 131070 AND 131074"
    assert mlv_ids(lake, "t", where) == [n for n in kept if 69_990 <= n <= 70_010 or 131_070 <= n <= 131_074]
    limited = {row["id"] for row in lake.sql("SELECT id FROM t LIMIT 50")}
    assert len(limited - deleted) == 50


@pytest.mark.parametrize("damage", ["flipped", "cut", "gone", "miscounted", "not Z85"])
def test_a_corrupt_vector_fails_reads_and_writes(lake, built, damage):
    path, vector = built.stored_vector(DELETED)
    stored = path.read_bytes()
    match damage:
        case "flipped":
            # Still a valid bitmap, in which row 29 has become row 28.
            path.write_bytes(stored[:-6] + bytes([28]) + stored[-5:])
        case "cut":
            path.write_bytes(stored[:-7])
        case "gone":
            path.unlink()
        case "miscounted":
            vector["cardinality"] += 1
        case "not Z85":
            vector = inline_vector(DELETED) | {"pathOrInlineDv": "~" * 50}
    create(built, vector)
    for statement in ("SELECT id FROM t", "DELETE FROM t WHERE id = 3"):
        assert "deletion vector" in refusal(lake, statement).replace("_", " ")


def test_an_absolute_path_is_read_only_inside_the_table(lake, built):
    inside, outside = built.file({"id": [1]}, name="a b.parquet"), built.file({"id": [2]}, name="../t2/part.parquet")
    built.commit(protocol(), metadata(column("id")), changed(inside, path=(built.folder / "a b.parquet").as_uri()))
    assert mlv_ids(lake, "t") == [1]
    built.commit(changed(outside, path=(lake.table_folder("t2") / "part.parquet").as_uri()))
    assert "outside its folder" in refusal(lake, "SELECT id FROM t")


def test_no_vector_is_written_once_the_property_is_off(lake, built):
    create(built, inline_vector(DELETED), enabled="false")
    lake.sql("DELETE FROM t WHERE id = 1")
    assert [add.get("deletionVector") for add in live_files(lake, "t").values()] == [None]
    assert deltalake_ids(lake, "t") == KEPT[1:]


def test_a_file_whose_last_row_is_deleted_is_removed(lake, built):
    create(built, inline_vector(range(1, 30)))
    lake.sql("DELETE FROM t WHERE id % 30 = 0")
    assert live_files(lake, "t") == {}
