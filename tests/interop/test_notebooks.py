"""Notebooks and folders, read in the forms that Fabric and its users keep them in."""

import pytest

from tests.interop.projects import FEED, VIEW, Project, git_notebook, ipynb, lake_views, values

PYTHON, SQL = "N.Notebook/notebook-content.py", "N.Notebook/notebook-content.sql"


def forms(*cells):
    """The same SQL cells, in each kind of file."""
    magic = [f"%%sql\n{cell}" for cell in cells]
    windows = "\ufeff" + git_notebook(*magic).replace("\n", "\r\n")
    files = {
        "python": (PYTHON, git_notebook(*magic)),
        "windows": (PYTHON, windows),
        "sql": (SQL, git_notebook(*cells, prefix="--")),
        "sql-magic": (SQL, git_notebook(*magic, prefix="--")),
        "spark.sql": (PYTHON, git_notebook(*(f'# Made here\nspark.sql("""{cell}\n""")' for cell in cells))),
        "ipynb": ("N.ipynb", ipynb(*magic)),
        "ipynb-string": ("N.ipynb", ipynb(*magic, in_lines=False)),
        "ipynb-language": ("N.ipynb", ipynb(*((cell, {"microsoft": {"language": "sparksql"}}) for cell in cells))),
    }
    return pytest.mark.parametrize(("name", "text"), files.values(), ids=files)


@forms(
    f"{VIEW} doubled AS\n\nSELECT n * 2 AS n, word FROM base -- ends with the cell",
    "-- Only a comment",
    f"SET trident.artifact.type = SynapseNotebook;\n{VIEW} base AS SELECT 21 AS n, 'é;😀' AS word;",
)
def test_cells_run_in_dependency_order(lake, name, text):
    Project(lake, {name: text}).run("run")
    assert values(lake, "SELECT n, word, (SELECT count(*) FROM sys.views) FROM doubled") == [(42, "é;😀", 2)]


@forms("SELECT 1", f"SELECT 2;\n\n{VIEW} v AS\nSELECT 'é' AS a,\n  'ü' AS b, nope")
def test_an_error_points_into_the_file(lake, name, text):
    project = Project(lake, {name: text})
    [(error, file, rest)] = project.marks()
    assert (error, file, rest[:4]) == ("UNRESOLVED_COLUMN", name, "nope")
    place = project.findings()[0]["location"]
    assert f"{name}:{place['line']}:{place['column']}" in project.attempt("run").stderr


def test_lines_may_end_in_carriage_returns(lake):
    Project(lake, {PYTHON: git_notebook(f"%%sql\n{VIEW} v AS SELECT 7 AS n").replace("\n", "\r")}).run("run")
    assert values(lake, "SELECT n FROM v") == [(7,)]


def test_an_error_has_its_line_where_lines_end_in_carriage_returns(lake):
    text = git_notebook(f"%%sql\n{VIEW} v AS SELECT nope")
    line = text[: text.index("nope")].count("\n") + 1
    assert f"{PYTHON}:{line}:" in Project(lake, {PYTHON: text.replace("\n", "\r")}).attempt("run").stderr


def test_code_is_named_as_skipped_and_its_views_are_reported(lake):
    decorated = '@fmlv.materialized_lake_view(name="silver.scores")\ndef scores():\n    return frame'
    computed = f'spark.sql(f"{VIEW} {{layer}}.v AS SELECT 1")'
    project = Project(lake, {PYTHON: git_notebook("print(1)", "# A comment", "%%md\nProse", decorated, computed)})
    assert project.marks("note") == [("MLV_CELL_SKIPPED", PYTHON, "print(1)")]
    assert [(it["class"], it["message"].partition("defines ")[2]) for it in project.findings("warning")] == [
        ("MLV_VIEW_IN_CODE", "the view silver.scores."),
        ("MLV_VIEW_IN_CODE", "a view whose name it computes."),
    ]


def test_a_frozen_cell_is_not_run(lake):
    live, frozen = f"%%sql\n{VIEW} live AS SELECT 1 AS a", (f"%%sql\n{VIEW} cold AS SELECT 1 AS a", {"frozen": True})
    Project(lake, {PYTHON: git_notebook(frozen, live), "M.ipynb": ipynb(frozen)}).run("run")
    assert lake_views(lake) == ["dbo.live"]


