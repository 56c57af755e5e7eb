"""`mlv apply`: the plan, what is left alone, and what pruning must never drop."""

from decimal import Decimal

import pytest

from tests.interop.projects import VIEW, Project, git_notebook, lake_views, values

FILES = {
    "sources.sql": "CREATE TABLE t AS SELECT * FROM VALUES (1, 2.5), (2, 4.0), (3, 1.0) AS t (id, price)",
    "a.sql": f"{VIEW} a AS SELECT id, price FROM t",
    "b.sql": f"CREATE VIEW plain AS SELECT * FROM a; {VIEW} b AS SELECT sum(price) AS total FROM plain",
    "c.sql": f"{VIEW} c AS SELECT id FROM t",
}
NAMES = ["dbo.t", "dbo.a", "dbo.plain", "dbo.b", "dbo.c"]


@pytest.fixture
def project(lake):
    project = Project(lake, FILES)
    assert project.apply() == dict.fromkeys(NAMES, "new")
    return project


def commits(lake):
    return {log.parent.name: len(list(log.glob("*.json"))) for log in lake.root.glob("Tables/*/*/_delta_log")}


def test_layout_comments_and_the_case_of_keywords_are_no_change(lake, project):
    before = commits(lake)
    project.write({"a.sql": "-- New\r\ncreate or replace materialized lake view A as\r\nselect id,/* */price from t;"})
    assert project.apply() == dict.fromkeys(NAMES, "unchanged")
    assert commits(lake) == before


def test_a_change_reaches_the_views_below_it_and_no_other(lake, project):
    before = commits(lake)
    project.write({"a.sql": f"{VIEW} a AS SELECT id, price FROM t WHERE id > 1"})
    assert project.apply() == dict(
        zip(NAMES, ["unchanged", "changed", "affected", "affected", "unchanged"], strict=True)
    )
    assert values(lake, "SELECT * FROM b") == [(Decimal("5.0"),)]
    assert {name for name, count in commits(lake).items() if count != before[name]} == {"a", "b"}


def test_a_dry_run_shows_columns_and_rows_and_writes_nothing(lake, project):
    before = {file: file.read_bytes() for file in lake.root.rglob("*") if file.is_file()}
    project.write({"a.sql": f"{VIEW} a AS SELECT price, 'x' AS tag FROM t WHERE id > 1", "s/n.sql": "SELECT * FROM a"})
    plan = {
        name: (it["columns"], it["rows_added"], it["rows_removed"]) for name, it in project.plan("--dry-run").items()
    }
    assert [plan[name] for name in ("dbo.a", "dbo.b", "dbo.c", "s.n")] == [
        ("+tag string, -id", 0, 1),
        (None, 1, 1),
        (None, None, None),
        (None, 2, 0),
    ]
    assert {file: file.read_bytes() for file in lake.root.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("AS SELECT 'a' AS x", "AS SELECT 'A' AS x", "its query"),
        ("AS SELECT 1 AS x", "AS SELECT 1 AS X", "its query"),
        ("AS SELECT to_json(struct(1 AS a)) AS x", "AS SELECT to_json(struct(1 AS A)) AS x", "its query"),
        ("AS SELECT 1 AS x", "(CONSTRAINT c CHECK (x > 0)) AS SELECT 1 AS x", "its constraints"),
        ("AS SELECT 1 AS x", "COMMENT 'c' TBLPROPERTIES (k = 1) AS SELECT 1 AS x", "its comment, properties"),
    ],
)
def test_a_change_is_seen_and_named(lake, old, new, reason):
    lake.sql(f"{VIEW} v {old}")
    project = Project(lake, {"v.sql": f"{VIEW} v {new}"})
    assert project.plan()["dbo.v"]["reason"] == reason
    assert project.apply() == {"dbo.v": "unchanged"}


def test_an_error_anywhere_changes_nothing(lake):
    project = Project(lake, {**FILES, "z.sql": f"{VIEW} z AS SELECT nope FROM t"})
    assert project.attempt("apply").returncode == 1
    assert commits(lake) == {}


