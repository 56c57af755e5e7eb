"""The mistakes that other systems have made in maintaining views."""

import json
from collections import Counter

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.bench.refreshes import FULL, INCREMENTAL, REFRESH
from tests.interop.operations import NO_SAFETY_CHECK
from tests.interop.readers import commit_files
from tests.interop.refreshing import answer, assert_follows, failed_refresh, refresh, stored, table, view

SUMS = "SELECT k, sum(x) AS total FROM t GROUP BY k"
JOIN = "SELECT t.k, t.x, u.x AS y FROM t JOIN u ON t.k = u.k"
POSITIVE = "(CONSTRAINT positive CHECK (x > 0) ON MISMATCH DROP)"

# Each has the rows of `t`, the query, and the changes, with a refresh after each.
TRAPS = {
    "a NULL group is neither kept nor doubled": (
        "(NULL, 1), (NULL, 2), (1, 3)",
        "SELECT k, sum(x) AS total, count(DISTINCT x) AS kinds FROM t GROUP BY k",
        ["INSERT INTO t VALUES (NULL, 4)", "DELETE FROM t WHERE k IS NULL"],
    ),
    "a row of NULLs is deleted": ("(NULL, NULL), (1, NULL)", "SELECT k, x FROM t", ["DELETE FROM t WHERE k IS NULL"]),
    "a join keeps its own rule for NULL": (
        "(NULL, 1), (1, 2)",
        "SELECT t.k, t.x, u.x AS y FROM t LEFT JOIN u ON t.k = u.k",
        ["INSERT INTO u VALUES (NULL, 9); INSERT INTO t VALUES (NULL, 3)"],
    ),
    "copies of a row are counted": (
        "(1, 1), (1, 2), (1, 3)",
        "SELECT k FROM t",
        ["DELETE FROM t WHERE x = 2", "INSERT INTO t VALUES (1, 1), (1, 1)"],
    ),
    "a row that came and went leaves no phantom": (
        "(1, 1)",
        JOIN,
        ["INSERT INTO t VALUES (2, 2), (1, 7); UPDATE t SET x = 3 WHERE k = 2; DELETE FROM t WHERE k = 2"],
    ),
    "both sides of a join change": (
        "(1, 1), (2, 2)",
        JOIN,
        ["INSERT INTO t VALUES (3, 3); INSERT INTO u VALUES (3, 30); DELETE FROM t WHERE k = 1; UPDATE u SET x = -x"],
    ),
    "a CTE is joined to itself": (
        "(1, 1), (2, 2)",
        "WITH c AS (SELECT k, x FROM t WHERE x > 0) SELECT a.x, b.x AS y FROM c a JOIN c b ON a.k = b.k",
        ["INSERT INTO t VALUES (1, 5), (3, 6); DELETE FROM t WHERE k = 2"],
    ),
    "a global aggregate keeps its row when the source empties": (
        "(1, 1), (2, 2)",
        "SELECT count(*) AS n, sum(x) AS total, max(x) AS top FROM t",
        ["DELETE FROM t", "INSERT INTO t VALUES (1, 5)"],
    ),
    "a sum of zero is no empty group": ("(1, 5), (1, -5), (1, 3)", SUMS, ["DELETE FROM t WHERE x = 3"]),
    "an empty group is not kept": ("(1, 5), (1, -5), (2, 3)", SUMS, ["DELETE FROM t WHERE k = 1"]),
    "only NULLs remain to sum and count": (
        "(1, 5), (1, NULL)",
        "SELECT k, sum(x) AS total, count(x) AS n, avg(x) AS mean FROM t GROUP BY k",
        ["DELETE FROM t WHERE x = 5; INSERT INTO t VALUES (1, NULL)"],
    ),
    "the extremes are deleted": (
        "(1, 1), (1, 2), (1, 3), (1, 3)",
        "SELECT k, min(x) AS low, max(x) AS high FROM t GROUP BY k",
        ["DELETE FROM t WHERE x <> 2"],
    ),
    "float totals do not drift": (
        "(1, 1), (1, 1), (1, 2000000000)",
        "SELECT k, sum(power(x, 4)) AS total, var_pop(power(x, 4)) AS spread FROM t GROUP BY k",
        ["DELETE FROM t WHERE x > 1"],
    ),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_trap(lake, trap):
    rows, select, changes = TRAPS[trap]
    other = [table("u", "(1, 10), (2, 20), (NULL, 0)")] if " u " in select else []
    lake.sql(table("t", rows), *other, view(select))
    for change in changes:
        assert_follows(lake, select, change)


def test_output_that_cannot_be_reproduced_is_replaced_by_its_key(lake):
    tied = "SELECT k, x FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY k) AS n FROM t) WHERE n = 1"
    listed = "SELECT k, first(x) AS one, collect_list(x) AS every FROM t GROUP BY k"
    lake.sql(table("t", "(1, 1), (1, 2), (1, 3), (2, 4)"), view(tied), view(listed, "w"))
    [winner] = [x for k, x in stored(lake) if k == 1]
    reports = lake.sql(f"DELETE FROM t WHERE x = {winner}", REFRESH)
    assert [report["policy"] for report in reports] == [INCREMENTAL] * 2
    left = sorted({1, 2, 3} - {winner})
    assert stored(lake) in [Counter([(1, x), (2, 4)]) for x in left]
    lists = lake.sql("SELECT sort_array(every) AS xs, array_contains(every, one) AS held FROM w ORDER BY k")
    assert lists == [{"xs": left, "held": True}, {"xs": [4], "held": True}]


def test_rows_from_before_the_first_build_count_once(lake):
    lake.sql(table("t", "(1, 1)"), "INSERT INTO t VALUES (1, 2)", view(SUMS))
    assert assert_follows(lake, SUMS, "INSERT INTO t VALUES (1, 4)")["rows_read"] == 1


def test_a_diamond_waits_for_its_failed_branch(lake):
    joined = "SELECT a.k, a.x, b.x AS y FROM {} a JOIN {} b ON a.k = b.k"
    strict = "(CONSTRAINT positive CHECK (x > 0) ON MISMATCH FAIL)"
    branches = view("SELECT * FROM t", "fresh"), view("SELECT * FROM t", "checked", strict)
    lake.sql(table("t", "(1, 1)"), *branches, view(joined.format("fresh", "checked")))
    lake.sql("INSERT INTO t VALUES (1, 2), (2, -1)")
    statuses = {name: report["status"] for name, report in failed_refresh(lake).items()}
    assert statuses == {"fresh": "Completed", "checked": "Failed", "v": "Skipped"}
    assert stored(lake) == Counter([(1, 1, 1)])
    assert_follows(lake, joined.format("t", "t"), "UPDATE t SET x = 3 WHERE x < 0")


def test_a_source_that_is_made_again_up_to_a_later_version_is_seen_as_replaced(lake):
    lake.sql(table("t", "(1, 1)"), view(SUMS))
    report = assert_follows(
        lake, SUMS, "DROP TABLE t", table("t", "(2, 2)"), "INSERT INTO t VALUES (3, 3)", policy=FULL
    )
    assert report["reason"] == "dbo.t was replaced"


@pytest.mark.parametrize("vacuumer", ["mlv", "deltalake"])
def test_vacuumed_history_forces_one_rebuild(lake, vacuumer):
    lake.sql(table("t", "(1, 1), (1, 2)"), view(SUMS), "DELETE FROM t WHERE x = 1")
    if vacuumer == "mlv":
        lake.sql(NO_SAFETY_CHECK, "VACUUM t RETAIN 0 HOURS")
    else:
        lake.delta_table("t").vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert "vacuumed" in assert_follows(lake, SUMS, policy=FULL)["reason"]
    assert_follows(lake, SUMS, "INSERT INTO t VALUES (1, 4)")


def test_a_cleaned_log_forces_a_rebuild(lake):
    lake.sql(table("t", "(1, 1)"), view(SUMS), "INSERT INTO t VALUES (1, 2)", "INSERT INTO t VALUES (2, 3)")
    lake.delta_table("t").create_checkpoint()
    for commit in commit_files(lake, "t")[:-1]:
        commit.unlink()
    assert "log of dbo.t no longer reaches back" in assert_follows(lake, SUMS, policy=FULL)["reason"]


@pytest.mark.parametrize("guard", ["constraint", "cast"])
def test_a_pair_of_rows_that_never_met_fails_nothing(lake, guard):
    # Each table's new row would fail with the other's old one.
    clauses = "(CONSTRAINT level CHECK (gap = 0) ON MISMATCH FAIL)" * (guard == "constraint")
    gap = "t.x - u.x" if guard == "constraint" else "CASE WHEN t.x = u.x THEN 0 ELSE raise_error('apart') END"
    select = "SELECT t.x, {} AS gap FROM t JOIN u ON t.k = u.k"
    lake.sql(table("t", "(1, 1)"), table("u", "(1, 1)"), view(select.format(gap), clauses=clauses))
    report = refresh(lake, "UPDATE t SET x = 2", "UPDATE u SET x = 2")["v"]
    assert stored(lake) == Counter([(2, 0)])
    assert report["policy"] == INCREMENTAL or (guard == "cast" and "Following the change failed" in report["reason"])


def test_the_total_of_dropped_rows_is_a_rebuilds(lake):
    lake.sql(table("t", "(1, 1), (2, -2), (3, -3), (4, -4)"), view("SELECT * FROM t", clauses=POSITIVE))
    changes = "INSERT INTO t VALUES (5, -5)", "DELETE FROM t WHERE k = 2", "UPDATE t SET x = 3 WHERE k = 3"
    assert assert_follows(lake, "SELECT * FROM t WHERE x > 0", *changes)["rows_dropped"] == 1
    dropped = "SELECT sort_array(collect_list(k)) FROM dropped_rows('v')"
    assert lake.sql(f"SELECT rows_dropped, ({dropped}) AS ks FROM sys.views") == [{"rows_dropped": 2, "ks": [4, 5]}]


@pytest.mark.parametrize("edit", ["append", "delete", "restore"])
def test_a_view_that_another_tool_edited_is_rebuilt(lake, edit):
    select = "SELECT * FROM t"
    lake.sql(table("t", "(1, 1)"), view(select), "INSERT INTO t VALUES (2, 2)", REFRESH)
    if edit == "append":
        nine = pa.array([9], pa.int32())
        write_deltalake(lake.table_folder("v"), pa.table({"k": nine, "x": nine}), mode="append")
    elif edit == "delete":
        lake.delta_table("v").delete("k = 1")
    else:
        lake.delta_table("v").restore(0)
    assert_follows(lake, select, "INSERT INTO t VALUES (3, 3)", policy=FULL)


def test_a_view_of_recent_days_follows_the_clock(lake, tmp_path):
    script = [
        "ADVANCE CLOCK TO '2090-01-05'",
        "CREATE TABLE t AS SELECT date_add(DATE '2090-01-01', CAST(id AS INT)) AS day FROM range(9)",
        view("SELECT dayofmonth(day) AS n FROM t WHERE day BETWEEN current_date() - 1 AND current_date()"),
    ]
    (tmp_path / "first.sql").write_text(";\n".join(script))
    then = f"{REFRESH} VERIFY; SELECT n FROM v ORDER BY n"
    printed = lake.run("simulate", "--for", "1d", str(tmp_path / "first.sql"), "--then", then)
    reports, days = (result["rows"] for result in json.loads(printed)["resultSets"][-2:])
    assert [(it["policy"], it["rows_added"], it["rows_removed"]) for it in reports] == [(INCREMENTAL, 1, 1)]
    assert days == [{"n": 5}, {"n": 6}]


def test_the_oracle_notices_a_stale_view(lake):
    lake.sql(table("t", "(1, 1)"), view("SELECT k FROM t"), "INSERT INTO t VALUES (1, 2)")
    assert stored(lake) != answer(lake, "SELECT k FROM t")
