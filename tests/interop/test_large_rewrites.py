"""A change to one row group of a large file keeps the other groups' bytes, and the statistics stay true."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.interop.readers import duckdb_table, live_files, query, read_all, strict_json

ROWS = 600_000
# In the middle one of three row groups.
TARGET = 300_000


def stored_groups(path):
    stored, footer = path.read_bytes(), pq.read_metadata(path)
    groups = []
    for group in map(footer.row_group, range(footer.num_row_groups)):
        chunks = [group.column(index) for index in range(group.num_columns)]
        starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
        groups.append([stored[at : at + chunk.total_compressed_size] for at, chunk in zip(starts, chunks, strict=True)])
    return groups


def all_groups(lake):
    return [group for path in live_files(lake, "t") for group in stored_groups(path)]


def assert_true_statistics(lake):
    for path, add in live_files(lake, "t").items():
        rows, statistics = pq.read_table(path), strict_json(add["stats"])
        assert (statistics["numRecords"], add["size"]) == (len(rows), path.stat().st_size)
        for name in ("id", "v", "label"):
            recorded = [statistics[part][name] for part in ("minValues", "maxValues", "nullCount")]
            assert recorded == [pc.min(rows[name]).as_py(), pc.max(rows[name]).as_py(), rows[name].null_count]


def test_untouched_row_groups_are_copied(lake, tmp_path):
    ids = pa.array(range(ROWS), pa.int64())
    small = pc.bit_wise_and(ids, 7)
    values = pc.if_else(pc.equal(small, 3), None, small)
    lists = pa.ListArray.from_arrays(pa.array(range(ROWS + 1), pa.int32()), values)
    expected = pa.table({"id": ids, "v": values, "label": small.cast(pa.string()), "tags": lists})
    # One row group is read by one thread, so the rows reach one file in order.
    pq.write_table(expected, tmp_path / "source.parquet", row_group_size=ROWS)
    lake.sql(f"CREATE TABLE t AS SELECT * FROM parquet.`{tmp_path / 'source.parquet'}`")
    assert (len(live_files(lake, "t")), len(all_groups(lake))) == (1, 3)

    def updated(table):
        return table.set_column(1, "v", pc.if_else(pc.equal(table["id"], TARGET), -5, table["v"]))

    def without(row_id):
        return lambda table: table.filter(pc.not_equal(table["id"], row_id))

    # The update lowers a minimum, and each delete takes a bound away.
    for statement, change in (
        (f"UPDATE t SET v = -5 WHERE id = {TARGET}", updated),
        ("DELETE FROM t WHERE v < 0", without(TARGET)),
        (f"DELETE FROM t WHERE id = {ROWS - 1}", without(ROWS - 1)),
    ):
        before, expected = all_groups(lake), change(expected)
        assert lake.sql(statement) == [{"num_affected_rows": 1}]
        assert sum(group in before for group in all_groups(lake)) == len(before) - 1, statement
        assert query(lake.delta_table("t")).sort_by("id").equals(expected)
        assert_true_statistics(lake)

    assert duckdb_table(lake, "t").cast(expected.schema).equals(expected)
    # Skipping by the copied groups' own statistics finds each row.
    wanted = [0, TARGET + 1, ROWS - 2]
    where = f"id IN ({', '.join(map(str, wanted))})"
    assert [row["id"] for row in lake.sql(f"SELECT id FROM t WHERE {where} ORDER BY id")] == wanted
    assert sorted(query(lake.delta_table("t"), where)["id"].to_pylist()) == wanted


def test_a_file_that_is_stored_as_it_grows_is_whole_or_gone(lake):
    rows = "SELECT id, xxhash64(id) AS noise, {} AS last FROM range(1500000)"
    lake.sql(f"CREATE TABLE t AS {rows.format(0)}")
    files = sorted(lake.table_folder("t").glob("*.parquet*"))
    assert max(file.stat().st_size for file in files) > 5 << 20
    assert read_all(lake.delta_table("t"))["id"].to_pylist() == list(range(1_500_000))
    failing = rows.format("if(id = 1499999, raise_error('late'), 1)")
    assert "late" in lake.attempt("sql", f"INSERT INTO t {failing}").stderr
    assert sorted(lake.table_folder("t").glob("*.parquet*")) == files
