"""Columns that take each path through the encoder come back unchanged in three other readers, with true bounds."""

import math
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.bench.lake import Lake
from tests.interop.readers import duckdb_table, live_files, read_all

# Over one row group, and a multiple of nothing.
ROWS = 270_001
draw = random.Random(7)

# Each gives a row's number, from which its value is made.
PATTERNS = {
    "constant": lambda row: 5,
    "two": lambda row: draw.randrange(2),
    "runs": lambda row: row // 1000 if row % 5000 > 40 else draw.randrange(300),
    "thousands": lambda row: draw.randrange(3000),
    "unique": lambda row: row * 7919 % 1_000_003,
    "repeats_then_outgrows": lambda row: row % 7 if row < 20_000 else row,
    "close_then_far": lambda row: row % 90 if row < 50_000 else row % 90 * 10_000,
    "pairs": lambda row: row if row < 20_000 else row // 2 * 3,
    "fills_in": lambda row: draw.randrange(60_000),
    "gaps": lambda row: None if draw.random() < 0.3 else draw.randrange(50),
    "starts_empty": lambda row: None if row < 30_000 else row,
    "empty": lambda row: None,
}
TYPES = {
    "boolean": (pa.bool_(), lambda n: n % 2 == 1),
    "tinyint": (pa.int8(), lambda n: n % 256 - 128),
    "int": (pa.int32(), lambda n: n - 1000),
    "bigint": (pa.int64(), lambda n: (n - 1000) << 40),
    "small_bigint": (pa.int64(), lambda n: n - 1000),
    "float": (pa.float32(), lambda n: n / 4 - 100),
    "double": (pa.float64(), lambda n: (n - 1000) / 3),
    "narrow": (pa.decimal128(9, 2), lambda n: Decimal(n - 1000).scaleb(-2)),
    "wide": (pa.decimal128(25, 0), lambda n: Decimal((n - 1000) * 10**18 + 1)),
    "date": (pa.date32(), lambda n: date(1960, 1, 1) + timedelta(n)),
    "timestamp": (pa.timestamp("us", "UTC"), lambda n: datetime(1969, 1, 1, tzinfo=UTC) + timedelta(seconds=n * 61)),
    # Short and long, and long ones that share their first bytes and length.
    "string": (pa.string(), lambda n: "é" * (n % 3 * 20) + str(n) * (n % 11 > 0)),
}
SQL_TYPES = {"small_bigint": "BIGINT", "narrow": "DECIMAL(9,2)", "wide": "DECIMAL(25,0)"}


@pytest.fixture(scope="module")
def numbers():
    return {
        name: pa.array(map(pattern, range(ROWS)), pa.int64()).dictionary_encode() for name, pattern in PATTERNS.items()
    }


def stored(folder, table):
    """A lake whose table `t` has those rows. One thread writes them, so that each pattern reaches one file whole."""
    lake = Lake(folder / "lake")
    (lake.root / "Files").mkdir(parents=True)
    pq.write_table(table, lake.root / "Files/rows.parquet", row_group_size=len(table))
    lake.sql("CREATE TABLE t AS SELECT * FROM parquet.`Files/rows.parquet`")
    return lake


@pytest.mark.parametrize("name", TYPES)
def test_every_pattern_is_read_back(tmp_path, numbers, name):
    arrow_type, make = TYPES[name]
    columns = {
        pattern: pa.array(map(make, keys.dictionary.to_pylist()), arrow_type).take(keys.indices)
        for pattern, keys in numbers.items()
    }
    expected = pa.table({"id": pa.array(range(ROWS)), **columns})
    lake = stored(tmp_path, expected)
    files = [pq.ParquetFile(path) for path in live_files(lake, "t")]
    assert pa.concat_tables(file.read() for file in files).sort_by("id").cast(expected.schema).equals(expected)
    assert duckdb_table(lake, "t").cast(expected.schema).equals(expected)
    assert read_all(lake.delta_table("t")).cast(expected.schema).equals(expected)

    for file in files:
        for group in range(file.num_row_groups):
            for at, values in enumerate(file.read_row_group(group).columns):
                known, (low, high) = file.metadata.row_group(group).column(at).statistics, pc.min_max(values).values()
                if known is None:
                    # pyarrow leaves out the bounds of floats, whose order it does not know.
                    assert pa.types.is_floating(values.type)
                    continue
                assert known.null_count == values.null_count
                if name == "string" and at > 0 and low.is_valid:
                    assert known.min <= low.as_py() <= high.as_py() <= known.max
                elif known.has_min_max or not pa.types.is_floating(values.type):
                    assert (known.min, known.max) == (low.as_py(), high.as_py())

    # mlv skips pages by their bounds, so one that is wrong loses a row here.
    probes = [(pattern, row) for pattern in ("runs", "unique", "starts_empty") for row in (31_000, ROWS - 1)]
    for pattern, row in probes:
        value = expected[pattern][row]
        literal = f"CAST('{value.as_py()}' AS {SQL_TYPES.get(name, name)})"
        [found] = lake.sql(f"SELECT count(*) AS n FROM t WHERE {pattern} = {literal}")
        assert found["n"] == pc.sum(pc.equal(expected[pattern], value)).as_py(), (pattern, literal)


def test_a_dictionary_is_used_only_where_values_repeat(tmp_path, numbers):
    lake = stored(tmp_path, pa.table({name: keys.dictionary_decode() for name, keys in numbers.items()}))
    group = pq.ParquetFile(next(iter(live_files(lake, "t")))).metadata.row_group(0)
    chunks = {group.column(at).path_in_schema: group.column(at) for at in range(group.num_columns)}
    assert not chunks["unique"].has_dictionary_page
    assert chunks["constant"].total_compressed_size < 2000
    assert chunks["thousands"].total_compressed_size < group.num_rows * 13 / 8


def test_pages_of_nan_hide_no_number_and_are_found(tmp_path):
    values = [math.nan] * 20_000 + [math.nan if row % 2 else -float(row) for row in range(100_000)]
    lake = stored(tmp_path, pa.table({"id": range(len(values)), "v": values}))
    counts = [
        f"(SELECT count(*) FROM t WHERE {test})" for test in ("v = double('NaN')", "v > 1", "v = -99998", "v = 0")
    ]
    assert list(lake.sql(f"SELECT {', '.join(counts)}")[0].values()) == [70_000, 70_000, 1, 1]


def test_long_strings_are_spread_over_pages(tmp_path):
    expected = pa.table({"id": range(40), "text": [f"{row:02}" * (row * 20_000) for row in range(40)]})
    assert duckdb_table(stored(tmp_path, expected), "t").cast(expected.schema).equals(expected)
