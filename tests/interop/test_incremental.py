"""A refresh follows any writer's changes, leaves a table that others can read, and says when and why it rebuilds."""

import json
import shutil
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tests.bench import incremental_tpch, pipeline
from tests.bench.changes import FOLLOW_EVERY_CHANGE, NOTHING, Workload
from tests.bench.equality import require_same_rows
from tests.bench.refreshes import FULL, INCREMENTAL, REFRESH
from tests.interop.readers import commit_files, contents, live_files
from tests.interop.refreshing import answer, assert_follows, by_view, failed_refresh, refresh, stored, table, view

SCALE = 0.001
ROWS = "(1, 1), (1, 2), (2, 3)"
ALL = "SELECT k, x FROM t"
SUMS = "SELECT k, sum(x) AS total FROM t GROUP BY k"
ONE_MORE = "INSERT INTO t VALUES (2, 4)"


def numbers(start, stop):
    return pa.table({"k": [x % 3 or None for x in range(start, stop)], "x": range(start, stop)})


@pytest.mark.parametrize(("feed", "partitions"), [("false", None), ("true", None), ("true", ["k"])])
def test_deltalakes_changes_are_followed(lake, feed, partitions):
    folder, source = lake.table_folder("t"), lambda: lake.delta_table("t")
    write_deltalake(folder, numbers(0, 20), partition_by=partitions, configuration={"delta.enableChangeDataFeed": feed})
    lake.sql(view(ALL), view(SUMS, "sums"))

    def merge():
        merger = source().merge(numbers(25, 35), "t.x = s.x", source_alias="s", target_alias="t")
        merger.when_matched_delete("s.x = 26").when_matched_update({"k": "7"}).when_not_matched_insert_all().execute()

    def compact_between_changes():
        write_deltalake(folder, numbers(40, 45), mode="append")
        source().optimize.compact()
        source().delete("x = 41")

    for change in (
        lambda: write_deltalake(folder, numbers(20, 30), mode="append"),
        lambda: source().delete("x % 7 = 0"),
        lambda: source().update({"k": "2", "x": "x + 100"}, predicate="x < 4"),
        merge,
        compact_between_changes,
        lambda: write_deltalake(folder, numbers(10, 50), mode="overwrite"),
        lambda: source().restore(2),
    ):
        change()
        assert [report["policy"] for report in refresh(lake).values()] == [INCREMENTAL] * 2
        assert (stored(lake), stored(lake, "sums")) == (answer(lake, ALL), answer(lake, SUMS))


def test_a_compaction_alone_is_no_change(lake):
    lake.sql(table("t", ROWS), ONE_MORE, view(ALL))
    assert lake.delta_table("t").optimize.compact()["numFilesRemoved"] == 2
    assert assert_follows(lake, ALL, policy="NoRefresh")["rows_read"] == 0


@pytest.mark.parametrize("name", ["dv-small", "dv-replaced"])
def test_another_writers_deletion_vectors_are_followed(lake, use_fixture, tmp_path, name):
    use_fixture(name)
    later = [shutil.move(commit, tmp_path) for commit in commit_files(lake, "t")[1:]]
    lake.sql(view("SELECT * FROM t"))
    for commit in later:
        shutil.move(commit, lake.table_folder("t") / "_delta_log")
        assert assert_follows(lake, "SELECT * FROM t")["rows_removed"] > 0


def test_a_source_with_a_new_column_forces_a_rebuild(lake):
    write_deltalake(lake.table_folder("t"), numbers(0, 5))
    lake.sql(view(SUMS))
    wider = numbers(5, 6).append_column("note", [["new"]])
    write_deltalake(lake.table_folder("t"), wider, mode="append", schema_mode="merge")
    assert assert_follows(lake, SUMS, policy=FULL)["reason"] == "The columns of dbo.t changed"


def test_a_rebuild_names_the_construct_and_its_place(lake):
    reasons = {
        "SELECT k, x FROM t\nORDER BY x LIMIT 2": "LIMIT (line 2, column 12 of the query)",
        "SELECT x, rank() OVER (ORDER BY x) AS r FROM t": "rank() (line 1, column 11 of the query) has no PARTITION BY",
        "SELECT x, rand() AS r FROM t": "rand() (line 1, column 11 of the query) gives other values",
        "SELECT x, current_timestamp() AS at FROM t": "The clock (line 1, column 11 of the query)",
    }
    views = [view(select, f"v{at}") for at, select in enumerate(reasons)]
    reports = refresh(lake, table("t", ROWS), *views, ONE_MORE)
    for at, reason in enumerate(reasons.values()):
        assert reports[f"v{at}"]["policy"] == FULL
        assert reason in reports[f"v{at}"]["reason"]


@pytest.mark.parametrize(("policy", "reason"), [("full", "mlv.refreshPolicy is full"), ("auto", "a view this small")])
def test_a_views_own_policy_beats_the_sessions(lake, policy, reason):
    changes = FOLLOW_EVERY_CHANGE, table("t", ROWS), view(SUMS, policy=policy), ONE_MORE
    assert reason in assert_follows(lake, SUMS, *changes, policy=FULL)["reason"]


