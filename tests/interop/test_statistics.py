"""A file's statistics are true bounds: another engine that skips by them loses no row."""

import math
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.interop.readers import live_files, strict_json

LAST_CHARACTER = "\U0010ffff"


def write_column(lake, sql_type, texts):
    rows = ", ".join(["(NULL)", *(f"(CAST('{text}' AS {sql_type}))" for text in texts)])
    lake.sql(f"CREATE TABLE t (v {sql_type})", f"INSERT INTO t VALUES {rows}")


def files_with_values(lake):
    """For each file, its values and its recorded bounds, once its counts are checked."""
    found = []
    for path, add in live_files(lake, "t").items():
        statistics, column = strict_json(add["stats"]), pq.read_table(path)["v"]
        assert (statistics["numRecords"], statistics["nullCount"]["v"]) == (len(column), column.null_count)
        if values := column.drop_null().to_pylist():
            found.append((values, *(statistics.get(side, {}).get("v") for side in ("minValues", "maxValues"))))
    assert found
    return found


def single_precision(number):
    return pa.scalar(float(number), pa.float32()).as_py()


@pytest.mark.parametrize(
    ("sql_type", "parse", "texts"),
    [
        ("BIGINT", int, ["-9223372036854775807", "9007199254740993"]),
        ("DECIMAL(38,18)", Decimal, ["-12345678901234567890.123456789012345678", "0.100000000000000001"]),
        ("DECIMAL(5,2)", Decimal, ["-0.05", "100.00"]),
        ("DOUBLE", float, ["-1e-300", "0.30000000000000004"]),
        ("FLOAT", single_precision, ["0.1", "16777216"]),
        ("DATE", date.fromisoformat, ["0001-01-01", "9999-12-31"]),
        ("STRING", str, ['a"quoted"', "\uffff", "😀"]),
    ],
)
def test_bounds_are_exact_where_they_can_be(lake, sql_type, parse, texts):
    write_column(lake, sql_type, texts)
    for values, low, high in files_with_values(lake):
        assert (parse(low), parse(high)) == (min(values), max(values))


def test_bounds_cover_every_batch_of_a_large_write(lake):
    lake.sql("CREATE TABLE t AS SELECT nullif(id * 7919 % 300007, 7919) AS v FROM range(300000)")
    for values, low, high in files_with_values(lake):
        assert (low, high) == (min(values), max(values))


@pytest.mark.parametrize("filler", ["z", "é", "😀"])
def test_long_strings_get_short_bounds_that_hold(lake, filler):
    write_column(lake, "STRING", [f"{first}{filler * 2000}" for first in "ab"])
    for values, low, high in files_with_values(lake):
        assert low <= min(values) <= max(values) <= high
        assert max(len(low), len(high)) < 1000


def test_a_string_that_cannot_be_rounded_up_gets_no_false_maximum(lake):
    write_column(lake, "STRING", [LAST_CHARACTER * 2000])
    for values, _, high in files_with_values(lake):
        assert high is None or high >= max(values)


def test_timestamp_bounds_are_within_a_millisecond(lake):
    write_column(lake, "TIMESTAMP", ["1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"])
    millisecond = timedelta(milliseconds=1)
    for values, low, high in files_with_values(lake):
        assert timedelta(0) <= min(values) - datetime.fromisoformat(low) < millisecond
        # Readers widen a maximum by a millisecond, since writers cut it down to one.
        assert abs(max(values) - datetime.fromisoformat(high)) < millisecond


@pytest.mark.parametrize("sql_type", ["FLOAT", "DOUBLE"])
def test_a_file_with_nan_has_no_maximum(lake, sql_type):
    """Spark orders NaN above every number."""
    write_column(lake, sql_type, ["1", "NaN", "2"])
    assert [high for values, _, high in files_with_values(lake) if any(map(math.isnan, values))] == [None]


def test_infinities_leave_the_statistics_valid_and_true(lake):
    write_column(lake, "DOUBLE", ["-Infinity", "1", "Infinity"])
    for values, low, high in files_with_values(lake):
        assert low is None or float(low) <= min(values)
        assert high is None or float(high) >= max(values)


def test_a_null_struct_counts_as_null_in_its_fields(lake):
    lake.sql(
        "CREATE TABLE t (s STRUCT<n: INT>)",
        "INSERT INTO t VALUES (named_struct('n', 5)), (named_struct('n', NULL)), (NULL), (named_struct('n', 9))",
    )
    statistics = [strict_json(add["stats"]) for add in live_files(lake, "t").values()]
    assert sum(file["nullCount"]["s"]["n"] for file in statistics) == 2
    bounds = {file.get(side, {}).get("s", {}).get("n") for file in statistics for side in ("minValues", "maxValues")}
    assert bounds - {None} == {5, 9}
