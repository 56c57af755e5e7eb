"""Lakes in format 1 open whole, and work goes on in them. A newer format is refused."""

import json
import re
import shutil
import zipfile

import pytest

from tests.bench import http_host
from tests.bench.lake import Client
from tests.bench.locations import REPOSITORY
from tests.interop.operations import eventually
from tests.interop.readers import contents, query
from tests.interop.served import serving
from tests.lakes.format_1 import FOLDER, LAKEHOUSE, checks, unpack

NEWER = "This lake has format 2, and this mlv reads up to 1. Upgrade mlv."


@pytest.fixture
def simulated(tmp_path):
    return unpack("simulated", tmp_path / "moved")


def outcome(lake, sql):
    finished = lake.attempt("sql", "--", sql)
    if finished.returncode != 0:
        return re.findall(r"(?m)^error\[(\w+)", finished.stderr)[:1], finished.stderr
    return [list(row.values()) for row in json.loads(finished.stdout)["resultSets"][-1]["rows"]], finished.stderr


def assert_checks(lake, *names):
    for name in names:
        for sql, expected in checks(name):
            found, said = outcome(lake, sql)
            assert found == expected, f"{sql}\n{said}"


def test_it_opens_whole_from_a_folder(simulated):
    assert_checks(simulated, "rows", "records")


def test_it_opens_whole_as_a_zip():
    assert_checks(Client(FOLDER / "simulated.zip"), "rows", "records")


def test_its_published_copy_opens_from_a_static_host(tmp_path):
    site = unpack("published", tmp_path / "site").root
    with http_host.serving(tmp_path) as host:
        assert_checks(Client(host.url(site)), "rows")


def test_an_unfinished_publication_is_finished_by_the_next(lake, tmp_path):
    site = unpack("published", tmp_path / "site")
    (site.root / "_mlv/index.json").unlink()
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    lake.run("publish", str(site.root))
    assert [path.name for path in site.root.glob("Tables/*/*") if any(path.rglob("*.parquet"))] == ["t"]
    assert not (site.root / "_mlv/publishing").exists()


def test_work_goes_on_in_it(simulated):
    assert_checks(simulated, "work")
    means = query(simulated.delta_table("gold.means")).sort_by("item")
    assert means.to_pydict() == {"item": ["cocoa", "milk", "tea"], "mean": [5, 7, 4]}


def test_on_real_time_it_finishes_its_rename_and_fires_what_is_due(tmp_path):
    lake = unpack("real-time", tmp_path / "moved")
    assert_checks(lake, "real-time")
    assert contents(lake.table_folder("old_name")) == contents(lake.root / "_mlv/moves") == {}


def test_its_execution_definition_runs_and_still_has_its_schedule(simulated):
    with serving(simulated) as server:
        [definition] = server.call("GET", f"{LAKEHOUSE}/mlvexecutiondefinitions").json["value"]
        job, using = f"{LAKEHOUSE}/jobs/RefreshMaterializedLakeViews", {"mlvExecutionDefinitionId": definition["id"]}
        schedules = server.call("GET", f"{job}/schedules").json["value"]
        assert [it["configuration"]["times"] for it in schedules if it.get("executionData") == using] == [["05:00"]]

        assert server.call("POST", f"{job}/instances", {"executionData": using}).status == 202
        newest = "SELECT view, policy FROM sys.view_runs WHERE run_id = (SELECT run_id FROM sys.runs LIMIT 1)"
        found = eventually(lambda: server.sql(f"{newest} AND status = 'Completed'"))
        assert found == [{"view": "gold.means", "policy": "FullRefresh"}]


def stored_files():
    files = []
    for path in FOLDER.glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            files += [(name, archive.read(name)) for name in archive.namelist()]
    return files


def documented(pattern):
    page = (REPOSITORY / "docs/architecture.md").read_text(encoding="utf-8")
    return re.findall(pattern, page.partition("\n## A lake in storage\n")[2].partition("\n## ")[0])


def test_the_lakes_and_the_architecture_page_have_the_same_kinds_of_record():
    def pattern(entry):
        return re.sub(r"<[^>]+>", "[^/.]+", entry.replace(".", r"\.")) + (".+" if entry.endswith("/") else "")

    kinds = [pattern(entry) for entry in documented(r"(?m)^_mlv/(?:<[^>]+>|\S)+")]
    records = [name for name, _ in stored_files() if name.startswith("_mlv/")]
    assert [kind for kind in kinds if not any(re.fullmatch(kind, name) for name in records)] == []
    assert [name for name in records if not any(re.fullmatch(kind, name) for kind in kinds)] == []


def test_the_lakes_have_every_entry_that_the_architecture_page_lists_for_a_log():
    entries = documented(r"(?m)^\| [^|]*`(mlv[\w.]+/?)")
    logs = b"".join(text for name, text in stored_files() if re.search(r"_delta_log/\d+\.json$", name)).decode()
    assert "mlv.view.definition" in entries
    assert [entry for entry in entries if f'"{entry}' not in logs] == []


@pytest.fixture
def newer(tmp_path):
    """It has a rename to finish and a schedule to fire, so an engine that went on would change it."""
    lake = unpack("real-time", tmp_path / "newer")
    (lake.root / "_mlv/lake.json").write_text('{"name": "shop", "format": 2, "more": true}')
    return lake


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "SELECT * FROM fired"],
        ["sql", "CREATE TABLE t AS SELECT 1 AS id"],
        ["refresh"],
        ["maintain"],
        ["simulate", "--for", "1d"],
        ["serve", "--port", "0"],
    ],
    ids=" ".join,
)
def test_a_newer_format_is_refused_and_left_as_it_is(newer, command):
    before = contents(newer.root)
    assert NEWER in newer.refusal(*command)
    assert contents(newer.root) == before


def test_a_newer_format_is_refused_in_a_zip(newer, lake, tmp_path):
    archive = shutil.make_archive(tmp_path / "newer", "zip", newer.root)
    assert NEWER in Client(archive).refusal("sql", "SELECT 1")
    assert NEWER in lake.refusal("import", archive)
    assert contents(lake.root) == {}
