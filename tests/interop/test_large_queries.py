"""Short cuts that only large inputs take give what the plain way gives."""

import pytest

from tests.bench.lake import Lake

ROWS = """
SELECT id, nullif(id * 7 % 900, 5) AS k, string(id % 3) AS s, nullif(id * 31 % 17, 2) AS t,
  CASE id % 4 WHEN 0 THEN 0D WHEN 1 THEN -0D WHEN 2 THEN double('NaN') END AS d,
  element_at(array('Tea', 'A name of over twelve bytes', '', NULL, 'İstanbul', ' 12 ', '2026-01-05'),
    int(id % 7) + 1) AS w,
  named_struct('a', array(id, NULL), 'b', string(id)) AS nested, map('x', id) AS pairs
FROM range(30000)"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("large"))
    lake.sql(f"CREATE TABLE t AS {ROWS}")
    return lake


@pytest.mark.parametrize("columns", ["id, k, t, d, w", "id, nested, pairs"])
@pytest.mark.parametrize(
    ("window", "test"),
    [
        ("PARTITION BY k ORDER BY t DESC, id", "n = 1"),
        ("PARTITION BY k, s ORDER BY t NULLS LAST, w DESC NULLS FIRST, id DESC", "n <= 1 AND id % 2 = 0"),
        ("PARTITION BY id % 1000, w ORDER BY d DESC, id", "n < 2"),
        ("PARTITION BY k ORDER BY d NULLS LAST, id DESC", "1 = n"),
    ],
)
def test_a_keys_first_row_is_found_without_a_sort(large, columns, window, test):
    query = f"SELECT {columns}, n FROM (SELECT *, row_number() OVER ({window}) AS n FROM t) WHERE {{}} ORDER BY id"
    quick, plain = query.format(test), query.format(test.replace("n", "abs(n)", 1))
    assert ["Window" in large.sql(f"EXPLAIN {text}")[0]["plan"] for text in (quick, plain)] == [False, True]
    found = large.run("sql", quick, output="csv")
    assert found == large.run("sql", plain, output="csv")
    assert found.count("\n") > 100


def test_functions_of_repeated_strings_give_each_row_its_own_result(large):
    calls = "lower(w) AS a, int(w) AS b, to_date(w) AS c, w LIKE '%e%' AS d, concat_ws('-', 'x', w) AS e, hash(w) AS f"
    many = large.sql(f"SELECT w, {calls}, count(*) AS n FROM t GROUP BY ALL ORDER BY w")
    few = large.sql(f"SELECT w, {calls}, n FROM (SELECT w, count(*) AS n FROM t GROUP BY w) ORDER BY w")
    assert many == few
    assert [row["a"] for row in many][-2:] == ["tea", "i̇stanbul"]


def test_a_window_over_all_rows_keeps_to_the_memory_limit(large):
    texts = "SELECT repeat(string(id), 2000) AS text FROM t"
    query = f"SELECT max(n) AS n FROM (SELECT count(text) OVER () AS n FROM ({texts}))"
    assert large.sql(query) == [{"n": 30_000}]
    assert "MLV_OUT_OF_MEMORY" in large.refusal("--memory", "100", "sql", query)


def test_a_function_of_repeated_strings_keeps_to_the_limit_on_size(large):
    assert "MLV_VALUE_TOO_LARGE" in large.refusal("sql", "SELECT repeat(s, 1000000) FROM t")
