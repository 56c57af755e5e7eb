"""A scan leaves alone the files that the log rules out, and only those."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tests.interop.readers import live_files, mlv_ids

COLUMNS = "id BIGINT, name STRING, price DECIMAL(3,2), sold_on DATE, seen_at TIMESTAMP, note STRING, part STRING"
FILTERS_FOR_ROW_2 = [
    "id = 2",
    "id > 1 AND id < 3",
    "id IN (2, 7)",
    "name = 'n2'",
    "price BETWEEN 2 AND 3",
    "sold_on = '2026-01-02'",
    "seen_at >= TIMESTAMP '2026-01-02 00:00:00' AND seen_at < TIMESTAMP '2026-01-02 12:00:00'",
    "note IS NOT NULL",
    "part = 'p2'",
]


def write_with_mlv(lake):
    inserts = [
        f"INSERT INTO t VALUES ({n}, 'n{n}', {n}.50, DATE '2026-01-0{n}', TIMESTAMP '2026-01-0{n} 06:00:00', "
        f"if({n} = 2, 'kept', NULL), 'p{n}')"
        for n in (1, 2, 3)
    ]
    lake.sql(f"CREATE TABLE t ({COLUMNS}) PARTITIONED BY (part)", *inserts)


def write_with_deltalake(lake):
    numbers = (1, 2, 3)
    columns = {
        "id": numbers,
        "name": [f"n{n}" for n in numbers],
        "price": [Decimal(f"{n}.50") for n in numbers],
        "sold_on": [date(2026, 1, n) for n in numbers],
        "seen_at": [datetime(2026, 1, n, 6, tzinfo=UTC) for n in numbers],
        "note": [None, "kept", None],
        "part": [f"p{n}" for n in numbers],
    }
    write_deltalake(lake.table_folder("t"), pa.table(columns), partition_by="part")


@pytest.mark.parametrize("where", FILTERS_FOR_ROW_2)
@pytest.mark.parametrize("write", [write_with_mlv, write_with_deltalake])
def test_a_filter_answers_without_the_files_it_rules_out(lake, write, where):
    write(lake)
    for path in live_files(lake, "t"):
        if 2 not in pq.ParquetFile(path).read()["id"].to_pylist():
            path.unlink()
    # A lost file must be an error, or the answer below would prove nothing.
    assert lake.attempt("sql", "SELECT id FROM t").returncode == 1
    assert mlv_ids(lake, "t", where) == [2]


@pytest.mark.parametrize(
    ("values", "where"),
    [
        (
            [datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 1, 1, 0, 0, 0, 999, tzinfo=UTC)],
            "v > TIMESTAMP '2026-01-01 00:00:00.000500'",
        ),
        ([1.0, float("nan")], "v > 100"),
        (["a", "z" * 200], f"v = '{'z' * 200}'"),
        ([Decimal("0.1"), Decimal("0.100000000000000000000001")], "v > 0.1"),
    ],
    ids=["microseconds", "nan", "long string", "wide decimal"],
)
def test_deltalakes_rounded_bounds_lose_no_row(lake, values, where):
    write_deltalake(lake.table_folder("t"), pa.table({"id": [1, 2], "v": values}))
    assert mlv_ids(lake, "t", where) == [2]
