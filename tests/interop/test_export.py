"""`mlv export`: what it writes imports back to the same definitions, and what it leaves out is named."""

import json
import shutil

import pytest

from tests.bench.lake import Lake
from tests.interop.projects import STARS, VIEW, Project, values

SOURCES = "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT * FROM VALUES (1, 'a'), (-2, 'b') AS t (id, word)"
VIEWS = f"""
{VIEW} s.z (CONSTRAINT positive CHECK (id > 0) ON MISMATCH DROP, CONSTRAINT named CHECK (word IS NOT NULL))
  (REFRESH_HINT key UNIQUE (id)) PARTITIONED BY (word) COMMENT 'It\\'s "é"' TBLPROPERTIES ('a b' = 'c')
  AS SELECT id, -- kept
    word FROM s.t;
USE s;
CREATE VIEW plain (n) COMMENT 'Plain' AS SELECT id FROM z;
SET TIME ZONE 'Asia/Tokyo';
{VIEW} dbo.hours AS SELECT n, hour(timestamp_seconds(0)) AS h FROM plain;
RESET; USE dbo;
{VIEW} a AS SELECT *, hour(timestamp_seconds(0)) AS utc, 'one;\n\n# CELL {STARS}\n' AS odd FROM hours;
"""
ORDER = ["s.z", "s.plain", "dbo.hours", "dbo.a"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("export") / "lake")
    lake.sql(SOURCES, VIEWS)
    return lake


def changes(lake, folder):
    [plan] = json.loads(lake.run("apply", str(folder)))["resultSets"]
    return [(row["name"], row["change"]) for row in plan["rows"]]


@pytest.mark.parametrize("form", ["notebook", "ipynb"])
def test_a_notebook_imports_back_to_the_same_definitions(original, lake, tmp_path, form):
    out = tmp_path / "out"
    original.run("export", "--to", form, "--out", str(out))
    shutil.copytree(original.root, tmp_path / "copy")
    assert changes(Lake(tmp_path / "copy"), out) == [(name, "unchanged") for name in ORDER]

    lake.sql(SOURCES)
    lake.run("run", str(out))
    assert values(lake, "SELECT * FROM a") == [(1, 9, 0, f"one;\n\n# CELL {STARS}\n")]
    definitions = "SELECT view, definition FROM sys.views ORDER BY view"
    assert values(lake, definitions) == values(original, definitions)


def test_the_notebook_is_in_dependency_order_with_fabrics_files(original, tmp_path):
    written = original.run("export", "--out", str(tmp_path)).splitlines()
    content, platform = (tmp_path / "Views.Notebook" / name for name in ("notebook-content.py", ".platform"))
    assert written == [str(content), str(platform)]
    assert json.loads(platform.read_text())["metadata"] == {"type": "Notebook", "displayName": "Views"}
    text = content.read_text()
    assert sorted(ORDER, key=lambda name: text.index(f"VIEW {name}")) == ORDER
    assert all(line.startswith("#") for line in text.splitlines() if line)


def test_text_that_looks_like_a_setting_survives(lake, tmp_path):
    lake.sql("SET spark.sql.variable.substitute = false", f"{VIEW} v AS SELECT '${{price}}' AS template")
    lake.run("export", "--out", str(tmp_path / "out"))
    assert changes(lake, tmp_path / "out") == [("dbo.v", "unchanged")]


def test_what_only_mlv_has_is_named_and_left_out(lake, tmp_path):
    lake.sql(
        SOURCES,
        f"{VIEW} kept TBLPROPERTIES ('mlv.refreshPolicy' = 'full') AS SELECT * FROM s.t",
        f"{VIEW} rejects AS SELECT id FROM dropped_rows('kept')",
        f"{VIEW} reader AS SELECT * FROM rejects",
        "CREATE SCHEDULE nightly EVERY 1 DAY AS REFRESH MATERIALIZED LAKE VIEWS",
    )
    finished = lake.attempt("export", "--to", "ipynb", "--out", str(tmp_path))
    assert finished.returncode == 0
    text = (tmp_path / "Views.ipynb").read_text()
    for lost in ("mlv.refreshPolicy", "dbo.rejects", "dbo.reader", "nightly"):
        assert lost in finished.stderr
        assert lost not in text
    assert "must be there already, as tables or shortcuts: s.t." in finished.stderr


def test_files_export_with_no_lake_and_overwrite_only_when_forced(lake, tmp_path):
    project, options = Project(lake, {"gold/v.sql": "SELECT 1 AS a"}), ("--to", "ipynb", "--out", str(tmp_path))
    assert [project.attempt("export", *options).returncode for _ in range(2)] == [0, 0]
    project.write({"gold/v.sql": "SELECT 2 AS a"})
    assert project.attempt("export", *options).returncode == 2
    assert "SELECT 1 AS a" in (tmp_path / "Views.ipynb").read_text()
    project.run("export", *options, "--force")
    assert "SELECT 2 AS a" in (tmp_path / "Views.ipynb").read_text()
    assert not lake.root.exists()


def test_an_empty_lake_is_refused(lake, tmp_path):
    assert "MLV_NOTHING_TO_EXPORT" in lake.refusal("export", "--out", str(tmp_path))