def test_a_tables_rows_are_never_touched(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    text = f"DROP TABLE t; CREATE OR REPLACE TABLE t AS SELECT 2 AS id; DELETE FROM t; {VIEW} v AS SELECT * FROM t"
    finished = Project(lake, {"a.sql": text}).attempt("apply", "--prune")
    assert "MLV_NOT_APPLIED" in finished.stderr
    assert values(lake, "SELECT t.id, v.id FROM t, v") == [(1, 1)]


def test_what_a_failure_left_undone_is_done_by_the_next_apply(lake):
    below = f"{VIEW} b (CONSTRAINT small CHECK (x < 5)) AS SELECT x FROM a; {VIEW} c AS SELECT x FROM a"
    project = Project(lake, {"a.sql": f"{VIEW} a AS SELECT 1 AS x", "b.sql": below})
    project.apply()
    project.write({"a.sql": f"{VIEW} a AS SELECT 10 AS x"})
    assert [project.attempt("apply").returncode for _ in range(2)] == [1, 1]
    project.write({"b.sql": below.replace("5", "50")})
    project.apply()
    assert values(lake, "SELECT b.x, c.x FROM b, c") == [(10, 10)]


def test_only_prune_drops_and_only_views(lake, project):
    for name in ("sources.sql", "b.sql"):
        (project.root / name).unlink()
    staying = {"dbo.a": "unchanged", "dbo.c": "unchanged"}
    assert project.apply() == {**staying, "dbo.plain": "kept", "dbo.b": "kept"}
    assert project.apply("--prune") == {**staying, "dbo.plain": "dropped", "dbo.b": "dropped"}
    assert [row["tableName"] for row in lake.sql("SHOW TABLES")] == ["a", "c", "t"]


@pytest.mark.parametrize(
    "cell",
    [
        '@fmlv.materialized_lake_view(name="old_1")\ndef old(): ...',
        f'spark.sql(f"{VIEW} {{name}} AS SELECT 1")',
        f'spark.sql("{VIEW} old_" + n + " AS SELECT 1")',
        'spark.sql("CREATE OR REPLACE\\nMATERIALIZED LAKE VIEW old_1 AS SELECT 1")',
        'spark.sql("CREATE OR REPLACE "\n  "MATERIALIZED LAKE VIEW old_1 AS SELECT 1")',
        f"%%sql\nBEGIN {VIEW} IF NOT EXISTS old_1 AS SELECT 1 AS a; END",
    ],
    ids=["decorator", "f-string", "joined", "escape", "split", "script"],
)
def test_prune_spares_a_view_that_code_may_define(lake, cell):
    lake.sql(f"{VIEW} old_1 AS SELECT 1 AS a")
    files = {"N.Notebook/notebook-content.py": git_notebook(cell), "v.sql": "SELECT 1 AS a"}
    assert Project(lake, files).attempt("apply", "--prune").returncode in (0, 1)
    assert "dbo.old_1" in lake_views(lake)


@pytest.mark.parametrize(
    ("text", "error"),
    [("CREATE TABLE t (a INT)", "MLV_CANNOT_PRUNE"), (f"{VIEW} v AS SELECT * FROM old", "TABLE_OR_VIEW_NOT_FOUND")],
)
def test_prune_is_refused_if_no_view_is_defined_or_one_still_needs_the_dropped(lake, text, error):
    lake.sql(f"{VIEW} old AS SELECT 1 AS a")
    assert error in Project(lake, {"a.sql": text}).attempt("apply", "--prune").stderr
    assert lake_views(lake) == ["dbo.old"]


def test_a_view_whose_name_goes_to_a_table_leaves_no_gap(lake):
    lake.sql(f"{VIEW} a AS SELECT 1 AS x")
    project = Project(lake, {"a.sql": f"CREATE TABLE a AS SELECT 5 AS x; {VIEW} b AS SELECT * FROM a"})
    is_applied = project.attempt("apply", "--prune").returncode == 0
    assert values(lake, "SELECT * FROM a") == [(5 if is_applied else 1,)]


def test_a_table_that_differs_from_its_file_is_named_and_left(lake):
    lake.sql("CREATE TABLE t (a INT)")
    finished = Project(lake, {"a.sql": "CREATE TABLE t (a INT, b INT)"}).attempt("apply")
    assert (finished.returncode, "MLV_TABLE_DIFFERS" in finished.stderr) == (0, True)
    assert values(lake, "SHOW COLUMNS IN t") == [("a",)]


def test_a_new_view_can_read_a_column_that_a_star_has_yet_to_take(lake):
    star = f"{VIEW} v AS SELECT * FROM t"
    lake.sql("CREATE TABLE t AS SELECT 1 AS a", star, "ALTER TABLE t ADD COLUMNS (b INT)", "UPDATE t SET b = 2")
    Project(lake, {"a.sql": f"{star}; {VIEW} w AS SELECT b FROM v"}).apply()
    assert values(lake, "SELECT * FROM w") == [(2,)]
