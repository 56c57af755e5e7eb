"""`mlv test`: which tests pass, what a failure says, and JUnit's XML."""

import json
from xml.etree import ElementTree

import pytest

from tests.bench.lake import Lake
from tests.interop.projects import VIEW, Project, values

DEFINITIONS = f"""
CREATE TABLE t (id INT, word STRING, price DECIMAL(5, 2), weight DOUBLE);
CREATE TABLE banned AS SELECT 1 AS id;
{VIEW} copy AS SELECT * FROM t;
{VIEW} checked (CONSTRAINT positive CHECK (id > 0), CONSTRAINT small CHECK (id < 10) ON MISMATCH DROP)
  AS SELECT id FROM t;
CREATE VIEW plain AS SELECT * FROM checked;
{VIEW} allowed AS SELECT id FROM plain ANTI JOIN banned USING (id);
{VIEW} totals AS SELECT sum(weight) AS weight, array(max(word)) AS words, current_timestamp() AS now FROM t;
"""
PASSING = {
    "any order": "GIVEN t (id) VALUES (1), (2) EXPECT checked VALUES (2), (1)",
    "the other columns are NULL": "GIVEN t (word) VALUES ('5') EXPECT copy VALUES (NULL, '5', NULL, NULL)",
    "columns by name": "GIVEN t (word, id) VALUES ('a', 1) EXPECT copy (id, word) VALUES (1, 'a')",
    "a table that is not given is empty": "GIVEN t (id) VALUES (1) EXPECT allowed VALUES (1)",
    "two tables": "GIVEN t (id) AS SELECT id FROM range(1, 3) GIVEN banned VALUES (2) EXPECT allowed VALUES (1)",
    "a given view is not computed": "GIVEN checked VALUES (-5) EXPECT allowed VALUES (-5)",
    "another view as the answer": "GIVEN t (id) VALUES (1) EXPECT copy (id) AS SELECT id FROM checked",
    "nothing": "EXPECT copy EMPTY",
    "drops": "GIVEN t (id) VALUES (1), (10), (11) EXPECT checked DROPS 2 ROWS EXPECT checked VALUES (1)",
    "fails": "GIVEN t (id) VALUES (0) EXPECT checked FAILS positive",
    "the default clock": "EXPECT totals (now) VALUES ('2025-01-01 00:00:00')",
    "a set clock": "AT '2026-03-01 08:00:00' EXPECT totals (now) VALUES ('2026-03-01 08:00:00')",
    "a sum of doubles": "GIVEN t (weight) VALUES (0.1), (0.2) EXPECT totals (weight) VALUES (0.3)",
}
# With a part of the message, where the wording matters.
FAILING = {
    "other rows": (
        "GIVEN t (id, word) VALUES (1, 'a'), (2, NULL) EXPECT copy (id, word) VALUES (1, 'a'), (2, 'NULL')",
        "columns:    id, word\nunexpected: 2, NULL\nmissing:    2, 'NULL'",
    ),
    "a repeated row": ("GIVEN t (id) VALUES (1), (1) EXPECT checked VALUES (1)", "unexpected: 1"),
    "not empty": ("GIVEN t (id) AS SELECT id FROM range(25) EXPECT copy EMPTY", "and 5 more"),
    "a second expectation": ("EXPECT copy EMPTY EXPECT checked DROPS 1 ROW", "dropped 0 rows, not 1"),
    "no failure": ("GIVEN t (id) VALUES (1) EXPECT checked FAILS positive", "did not fail on `positive`"),
    "another failure": ("GIVEN t (id) VALUES (0) EXPECT checked FAILS small", "but not on `small`"),
    "a failure upstream": ("GIVEN t (id) VALUES (0) EXPECT allowed EMPTY", "dbo.checked failed"),
    "a value of another type": ("GIVEN t (id) VALUES ('one') EXPECT copy EMPTY", "`id`"),
    "a fraction for an integer": ("GIVEN t (id) VALUES (1) EXPECT checked VALUES (1.9)", ""),
    "more digits than the column has": ("GIVEN t (price) VALUES (1.00) EXPECT copy (price) VALUES (1.004)", ""),
    "a nested NULL": ("EXPECT totals (words) VALUES (array('null'))", ""),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Each test's failure, from one run of them all."""
    bodies = PASSING | {name: body for name, (body, _) in FAILING.items()}
    tests = "".join(f"TEST '{name}' {body};\n" for name, body in bodies.items())
    project = Project(Lake(tmp_path_factory.mktemp("tests") / "lake"), {"a.sql": tests, "b.sql": DEFINITIONS})
    finished = project.attempt("test")
    assert finished.returncode == 1
    assert not project.lake.root.exists()
    return {test["name"]: test.get("failure") for test in json.loads(finished.stdout)["tests"]}


@pytest.mark.parametrize("name", PASSING)
def test_passes(outcomes, name):
    assert outcomes[name] is None


@pytest.mark.parametrize("name", FAILING)
def test_fails(outcomes, name):
    assert outcomes[name] is not None
    assert FAILING[name][1] in outcomes[name]["message"]


def test_the_files_are_tested_and_the_lake_is_neither_read_nor_changed(lake):
    lake.sql("CREATE TABLE t AS SELECT 7 AS id", f"{VIEW} v AS SELECT id FROM t")
    tests = "TEST 'a' GIVEN t VALUES (1) EXPECT v VALUES (-1); TEST 'b' EXPECT v EMPTY"
    text = f"{VIEW} v AS SELECT -id AS id FROM t; {tests}"
    assert Project(lake, {"a.sql": text}).run("test", output="table").splitlines() == ["ok     a", "ok     b"]
    assert values(lake, "SELECT * FROM v") == [(7,)]


TWO_TESTS = (
    f"{VIEW} v AS SELECT '<&>' AS a;\nTEST 'Good' EXPECT v VALUES ('<&>');\nTEST 'a \"bad\" <one>' EXPECT v EMPTY"
)


def test_a_filter_chooses_by_name_and_must_match(lake):
    project = Project(lake, {"a.sql": TWO_TESTS})
    assert project.run("test", "--filter", "good", output="table") == "ok     Good\n"
    finished = project.attempt("test", "--filter", "none")
    assert (finished.returncode, "MLV_NO_TESTS" in finished.stderr) == (1, True)


def junit(project):
    report = project.root.parent / "report.xml"
    assert project.attempt("test", "--junit", str(report)).returncode == 1
    return ElementTree.parse(report).find("testsuite")


def test_junit_has_a_case_for_each_test(lake):
    suite = junit(Project(lake, {"a.sql": TWO_TESTS}))
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    good, bad = suite
    assert (good.get("name"), list(good), bad.get("name")) == ("Good", [], 'a "bad" <one>')
    [failure] = bad
    assert failure.attrib == {"type": "MLV_TEST_FAILED", "message": "dbo.v has other rows."}
    assert "a.sql:3:" in failure.text
    assert "unexpected: '<&>'" in failure.text


def test_junit_fails_when_a_definition_is_wrong(lake):
    suite = junit(Project(lake, {"a.sql": TWO_TESTS, "b.sql": "SELECT * FROM gone"}))
    assert [case[0].get("type") for case in suite] == ["TABLE_OR_VIEW_NOT_FOUND"]