def test_an_unknown_policy_is_refused_at_once(lake):
    lake.sql(table("t", ROWS))
    for statement in (view(ALL, policy="fast"), "SET mlv.refreshPolicy = fast"):
        assert "auto, incremental, strict or full" in lake.explanation(statement)


def test_strict_fails_where_it_would_rebuild(lake):
    assert_follows(lake, SUMS, table("t", ROWS), view(SUMS, policy="strict"), ONE_MORE)
    before = stored(lake)
    lake.sql("DROP TABLE t", table("t", "(5, 5)"))
    [forecast] = lake.sql(f"EXPLAIN {REFRESH}")
    error = failed_refresh(lake)["v"]["error"]
    assert "MLV_NOT_INCREMENTAL" in error
    assert "dbo.t was replaced" in error
    assert stored(lake) == before
    lake.run("refresh", "--full")
    assert stored(lake) == Counter([(5, 5)])
    assert "strict" in forecast["reason"]


def test_a_wrong_hint_does_no_harm(lake):
    lake.sql(table("t", ROWS + ", (NULL, 8), (NULL, 9)"), view(ALL, clauses="(REFRESH_HINT pk UNIQUE (k))"))
    assert_follows(lake, ALL, "DELETE FROM t WHERE x IN (1, 8)", ONE_MORE)


def test_verify_notices_a_data_file_that_was_tampered_with(lake):
    lake.sql(table("t", ROWS), view(ALL))
    [(path, add)] = live_files(lake, "v").items()
    rows = pq.read_table(path)
    pq.write_table(rows.set_column(1, rows.field(1), pa.array([1, 3, 3], pa.int32())), path)
    [commit] = commit_files(lake, "v")
    commit.write_text(commit.read_text().replace(f'"size":{add["size"]}', f'"size":{path.stat().st_size}'))
    assert lake.sql(REFRESH)[0]["policy"] == "NoRefresh"
    error = failed_refresh(lake, "--verify")["v"]["error"]
    assert "MLV_VERIFY_FAILED" in error
    assert "lacks 1 of the rows" in error
    assert (
        "not those that its sources gave"
        in assert_follows(lake, ALL, "DELETE FROM t WHERE x = 2", policy=FULL)["reason"]
    )


@pytest.mark.parametrize("properties", [[], ["enableDeletionVectors"]])
def test_deltalake_reads_just_the_change_from_a_views_feed(lake, properties):
    source = "CREATE TABLE t AS SELECT id AS k, id AS x FROM range(20)"
    lake.sql(source, view(ALL, properties=["enableChangeDataFeed", *properties]))
    before = live_files(lake, "v")
    assert_follows(lake, ALL, "UPDATE t SET x = -1 WHERE k = 1", "DELETE FROM t WHERE k = 2")
    feed = pa.table(lake.delta_table("v").load_cdf(starting_version=1).read_all()).to_pylist()
    is_added = {"insert": True, "update_postimage": True, "delete": False, "update_preimage": False}
    changes = sorted((row["k"], row["x"], is_added[row["_change_type"]]) for row in feed)
    assert changes == [(1, -1, True), (1, 1, False), (2, 2, False)]
    kept = [add["deletionVector"]["cardinality"] for path, add in live_files(lake, "v").items() if path in before]
    assert kept == ([2] if properties else [])


def test_only_the_files_that_lose_a_row_are_rewritten(lake):
    lake.sql(table("t", ROWS), view(ALL, clauses="PARTITIONED BY (k)"))
    before = set(live_files(lake, "v"))
    assert_follows(lake, ALL, "DELETE FROM t WHERE x = 1", ONE_MORE)
    assert [path.parent.name for path in before - set(live_files(lake, "v"))] == ["k=1"]


def test_a_hundred_small_refreshes_leave_few_files(lake):
    rounds = [f"INSERT INTO t VALUES ({x % 3}, {x}); {REFRESH}" for x in range(100)]
    lake.sql(table("t", ROWS), view(ALL), view(ALL, "parted", "PARTITIONED BY (k)"))
    results = json.loads(lake.run("sql", ";".join(rounds)))["resultSets"]
    assert [row["policy"] for result in results for row in result["rows"] if "policy" in row] == [INCREMENTAL] * 200
    for name, most in (("v", 20), ("parted", 30)):
        assert stored(lake, name) == answer(lake, ALL)
        assert len(lake.delta_table(name).file_uris()) <= most


def test_a_parents_rebuild_does_not_force_its_childs(lake):
    child = view("SELECT k, sum(x) AS total FROM parent GROUP BY k")
    lake.sql(table("t", ROWS), view(ALL + " WHERE x > 0", "parent", policy="full"), child)
    report = assert_follows(lake, SUMS, ONE_MORE)
    assert (report["rows_added"], report["rows_removed"]) == (1, 1)
    reports = refresh(lake, "INSERT INTO t VALUES (1, -1)")
    assert (reports["parent"]["policy"], reports["v"]["policy"]) == (FULL, "NoRefresh")


