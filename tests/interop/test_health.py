"""Each anomaly is provoked, then cleared by a script that checks before it acts. A second run does nothing."""

import json
import re

import pytest

from tests.bench.lake import last_rows
from tests.interop.hand_built import changed, column, inline_vector, metadata, protocol
from tests.interop.operations import health, repeated
from tests.interop.readers import contents, deltalake_ids, deltalake_rows, live_files

ID = column("id")
CHECK_THEN_ACT = """
BEGIN
  DECLARE name STRING DEFAULT :lakehouse || '.' || :schema || '.' || :table;
  IF (SELECT PotentialAnomalyType FROM table_health(name)) > 0 THEN
    OPTIMIZE IDENTIFIER(name);
  END IF;
END
"""


def check_then_act(lake):
    """The branch that it took."""
    parameters = [f"--param={pair}" for pair in (f"lakehouse={lake.root.name}", "schema=dbo", "table=t")]
    lake.run("sql", CHECK_THEN_ACT, *parameters)
    return lake.sql("SELECT output FROM sys.steps WHERE statement LIKE 'IF%'")[0]["output"]


def assert_cleared(lake, code, ids):
    assert health(lake)["PotentialAnomalyType"] == code
    assert check_then_act(lake).startswith("true")
    after = health(lake)
    assert (after["PotentialAnomalyType"], after["PotentialAnomalyDescription"]) == (0, "None")
    assert deltalake_ids(lake, "t") == ids
    files = contents(lake.table_folder("t"))
    assert check_then_act(lake).startswith("false")
    assert contents(lake.table_folder("t")) == files
    return after


def histogram(row, prefix):
    return {name.removeprefix(prefix): count for name, count in row.items() if name.startswith(f"{prefix}[") and count}


def small_files(lake, table, count=12):
    lake.sql(f"CREATE TABLE {table} (id BIGINT)", repeated(count, f"INSERT INTO {table} VALUES (n)"))


@pytest.fixture(autouse=True)
def _made_lake(lake):
    lake.sql("CREATE SCHEMA made")


def test_many_small_files(lake, built):
    rows = [{"id": number, "item": f"item {number % 7}"} for number in range(2688 * 2)]
    pairs = (rows[at : at + 2] for at in range(0, len(rows), 2))
    files = (built.file({name: [row[name] for row in pair] for name in ("id", "item")}) for pair in pairs)
    built.commit(protocol(), metadata(ID, column("item", "string")), *files)
    before = health(lake)
    assert (len(before), before["FileCount"], histogram(before, "FileRowCount")) == (36, 2688, {"[1,10)": 2688})
    after = assert_cleared(lake, 3, list(range(len(rows))))
    assert (after["FileCount"], histogram(after, "FileRowCount")) == (1, {"[1k,10k)": 1})
    assert deltalake_rows(lake, "t") == rows


@pytest.mark.parametrize("stats", [None, "", "{}", "not JSON", '{"numRecords": -3}', '{"numRecords": "x"}'])
def test_invalid_statistics(lake, built, stats):
    built.commit(protocol(), metadata(ID), changed(built.file({"id": [1, 2, 3]}), stats=stats))
    assert assert_cleared(lake, 1, [1, 2, 3])["PhysicalRowCount"] == 3


def test_more_deleted_rows_than_the_statistics_count(lake, built):
    file = built.file({"id": range(5)}, stats={"numRecords": 1})
    built.commit(protocol(["deletionVectors"]), metadata(ID), changed(file, deletionVector=inline_vector([0, 3])))
    assert_cleared(lake, 1, [1, 2, 4])


def test_many_deleted_rows(lake, built):
    file = changed(built.file({"id": range(100)}), deletionVector=inline_vector(range(11)))
    built.commit(protocol(["deletionVectors"]), metadata(ID), file)
    before = health(lake)
    assert [before[name] for name in ("PhysicalRowCount", "DeletedRowCount", "DeletedBitmapCount")] == [100, 11, 1]
    assert histogram(before, "FileDeletedRowCount") == {"[10,100)": 1}
    assert assert_cleared(lake, 2, list(range(11, 100)))["PhysicalRowCount"] == 89


