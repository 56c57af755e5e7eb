"""Values of every type: drawn at random, spelt in SQL, and read back from mlv's JSON."""

from base64 import b64decode
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

TIMESTAMP, TIMESTAMP_NTZ = pa.timestamp("us", "UTC"), pa.timestamp("us")
TIMES = [
    datetime(1, 1, 1),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2024, 2, 29, 12, 0, 0, 500),
    datetime.max,
]
FLOATS = [-0.0, 0.5, -1024.25, float("nan"), float("inf"), float("-inf")]
PRIMITIVES = {
    pa.bool_(): ("BOOLEAN", [True, False]),
    pa.int8(): ("TINYINT", [-128, 0, 127]),
    pa.int16(): ("SMALLINT", [-32768, 7, 32767]),
    pa.int32(): ("INT", [-(2**31), 1, 2**31 - 1]),
    pa.int64(): ("BIGINT", [-(2**63), 2**53 + 1, 2**63 - 1]),
    pa.float32(): ("FLOAT", FLOATS),
    pa.float64(): ("DOUBLE", [*FLOATS, 0.1, 1.7976931348623157e308]),
    pa.decimal128(5, 2): ("DECIMAL(5,2)", [Decimal("-999.99"), Decimal("0.01"), Decimal("12.50")]),
    pa.decimal128(18, 4): ("DECIMAL(18,4)", [Decimal("-99999999999999.9999"), Decimal("1.5")]),
    pa.decimal128(38, 10): ("DECIMAL(38,10)", [Decimal(f"{'9' * 28}.{'9' * 10}"), Decimal("-1.0000000001")]),
    pa.string(): ("STRING", ["", " padded ", 'it\'s \\ "so"', "Größe 山田 😀", "z" * 70]),
    pa.binary(): ("BINARY", [b"", b"\x00\xff\x80", b"text"]),
    pa.date32(): ("DATE", [date.min, date(1582, 10, 10), date(1969, 12, 31), date.max]),
    TIMESTAMP: ("TIMESTAMP", [time.replace(tzinfo=UTC) for time in TIMES]),
    TIMESTAMP_NTZ: ("TIMESTAMP_NTZ", TIMES),
}
NESTED = [
    pa.list_(pa.int32()),
    pa.map_(pa.string(), pa.float64()),
    pa.struct([("a", pa.int32()), ("b", pa.string()), ("inner", pa.struct([("day", pa.date32())]))]),
    pa.list_(pa.struct([("seen", TIMESTAMP), ("prices", pa.map_(pa.int32(), pa.list_(pa.decimal128(5, 2))))])),
]
ALL_TYPES = [*PRIMITIVES, *NESTED]


def draw(rng, kind, null_share=0.2):
    if rng.random() < null_share:
        return None
    if pa.types.is_struct(kind):
        return {field.name: draw(rng, field.type) for field in kind}
    if pa.types.is_map(kind):
        keys = rng.sample(PRIMITIVES[kind.key_type][1], rng.randrange(3))
        return [(key, draw(rng, kind.item_type)) for key in keys]
    if pa.types.is_list(kind):
        return [draw(rng, kind.value_type) for _ in range(rng.randrange(3))]
    return rng.choice(PRIMITIVES[kind][1])


def sql_type(kind):
    if pa.types.is_struct(kind):
        return f"STRUCT<{', '.join(f'`{field.name}`: {sql_type(field.type)}' for field in kind)}>"
    if pa.types.is_map(kind):
        return f"MAP<{sql_type(kind.key_type)}, {sql_type(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"ARRAY<{sql_type(kind.value_type)}>"
    return PRIMITIVES[kind][0]


def literal(value, kind):
    if value is None:
        text = "NULL"
    elif pa.types.is_struct(kind):
        members = (f"'{field.name}', {literal(value[field.name], field.type)}" for field in kind)
        return f"named_struct({', '.join(members)})"
    elif pa.types.is_map(kind):
        entries = (f"{literal(key, kind.key_type)}, {literal(item, kind.item_type)}" for key, item in value)
        text = f"map({', '.join(entries)})"
    elif pa.types.is_list(kind):
        text = f"array({', '.join(literal(element, kind.value_type) for element in value)})"
    elif isinstance(value, bytes):
        return f"X'{value.hex()}'"
    else:
        text = "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"
    return f"CAST({text} AS {sql_type(kind)})"


def from_json(printed, kind):
    if printed is None:
        return None
    if pa.types.is_struct(kind):
        assert list(printed) == [field.name for field in kind]
        return {field.name: from_json(printed[field.name], field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(from_json(key, kind.key_type), from_json(item, kind.item_type)) for key, item in printed.items()]
    if pa.types.is_list(kind):
        return [from_json(element, kind.value_type) for element in printed]
    parsers = [
        (pa.types.is_boolean, lambda flag: flag in (True, "true")),
        (pa.types.is_integer, int),
        (pa.types.is_floating, float),
        (pa.types.is_decimal, Decimal),
        (pa.types.is_binary, b64decode),
        (pa.types.is_date, date.fromisoformat),
        (pa.types.is_timestamp, datetime.fromisoformat),
    ]
    return next((parse(printed) for applies, parse in parsers if applies(kind)), printed)


def as_table(printed_rows, schema):
    return pa.Table.from_pylist([from_json(row, pa.struct(schema)) for row in printed_rows], schema)


def bag(table):
    """A multiset of rows as text, in which NaN equals itself and -0.0 differs from 0.0."""
    return Counter(map(repr, table.to_pylist()))