def test_a_change_that_a_parent_filters_out_goes_no_further(lake):
    lake.sql(table("t", ROWS), view(ALL + " WHERE x > 0", "parent"), view("SELECT k FROM parent"))
    reports = refresh(lake, "INSERT INTO t VALUES (1, -1)")
    assert (reports["parent"]["policy"], reports["v"]["policy"]) == (INCREMENTAL, "NoRefresh")


def test_explain_forecasts_both_choices_and_changes_nothing(lake):
    feed = "ALTER TABLE t SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
    views = {
        "sums": view(SUMS, "sums"),
        "hinted": view(SUMS, "hinted", "(REFRESH_HINT pk UNIQUE (k))"),
        "kinds": view("SELECT DISTINCT k FROM t", "kinds"),
        "unfed": view("SELECT * FROM u", "unfed"),
    }
    lake.sql(table("t", ROWS), table("u", ROWS), feed, *views.values(), ONE_MORE, "INSERT INTO u VALUES (1, 1)")

    def fabrics_rebuilds():
        before = contents(lake.root / "Tables")
        forecasts = by_view(lake.sql(f"EXPLAIN {REFRESH}"))
        assert contents(lake.root / "Tables") == before
        assert {name: it["policy"] for name, it in forecasts.items()} == dict.fromkeys(views, INCREMENTAL)
        assert (forecasts["unfed"]["rows_to_read"], forecasts["unfed"]["source_rows"]) == (1, 4)
        return {name: it["fabric_reason"] for name, it in forecasts.items() if it["fabric_policy"] == FULL}

    always = {
        "kinds": "DISTINCT (line 1, column 8 of the query) is not incremental in Fabric",
        "unfed": "dbo.u does not have delta.enableChangeDataFeed on",
    }
    assert fabrics_rebuilds() == always
    lake.sql("DELETE FROM t WHERE x = 1")
    assert fabrics_rebuilds() == always | {"sums": "dbo.t had updates or deletes, and the view has no REFRESH_HINT"}


def test_the_medallion_views_follow_each_change(lake):
    workload = Workload.whole(SCALE)
    workload.build_pipeline(lake, FOLLOW_EVERY_CHANGE)
    for change, statements in workload.changes().items():
        policies = [report["policy"] for report in lake.sql(FOLLOW_EVERY_CHANGE, *statements, REFRESH)]
        assert policies == ["NoRefresh" if change == NOTHING else INCREMENTAL] * 8, change
        with duckdb.connect() as connection:
            workload.answer_in_duckdb(connection, change)
            for each in pipeline.views():
                require_same_rows(connection, lake.delta_table(each.name), each.name)


def test_tpchs_queries_follow_all_the_changes_at_once(lake):
    workload = Workload.whole(SCALE, schema="dbo")
    incremental_tpch.build_views(lake, workload)
    changes = [statement for statements in workload.changes().values() for statement in statements]
    reports = refresh(lake, FOLLOW_EVERY_CHANGE, *changes, incremental_tpch.SUPPLY_CHANGE)
    assert len(reports) == 22
    assert {name: it["reason"] for name, it in reports.items() if it["policy"] != INCREMENTAL} == {}


def test_two_copies_of_a_table_do_not_share_a_change(lake):
    lake.sql(table("t", ROWS))
    shutil.copytree(lake.table_folder("t"), lake.table_folder("u"))
    query = "SELECT k, x FROM t UNION ALL SELECT -k, x FROM u"
    lake.sql(view(query), ONE_MORE, "INSERT INTO u VALUES (5, 5)")
    assert "is a copy of another source" in refresh(lake)["v"]["reason"]
    assert stored(lake) == answer(lake, query)


def test_a_shortcut_that_is_turned_to_a_copy_is_a_new_source(lake, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    write_deltalake(first, numbers(0, 3))
    shutil.copytree(first, second)
    for folder, start in ((first, 10), (second, 20), (second, 30)):
        write_deltalake(folder, numbers(start, start + 1), mode="append")
    lake.sql(f"CREATE SHORTCUT t TO '{first}'", view(ALL), f"CREATE OR REPLACE SHORTCUT t TO '{second}'")
    assert refresh(lake)["v"]["reason"] == "dbo.t was replaced"
    assert sorted(x for _, x in stored(lake)) == [0, 1, 2, 20, 30]


def test_a_change_that_outgrows_memory_at_any_stage_is_rebuilt(lake):
    rows = "SELECT id AS k, md5(string(id)) AS x FROM range(40000)"
    lake.sql(f"CREATE TABLE t AS {rows}", view(ALL))
    policies = set()
    for mebibytes in (4, 8, 10, 40):
        lake.sql("UPDATE t SET x = md5(x) WHERE k % 2 = 0")
        lake.run("--memory", str(mebibytes), "refresh")
        policies.add(lake.sql("SELECT policy FROM sys.view_runs ORDER BY started_at DESC LIMIT 1")[0]["policy"])
        assert lake.sql("SELECT * FROM v EXCEPT ALL SELECT * FROM t") == []
    assert policies == {FULL, INCREMENTAL}
