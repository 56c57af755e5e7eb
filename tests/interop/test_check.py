"""`mlv check`: every error at once, what Fabric would do otherwise, and the three kinds of output."""

import signal
import subprocess
import threading

import pytest

from tests.interop.projects import FEED, VIEW, Project

SOURCE = f"CREATE TABLE t (id INT, day DATE) {FEED};\n"


def test_sound_definitions_pass_with_no_lake(lake):
    project = Project(lake, {"a.sql": f"{VIEW} b AS SELECT id FROM a", "b.sql": f"{VIEW} a {FEED} AS SELECT * FROM t"})
    project.write({"c.sql": SOURCE})
    finished = project.attempt("check", "--strict", output="table")
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "Checked 2 views: 0 errors, 0 warnings\n")
    assert not lake.root.exists()


def test_every_error_is_reported_once_and_readers_are_not_blamed(lake):
    files = {
        "a.sql": f"{SOURCE}{VIEW} a AS SELECT idd FROM t;\n{VIEW} b AS SELECT id FROM WHERE WHERE;\n",
        "b.sql": f"{VIEW} c AS SELECT * FROM a JOIN b;\n{VIEW} d AS SELECT * FROM gone;\n",
        "c.sql": f"{VIEW} e (CONSTRAINT k CHECK (nope > 0)) AS SELECT id FROM t",
    }
    project = Project(lake, files)
    assert [(error, file) for error, file, _ in project.marks()] == [
        ("UNRESOLVED_COLUMN", "a.sql"),
        ("PARSE_SYNTAX_ERROR", "a.sql"),
        ("TABLE_OR_VIEW_NOT_FOUND", "b.sql"),
        ("MLV_CONSTRAINT_SCHEMA_VIOLATION", "c.sql"),
    ]
    assert project.attempt("check").returncode == 1


def test_a_cycle_is_named(lake):
    text = f"{VIEW} a AS SELECT * FROM b; {VIEW} b AS SELECT * FROM a; {VIEW} c AS SELECT * FROM a"
    [error] = Project(lake, {"a.sql": text}).findings("error")
    assert error["message"] == "A view would depend on itself: dbo.a reads dbo.b reads dbo.a."


def test_a_cycle_through_a_stored_view_is_found(lake):
    lake.sql(f"{VIEW} a AS SELECT 1 AS x", f"{VIEW} b AS SELECT * FROM a")
    assert [it["class"] for it in Project(lake, {"a.sql": f"{VIEW} a AS SELECT * FROM b"}).findings("error")] == [
        "MLV_CYCLE"
    ]


@pytest.mark.parametrize("first", [f"{VIEW} v AS SELECT 1 AS a", "CREATE TABLE v (a INT)"])
def test_two_files_cannot_define_one_name(lake, first):
    project = Project(lake, {"a.sql": first, "b.sql": f"{VIEW} dbo.V AS SELECT 2 AS a"})
    assert [error for error, *_ in project.marks()] == ["MLV_DEFINED_TWICE"]


def test_the_lake_gives_the_sources_and_its_views_that_would_break_are_named(lake):
    lake.sql(SOURCE, f"{VIEW} a AS SELECT id, day FROM t", f"{VIEW} b AS SELECT day FROM a")
    [warning] = Project(lake, {"a.sql": f"{VIEW} a AS SELECT id FROM t"}).findings()
    assert warning["severity"] == "warning"
    assert warning["message"].startswith("This breaks dbo.b: There is no column `day`.")


@pytest.mark.parametrize(
    ("text", "kind", "place", "mend"),
    [
        (f"CREATE TABLE u (a INT); {VIEW} v AS SELECT * FROM u", "FULL_REFRESH", "v AS", "ALTER TABLE dbo.u SET"),
        (f"{VIEW} v AS SELECT id, current_date() AS today FROM t", "FULL_REFRESH", "current_date()", "Move it"),
        ("CREATE SCHEMA GOLD", "REFUSES", "GOLD", "Write `gold`"),
        (f"{VIEW} v (REFRESH_HINT h UNIQUE (id)) AS SELECT id FROM t", "REFUSES", "h UNIQUE", "dv.auto.create"),
        (f"SET TIME ZONE '+01:00'; {VIEW} v AS SELECT id FROM t", "DIFFERS", "v AS", "environment"),
    ],
)
def test_what_fabric_would_do_otherwise_is_a_warning_with_its_mend(lake, text, kind, place, mend):
    [warning] = Project(lake, {"a.sql": SOURCE + text}).findings()
    assert (warning["severity"], warning["class"]) == ("warning", f"MLV_FABRIC_{kind}")
    assert (warning["location"]["line"], warning["location"]["column"]) == (2, text.index(place) + 1)
    assert mend in warning["help"]


def test_only_strict_fails_on_a_warning(lake):
    project = Project(lake, {"a.sql": "CREATE SCHEMA GOLD"})
    assert [project.attempt("check", *options).returncode for options in ([], ["--strict"])] == [0, 1]


def test_github_gets_one_escaped_line_for_each_finding(lake, monkeypatch):
    project = Project(
        lake, {"a,b.sql": f"{SOURCE}{VIEW} v AS\nSELECT `50%\n::error::` FROM t", "s.sql": "SELECT 1 AS a"}
    )
    monkeypatch.chdir(project.root)
    finished = lake.attempt("check", ".", output="github")
    [line] = finished.stdout.splitlines()
    assert line.startswith("::error file=a%2Cb.sql,line=3,col=8,title=UNRESOLVED_COLUMN.WITH_SUGGESTION::There is no")
    assert "50%25%0A::error::" in line
    assert finished.returncode == 1


def test_watch_checks_again_after_each_change(lake):
    project = Project(lake, {"s/v.sql": "SELECT 1 AS a"})
    command = lake.command("check", str(project.root), "--watch", output="table")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watcher:
        guard = threading.Timer(60, watcher.kill)
        guard.start()

        def wait_for(summary):
            assert any(line.startswith(summary) for line in watcher.stderr), f"It never said: {summary}"
            assert watcher.stderr.readline().startswith("Watching")

        try:
            wait_for("Checked 1 view: 0 errors")
            project.write({"s/v.sql": "SELECT nope"})
            wait_for("Checked 1 view: 1 error")
            project.write({"s/v.tmp": "SELECT 2 AS a", "new/w.sql": "SELECT 3 AS a"})
            (project.root / "s/v.tmp").replace(project.root / "s/v.sql")
            wait_for("Checked 2 views: 0 errors")
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait() == 0
        finally:
            guard.cancel()
            watcher.kill()
