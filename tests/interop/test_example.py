"""examples/shop does what its workflow and its README say."""

import os
import re
import shutil
import subprocess
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from tests.bench.lake import TIMEOUT_SECONDS, Lake
from tests.bench.locations import BINARY, REPOSITORY
from tests.interop.projects import values

EXAMPLE = REPOSITORY / "examples/shop"
WORKFLOW = re.findall(r"(?m)^ +run: (mlv .*)$", (EXAMPLE / ".github/workflows/ci.yml").read_text())
README = re.findall(r"(?m)^mlv .*$", (EXAMPLE / "README.md").read_text())
REVENUE = [("Coffee", 4, Decimal("42.50")), ("Kitchen", 1, Decimal("34.00")), ("Tea", 7, Decimal("36.50"))]


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "shop", ignore=shutil.ignore_patterns("lake"))


def typed(shop, command):
    return subprocess.run(
        ["bash", "-c", f'mlv() {{ "$0" "$@"; }}; {command}', BINARY],
        cwd=shop,
        env={name: value for name, value in os.environ.items() if not name.startswith("MLV_")},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def test_the_workflow_passes(shop):
    check, test = (typed(shop, command) for command in WORKFLOW)
    assert (check.returncode, test.returncode) == (0, 0), check.stdout + test.stdout
    assert re.findall(r"(?m)^::(\w+) file=([^,]+)", check.stdout) == [
        ("notice", "Silver.Notebook/notebook-content.py"),
        ("warning", "reports/lapsed_customers.sql"),
    ]
    suite = ElementTree.parse(shop / "test-results.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("7", "0")
    assert not (shop / "lake").exists()


@pytest.mark.parametrize(
    ("mistake", "statuses", "file"),
    [("sum(o.amuont)", [1, 1], "Gold.Notebook/notebook-content.sql"), ("max(o.amount)", [0, 1], "tests/gold.sql")],
)
def test_the_workflow_catches_a_mistake(shop, mistake, statuses, file):
    gold = shop / "Gold.Notebook/notebook-content.sql"
    gold.write_text(gold.read_text().replace("sum(o.amount)", mistake, 1))
    steps = [typed(shop, command) for command in WORKFLOW]
    assert [step.returncode for step in steps] == statuses
    assert re.findall(r"(?m)^::error file=([^,]+)", steps[-1].stdout) == [file]


@pytest.mark.parametrize("commands", [README, ["mlv run ."]], ids=["readme", "run"])
def test_the_sample_rows_reach_the_report(shop, commands):
    finished = typed(shop, " && ".join(commands))
    assert finished.returncode == 0, finished.stderr
    assert values(Lake(shop / "lake"), "SELECT * FROM reports.category_revenue ORDER BY category") == REVENUE
