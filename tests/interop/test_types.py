"""Every type, with its extreme values, crosses between mlv and other engines in both directions."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.interop.readers import duckdb_table, read_all


@dataclass(frozen=True)
class TypeCase:
    sql_type: str
    arrow_type: pa.DataType
    # Each value as a SQL literal, in Python, and as `to_text` shows it in Spark.
    samples: list[tuple[str, object, str]]
    to_text: str = "CAST(v AS STRING)"

    def with_null(self):
        return [*self.samples, ("NULL", None, None)]

    def array(self):
        return pa.array([value for _, value, _ in self.with_null()], self.arrow_type)


def parsed(sql_type, arrow_type, parse, *texts):
    """A type whose values Spark both reads from and prints as these texts."""
    return TypeCase(sql_type, arrow_type, [(f"CAST('{text}' AS {sql_type})", parse(text), text) for text in texts])


def utc_time(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


SPECIAL_FLOATS = ("-0.0", "NaN", "Infinity", "-Infinity")
TIMES = ("0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2024-02-29 12:00:00.123", "9999-12-31 23:59:59.999999")
CASES = [
    parsed("BOOLEAN", pa.bool_(), lambda text: text == "true", "true", "false"),
    parsed("TINYINT", pa.int8(), int, "-128", "127"),
    parsed("SMALLINT", pa.int16(), int, "-32768", "32767"),
    parsed("INT", pa.int32(), int, "-2147483648", "2147483647"),
    parsed("BIGINT", pa.int64(), int, "-9223372036854775808", "9223372036854775807"),
    parsed("FLOAT", pa.float32(), float, "0.1", "3.4028235E38", *SPECIAL_FLOATS),
    parsed("DOUBLE", pa.float64(), float, "0.1", "1.7976931348623157E308", *SPECIAL_FLOATS),
    # Parquet stores these three widths as INT32, INT64 and bytes.
    parsed("DECIMAL(5,2)", pa.decimal128(5, 2), Decimal, "-999.99", "0.01"),
    parsed("DECIMAL(18,4)", pa.decimal128(18, 4), Decimal, "-99999999999999.9999", "1.5000"),
    parsed("DECIMAL(38,10)", pa.decimal128(38, 10), Decimal, f"{'9' * 28}.{'9' * 10}", "-1.0000000001"),
    parsed("STRING", pa.string(), str, "", " padded ", "Größe 山田 😀", "x" * 5000),
    TypeCase("BINARY", pa.binary(), [("X''", b"", ""), ("X'00FF80'", b"\x00\xff\x80", "00FF80")], to_text="hex(v)"),
    parsed("DATE", pa.date32(), date.fromisoformat, "0001-01-01", "1582-10-10", "1969-12-31", "9999-12-31"),
    parsed("TIMESTAMP", pa.timestamp("us", "UTC"), utc_time, *TIMES),
    parsed("TIMESTAMP_NTZ", pa.timestamp("us"), datetime.fromisoformat, *TIMES),
    TypeCase("ARRAY<INT>", pa.list_(pa.int32()), [("array(1, NULL)", [1, None], "[1, null]"), ("array()", [], "[]")]),
    TypeCase(
        "MAP<STRING, INT>",
        pa.map_(pa.string(), pa.int32()),
        [("map('a', 1, 'b', NULL)", [("a", 1), ("b", None)], "{a -> 1, b -> null}"), ("map()", [], "{}")],
    ),
    TypeCase(
        "STRUCT<n: INT, s: STRING>",
        pa.struct([("n", pa.int32()), ("s", pa.string())]),
        [
            ("named_struct('n', 1, 's', 'x')", {"n": 1, "s": "x"}, "{1, x}"),
            ("named_struct('n', NULL, 's', NULL)", {"n": None, "s": None}, "{null, null}"),
        ],
    ),
    TypeCase(
        "ARRAY<STRUCT<seen: TIMESTAMP, prices: MAP<STRING, ARRAY<DECIMAL(5,2)>>>>",
        pa.list_(
            pa.struct(
                [("seen", pa.timestamp("us", "UTC")), ("prices", pa.map_(pa.string(), pa.list_(pa.decimal128(5, 2))))]
            )
        ),
        [
            (
                "array(named_struct('seen', TIMESTAMP '9999-12-31 00:00:00', 'prices', map('k', array(1.50))), NULL)",
                [{"seen": utc_time("9999-12-31 00:00:00"), "prices": [("k", [Decimal("1.50")])]}, None],
                "[{9999-12-31 00:00:00, {k -> [1.50]}}, null]",
            )
        ],
    ),
]
each_type = pytest.mark.parametrize("case", CASES, ids=lambda case: case.sql_type)


def exactly(column):
    """As text, in which NaN equals itself and -0.0 differs from 0.0."""
    return repr(column.to_pylist())


@each_type
def test_others_read_what_mlv_writes(lake, case):
    rows = ", ".join(f"({number}, {literal})" for number, (literal, _, _) in enumerate(case.with_null()))
    lake.sql(f"CREATE TABLE t (id INT, v {case.sql_type})", f"INSERT INTO t VALUES {rows}")

    table = lake.delta_table("t")
    assert pa.schema(table.schema().to_arrow()) == pa.schema([("id", pa.int32()), ("v", case.arrow_type)])
    assert exactly(read_all(table)["v"]) == exactly(case.array())
    assert exactly(duckdb_table(lake, "t")["v"].cast(case.arrow_type)) == exactly(case.array())

    protocol = table.protocol()
    lowest = (3, 7, ["timestampNtz"]) if case.sql_type == "TIMESTAMP_NTZ" else (1, 2, None)
    assert (protocol.min_reader_version, protocol.min_writer_version, protocol.reader_features) == lowest


@each_type
def test_mlv_reads_what_deltalake_writes(lake, case):
    values = case.array()
    write_deltalake(lake.table_folder("t"), pa.table({"id": range(len(values)), "v": values}))

    rows = lake.sql(f"SELECT typeof(v) AS type, {case.to_text} AS text FROM t ORDER BY id")
    type_name = case.sql_type.lower().replace(" ", "")
    assert rows == [{"type": type_name, "text": text} for _, _, text in case.with_null()]