def test_names_may_start_with_the_default_lakehouse(lake):
    lake.sql(f"CREATE TABLE t {FEED} AS SELECT 1 AS a")
    cell = f"%%sql\n{VIEW} sales.dbo.v AS SELECT a FROM sales.dbo.t"
    Project(lake, {PYTHON: git_notebook(cell, lakehouse="sales")}).run("run")
    lake.sql("INSERT INTO t VALUES (2)", "REFRESH MATERIALIZED LAKE VIEWS")
    assert values(lake, "SELECT sum(a) FROM v") == [(3,)]


def test_use_and_set_end_with_their_file(lake):
    hour = "AS SELECT hour(timestamp_seconds(0)) AS h"
    files = {"a.sql": f"CREATE SCHEMA s; USE s; SET TIME ZONE '+02:00'; {VIEW} v {hour}", "b.sql": f"{VIEW} v {hour}"}
    Project(lake, files).run("run")
    assert values(lake, "SELECT s.v.h, dbo.v.h FROM s.v, dbo.v") == [(2, 0)]


def notebooks(**cells):
    return {f"{name}.Notebook/notebook-content.py": git_notebook(*own) for name, own in cells.items()}


def test_run_finds_a_notebook_beside_the_named_one(lake):
    main, setup = ["%run Setup", f"%%sql\n{VIEW} v AS SELECT * FROM t"], ["%%sql\nCREATE TABLE t AS SELECT 1 AS a"]
    project = Project(lake, notebooks(Main=main, Setup=setup, Other=[f"%%sql\n{VIEW} other AS SELECT 1 AS a"]))
    lake.run("run", str(project.root / "Main.Notebook"))
    assert lake_views(lake) == ["dbo.v"]


def test_a_shared_notebook_runs_once_and_gives_each_caller_its_settings(lake):
    config = ["%%sql\nSET layer = silver;\nCREATE SCHEMA silver"]
    callers = {name: ["%run Config", f"%%sql\n{VIEW} ${{layer}}.{name} AS SELECT 1 AS a"] for name in ("A", "Z")}
    Project(lake, notebooks(Config=config, **callers)).run("run")
    assert lake_views(lake) == ["silver.a", "silver.z"]


@pytest.mark.parametrize("cell", ["%run B\n%run C", "%run B\n\n# And then\n%run C", "# First\n%run B\n%run C"])
def test_every_run_in_a_cell_counts(lake, cell):
    called = {name: ["%run A", f"%%sql\n{VIEW} {name} AS SELECT 1 AS a"] for name in "BC"}
    project = Project(lake, notebooks(A=[cell], **called))
    lake.run("run", str(project.root / "A.Notebook"))
    assert lake_views(lake) == ["dbo.b", "dbo.c"]


def test_a_missing_or_damaged_notebook_is_an_error(lake):
    project = Project(lake, {PYTHON: git_notebook("%run Gone"), "Torn.ipynb": '{"cells": ['})
    assert [it["class"] for it in project.findings("error")] == ["MLV_NOTEBOOK_NOT_FOUND", "MLV_BAD_NOTEBOOK"]


def test_a_bare_query_is_a_view_named_after_its_file(lake):
    files = {
        "gold.totals.sql": "WITH n AS (SELECT * FROM silver.numbers) SELECT sum(a) AS total FROM n;\n",
        "models/silver/numbers.sql": "-- Two rows\n(SELECT 1 AS a) UNION ALL (SELECT 2)",
        "top.sql": "select * from gold.totals",
        ".hidden/copy.sql": "SELECT 1 AS a",
    }
    Project(lake, files).run("run")
    assert lake_views(lake) == ["dbo.top", "gold.totals", "silver.numbers"]
    assert values(lake, "SELECT * FROM top") == [(3,)]


def test_an_error_in_a_bare_query_has_its_own_place(lake):
    assert Project(lake, {"s/v.sql": "SELECT nope"}).marks() == [("UNRESOLVED_COLUMN", "s/v.sql", "nope")]


@pytest.mark.parametrize("names", ["abc", "acb", "bac", "bca", "cab", "cba"])
def test_file_names_do_not_decide_a_views_rows(lake, names):
    statements = ["CREATE TABLE t (a INT)", "INSERT INTO t VALUES (1)", f"{VIEW} v AS SELECT * FROM t"]
    Project(lake, {f"{name}.sql": text for name, text in zip(names, statements, strict=True)}).run("run")
    assert values(lake, "SELECT * FROM v") == [(1,)]


def test_a_notebook_that_starts_afresh_runs_twice(lake):
    cells = ["DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s", f"{VIEW} s.v AS SELECT 1 AS a"]
    project = Project(lake, {SQL: git_notebook(*cells, prefix="--")})
    for _ in range(2):
        project.run("run")
    assert lake_views(lake) == ["s.v"]
