"""Partition values survive the trip through folder names and the log, in both directions."""

import string
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.interop.readers import deltalake_rows, live_files
from tests.interop.values import literal

AWKWARD_TEXTS = ["a b", "10:30", "50%", "%20", "a/b", "a+b", "k=v", "a#b?c", "é 山田 😀", "null", "..", "[x]*"]
TIMES = [datetime(2026, 3, 1, 8, 30, tzinfo=UTC), datetime(1969, 12, 31, 23, 59, 59, 123456, tzinfo=UTC)]
KEYS = {
    "STRING": pa.array([*AWKWARD_TEXTS, None]),
    "INT": pa.array([-12, 0, None], pa.int32()),
    "BIGINT": pa.array([2**63 - 1, None]),
    "BOOLEAN": pa.array([True, False, None]),
    "DOUBLE": pa.array([-1.5, 1e7, None]),
    "DECIMAL(10,2)": pa.array([Decimal("12.50"), Decimal("0.01"), None], pa.decimal128(10, 2)),
    "DATE": pa.array([date(1, 1, 1), date(2026, 3, 1), date(9999, 12, 31), None]),
    "TIMESTAMP": pa.array([*TIMES, None], pa.timestamp("us", "UTC")),
}
each_type = pytest.mark.parametrize("sql_type", KEYS)


def literals(sql_type):
    texts = ["NULL" if key is None else f"'{key}'" for key in KEYS[sql_type].to_pylist()]
    return [f"CAST({text} AS {sql_type})" for text in texts]


def rows(sql_type):
    return pa.table({"id": range(len(KEYS[sql_type])), "k": KEYS[sql_type]})


def assert_mlv_finds_each_key(lake, sql_type):
    """Once in a filter, which prunes files, and once in the output, which does not."""
    keys = list(enumerate(literals(sql_type)))
    filtered = " UNION ALL ".join(f"SELECT {number} AS wanted, id FROM t WHERE k <=> {key}" for number, key in keys)
    labelled = " ".join(f"WHEN k <=> {key} THEN {number}" for number, key in keys)
    expected = [{"wanted": number, "id": number} for number, _ in keys]
    assert lake.sql(f"{filtered} ORDER BY id") == expected
    assert lake.sql(f"SELECT CASE {labelled} END AS wanted, id FROM t ORDER BY id") == expected


@each_type
def test_deltalake_and_mlv_read_mlvs_partitions(lake, sql_type):
    values = ", ".join(f"({number}, {key})" for number, key in enumerate(literals(sql_type)))
    lake.sql(f"CREATE TABLE t (id BIGINT, k {sql_type}) PARTITIONED BY (k)", f"INSERT INTO t VALUES {values}")

    assert lake.delta_table("t").metadata().partition_columns == ["k"]
    assert deltalake_rows(lake, "t") == rows(sql_type).to_pylist()
    # Decoded exactly once, each path in the log names a file.
    assert [path.is_file() for path in live_files(lake, "t")] == [True] * len(KEYS[sql_type])
    assert_mlv_finds_each_key(lake, sql_type)


@each_type
def test_mlv_reads_deltalakes_partitions(lake, sql_type):
    write_deltalake(lake.table_folder("t"), rows(sql_type), partition_by="k")
    assert_mlv_finds_each_key(lake, sql_type)


def test_mlv_overwrites_deltalakes_awkward_partitions(lake):
    """A `remove` must spell the path as its `add` did."""
    write_deltalake(lake.table_folder("t"), rows("STRING"), partition_by="k")
    lake.sql("INSERT OVERWRITE t VALUES (100, 'a b')")
    assert deltalake_rows(lake, "t") == [{"id": 100, "k": "a b"}]


def test_deltalake_removes_mlvs_files_whatever_their_folder(lake):
    """deltalake spells a path afresh in its `remove`, and compares the text."""
    keys = [f"a{character}b" for character in f"{string.punctuation} é"]
    values = ", ".join(f"(0, {literal(key, pa.string())})" for key in keys)
    lake.sql("CREATE TABLE t (id INT, k STRING) PARTITIONED BY (k)", f"INSERT INTO t VALUES {values}")
    lake.delta_table("t").update({"id": "1"})
    assert sorted((row["id"], row["k"]) for row in deltalake_rows(lake, "t")) == sorted((1, key) for key in keys)


def test_a_view_partitioned_by_two_columns_keeps_its_column_order(lake):
    lake.sql(
        "CREATE MATERIALIZED LAKE VIEW v PARTITIONED BY (region, sold_on) AS SELECT * FROM VALUES "
        "(DATE '2026-03-01', 1, 'north/east'), (NULL, 2, 'south') AS sales(sold_on, id, region)"
    )
    assert lake.delta_table("v").metadata().partition_columns == ["region", "sold_on"]
    assert [list(row.items()) for row in deltalake_rows(lake, "v")] == [
        [("sold_on", date(2026, 3, 1)), ("id", 1), ("region", "north/east")],
        [("sold_on", None), ("id", 2), ("region", "south")],
    ]