def test_no_recent_checkpoint(lake, built):
    built.commit(protocol(), metadata(ID), built.file({"id": [1]}))
    for _ in range(99):
        built.commit({"commitInfo": {"operation": "WRITE"}})
    assert health(lake)["PotentialAnomalyType"] == 0
    built.commit({"commitInfo": {"operation": "WRITE"}})
    after = assert_cleared(lake, 4, [1])
    assert (after["SnapshotVersion"], after["CheckpointVersion"]) == (100, 100)


def test_the_worst_anomaly_is_reported_and_one_run_clears_all(lake, built):
    built.commit(protocol(["deletionVectors"]), metadata(ID), changed(built.file({"id": [0]}), stats=None))
    for number in range(1, 101):
        built.commit(changed(built.file({"id": [number, -1]}), deletionVector=inline_vector([1])))
    assert re.findall(r"\((\d)\): ", lake.run("health", output="table")) == ["1", "2", "3", "4"]
    assert_cleared(lake, 1, list(range(101)))


def test_what_compaction_cannot_improve_is_healthy(lake):
    lake.sql(
        "CREATE TABLE empty (id INT)",
        "CREATE TABLE single AS SELECT 1 AS id",
        "CREATE TABLE spread PARTITIONED BY (p) AS SELECT id, id AS p FROM range(40)",
    )
    codes = {row["TableName"]: row["PotentialAnomalyType"] for row in last_rows(lake.run("health"))}
    assert codes == {"dbo.empty": 0, "dbo.single": 0, "dbo.spread": 0}


def test_health_reads_only_the_log(lake):
    small_files(lake, "t", 3)
    before = health(lake)
    assert before["FileSizeInBytes"] == sum(path.stat().st_size for path in live_files(lake, "t"))
    for path in live_files(lake, "t"):
        path.unlink()
    assert [health(lake)] == [before] == lake.sql("SELECT * FROM table_health('t')")


def test_the_health_command_shows_evidence_and_histograms(lake):
    small_files(lake, "t")
    printed = lake.run("health", output="table")
    assert "Many small files (3): 12 of 12 files" in printed
    assert re.search(r"\[1,10\) +12 █", printed)
    assert last_rows(lake.run("health", "t")) == [health(lake)]
    assert "TABLE_OR_VIEW_NOT_FOUND" in lake.refusal("health", "absent")


def test_maintain_takes_one_table_or_all_that_need_it(lake):
    for table, count in (("one", 12), ("made.other", 12), ("fine", 3)):
        small_files(lake, table, count)

    def file_counts(*table):
        lake.run("maintain", *table)
        return {row["TableName"]: row["FileCount"] for row in last_rows(lake.run("health"))}

    assert file_counts("one") == {"dbo.fine": 3, "dbo.one": 1, "made.other": 12}
    assert "Many small files → Healthy" in lake.run("maintain", output="table")
    assert file_counts() == {"dbo.fine": 3, "dbo.one": 1, "made.other": 1}


def test_maintain_passes_over_tables_that_it_cannot_read_or_write(lake, built):
    built.commit(protocol(writer=["fromTheFuture"]), metadata(ID), *(built.file({"id": [1]}) for _ in range(12)))
    small_files(lake, "broken", 1)
    (lake.table_folder("broken") / f"_delta_log/{1:020}.json").write_text(json.dumps({"add": 1}))
    small_files(lake, "z")
    rows = {row["TableName"]: row for row in last_rows(lake.run("maintain"))}
    assert "fromTheFuture" in rows["dbo.t"]["Problem"]
    assert rows["dbo.broken"]["Problem"]
    assert (rows["dbo.t"]["FileCount"], rows["dbo.z"]["FileCount"]) == (12, 1)


def test_maintain_goes_on_after_a_table_fails(lake):
    for table in ("damaged", "t"):
        small_files(lake, table)
    next(iter(live_files(lake, "damaged"))).unlink()
    assert "damaged" in lake.refusal("maintain")
    assert health(lake)["FileCount"] == 1
