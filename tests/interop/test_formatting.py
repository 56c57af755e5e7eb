"""`mlv format` changes how SQL looks, and never what it means."""

import pytest

from tests.interop.projects import Project, git_notebook


@pytest.fixture
def formatted(lake, tmp_path):
    def lay_out(text):
        (tmp_path / "a.sql").write_bytes(text.encode())
        return lake.run("format", str(tmp_path / "a.sql"), output="table")

    return lay_out


def test_each_clause_starts_a_line(formatted):
    text = (
        "CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT c CHECK (n > 0) ON MISMATCH DROP) AS "
        "SELECT k,count(*) AS n FROM (SELECT * FROM t WHERE a IS NOT NULL) GROUP BY k; select 1"
    )
    assert formatted(text).splitlines() == [
        "CREATE MATERIALIZED LAKE VIEW v (",
        "  CONSTRAINT c CHECK (n > 0) ON MISMATCH DROP",
        ") AS",
        "SELECT k, count(*) AS n",
        "FROM (",
        "  SELECT *",
        "  FROM t",
        "  WHERE a IS NOT NULL",
        ")",
        "GROUP BY k;",
        "",
        "select 1",
    ]


@pytest.mark.parametrize(
    "query",
    [
        "select 1 - -1 a, - -2 b, 'x'  'y' c, r'\\d' d, x'ab' e, 1.e3 f, array(1)[0] g, 1 <=> null h",
        "select 'select  from\n  where' as `from  Where`, 1 -- , 2\n, 3 /* from -- */ , 4",
        "select case when end then 1 else 2 end as end, t.end e from values (true) t (end)",
        "select 1 given, 2 expect, 3 constraint, 4 fileformat",
        "select like, exists from values (1, 2) t (like, exists)",
        "select cast(struct(1, 2) as struct<when: int, on: int>) s, struct(1 as in).in",
        "select " + ", ".join(f"{n} between 1 and 5 or false as column_{n}" for n in range(9)),
    ],
    ids=["literals", "comments", "end", "aliases", "columns", "fields", "wrapped"],
)
def test_columns_and_rows_stay_the_same_and_a_second_pass_changes_nothing(lake, formatted, query):
    once = formatted(query)
    assert lake.run("sql", once) == lake.run("sql", query)
    assert formatted(once) == once


def test_comments_stay_and_so_does_what_cannot_be_parsed(formatted):
    text = (
        "-- Above\nSELECT a, -- first\n  b /* second */\nFROM t;\nselect  from from from;\nset  k = a  b;\n-- Below\n"
    )
    assert formatted(text) == text


def test_a_formatted_view_is_unchanged_to_apply(lake, formatted):
    text = "create materialized lake view v as select id,case when id>0 then 'a' end k from range(2) where id in (0,1)"
    project = Project(lake, {"v.sql": text})
    project.apply()
    project.write({"v.sql": formatted(text)})
    assert project.apply() == {"dbo.v": "unchanged"}


def test_a_notebook_is_refused(lake, tmp_path):
    (tmp_path / "notebook-content.sql").write_text(git_notebook("select 1", prefix="--"))
    assert "only plain SQL" in lake.refusal("format", str(tmp_path / "notebook-content.sql"))
