"""What a calling program relies on: exit statuses, and the shape of csv and json output."""

import subprocess
from decimal import Decimal

import pytest

from tests.bench.lake import last_rows
from tests.bench.locations import BINARY
from tests.interop.readers import deltalake_ids, strict_json


@pytest.mark.parametrize("arguments", [(), ("no-such-command",), ("sql",), ("refresh", "--no-such-option")])
def test_bad_usage_exits_with_2(lake, arguments):
    finished = lake.attempt(*arguments)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert finished.stderr


def test_an_unknown_format_is_bad_usage(lake):
    assert lake.attempt("sql", "SELECT 1", output="xml").returncode == 2


def test_a_failed_statement_exits_with_1_and_explains_on_stderr(lake):
    finished = lake.attempt("sql", "SELECT * FROM nowhere", output="csv")
    assert (finished.returncode, finished.stdout) == (1, "")
    assert "TABLE_OR_VIEW_NOT_FOUND" in finished.stderr


def test_a_script_stops_at_its_first_error_and_keeps_what_came_before(lake, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text("CREATE TABLE t AS SELECT 1 AS id;\nSELECT nope FROM t;\nINSERT INTO t VALUES (2);\n")
    assert lake.attempt("run", str(script)).returncode == 1
    assert deltalake_ids(lake, "t") == [1]


def test_a_failed_run_exits_with_1_and_still_prints_its_rows(lake):
    lake.sql(
        "CREATE TABLE t AS SELECT 1 AS id",
        "CREATE MATERIALIZED LAKE VIEW checked (CONSTRAINT positive CHECK (id > 0)) AS SELECT id FROM t",
        "CREATE MATERIALIZED LAKE VIEW child AS SELECT id FROM checked",
        "CREATE MATERIALIZED LAKE VIEW sibling AS SELECT id FROM t",
        "INSERT INTO t VALUES (-1)",
    )
    finished = lake.attempt("refresh")
    assert finished.returncode == 1
    rows = {row["view"]: row for row in last_rows(finished.stdout)}
    statuses = {view: row["status"] for view, row in rows.items()}
    assert statuses == {"dbo.checked": "Failed", "dbo.child": "Skipped", "dbo.sibling": "Completed"}
    assert "positive" in rows["dbo.checked"]["error"]
    counts = ["rows_added", "rows_removed", "rows_dropped", "rows_read", "bytes_read"]
    assert list(rows["dbo.sibling"]) == ["view", "status", "policy", "reason", *counts, "duration_ms", "error"]


def test_run_fills_parameters(lake, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text("SELECT :who AS who")
    assert last_rows(lake.run("run", str(script), "--param", "who=O'Neill=1")) == [{"who": "O'Neill=1"}]


@pytest.mark.parametrize("kind", ["VIEW", "MATERIALIZED LAKE VIEW"])
def test_parameters_may_name_and_describe_a_view(lake, kind):
    lake.run("sql", f"CREATE {kind} IDENTIFIER(:n) COMMENT :n AS SELECT 1 AS id", "--param", "n=v")
    assert lake.sql("SELECT * FROM v") == [{"id": 1}]


@pytest.mark.parametrize(
    "rest",
    [
        "AS SELECT :n AS s",
        "(CONSTRAINT c CHECK (s <> :n)) AS SELECT 'a' AS s",
        "(CONSTRAINT c CHECK (s <> :n)) USING OneLake_Files OPTIONS ('format' = 'csv', 'path' = 'Files/in')",
    ],
)
def test_a_parameter_cannot_stand_in_the_text_that_a_view_stores(lake, rest):
    refusal = lake.refusal("sql", f"CREATE MATERIALIZED LAKE VIEW IDENTIFIER(:n) {rest}", "--param", "n=v")
    assert "PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT" in refusal


def test_a_parameter_may_name_the_table_of_a_constraint_but_not_stand_in_its_text(lake):
    lake.sql("CREATE TABLE t (s STRING)")
    add = "ALTER TABLE IDENTIFIER(:n) ADD CONSTRAINT c CHECK (s <> {})"
    assert "PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT" in lake.refusal("sql", add.format(":n"), "--param", "n=t")
    lake.run("sql", add.format("'t'"), "--param", "n=t")
    lake.sql("INSERT INTO t VALUES ('a')")


def test_the_default_lake_is_made_on_the_first_write(tmp_path):
    subprocess.run([BINARY, "sql", "SELECT 1"], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []
    subprocess.run([BINARY, "sql", "CREATE TABLE t (id INT)"], cwd=tmp_path, check=True)
    assert (tmp_path / "lake/Tables/dbo/t/_delta_log").is_dir()


def test_csv_prints_the_last_result_set_as_spark_casts_it(lake):
    script = """
        SELECT 'earlier' AS ignored;
        SELECT CAST(NULL AS INT) AS missing, '' AS empty, 'a,"b"' AS quoted, 1e7 AS large, 1.50 AS exact,
               TIMESTAMP '2026-03-01 08:00:00.500' AS moment, array(1, NULL) AS nested, 'x\\ny' AS `two,lines`
    """
    assert lake.run("sql", script, output="csv") == (
        'missing,empty,quoted,large,exact,moment,nested,"two,lines"\n'
        ',"","a,""b""",1.0E7,1.50,2026-03-01 08:00:00.5,"[1, null]","x\ny"\n'
    )


def test_csv_of_no_rows_is_the_header(lake):
    assert lake.run("sql", "SELECT id FROM range(0)", output="csv") == "id\n"


def test_json_is_one_document_with_every_result_set(lake):
    printed = lake.run("sql", "SELECT count(*) AS n FROM range(3); CREATE SCHEMA s; SELECT id FROM range(0)")
    assert strict_json(printed) == {
        "resultSetCount": 2,
        "resultSets": [
            {"columns": [{"name": "n", "type": "bigint"}], "rowCount": 1, "rows": [{"n": 3}]},
            {"columns": [{"name": "id", "type": "bigint"}], "rowCount": 0, "rows": []},
        ],
    }


def test_json_loses_no_digit_and_nests_nested_values(lake):
    [row] = lake.sql(
        "SELECT 9007199254740993 AS big, 12345678901234567890.123456789 AS wide, true AS flag, NULL AS missing, "
        "DATE '2026-03-01' AS day, named_struct('tags', array('a', NULL), 'counts', map('k', 1)) AS nested"
    )
    assert row == {
        "big": 9007199254740993,
        "wide": Decimal("12345678901234567890.123456789"),
        "flag": True,
        "missing": None,
        "day": "2026-03-01",
        "nested": {"tags": ["a", None], "counts": {"k": 1}},
    }


def test_json_stays_valid_with_nan_and_infinity(lake):
    printed = lake.run("sql", "SELECT CAST('NaN' AS DOUBLE) AS a, CAST('-Infinity' AS DOUBLE) AS b")
    assert strict_json(printed)["resultSets"][0]["rows"] == [{"a": "NaN", "b": "-Infinity"}]


def test_json_gives_a_repeated_name_a_suffix_in_rows_only(lake):
    [result_set] = strict_json(lake.run("sql", "SELECT 1 AS a, 2 AS a"))["resultSets"]
    assert [column["name"] for column in result_set["columns"]] == ["a", "a"]
    assert result_set["rows"] == [{"a": 1, "a_1": 2}]


def test_json_holds_every_row_of_a_long_result(lake):
    assert lake.sql("SELECT id FROM range(25000) ORDER BY id") == [{"id": number} for number in range(25000)]


@pytest.mark.parametrize("output", ["table", "csv"])
def test_rows_that_will_not_be_printed_leave_their_memory_to_later_statements(lake, output):
    script = "SELECT * FROM range(3000000);" * 6 + "SELECT 'finished' AS state"
    assert "finished" in lake.run("--memory", "100", "sql", script, output=output)


def test_csv_holds_every_row_of_the_last_of_several_long_results(lake):
    printed = lake.run("sql", "SELECT * FROM range(30000); SELECT id FROM range(20000) ORDER BY id", output="csv")
    assert printed.split() == ["id", *map(str, range(20000))]
