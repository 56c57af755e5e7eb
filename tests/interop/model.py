"""What a table should hold, kept in Python, and random rows and conditions for it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count
from random import Random

import pyarrow as pa

from tests.interop.values import ALL_TYPES, PRIMITIVES, TIMESTAMP, draw, literal, sql_type

# No step renames or drops these. `id` is unique, `n` is a small number, and `k` may partition the table.
FIXED_COLUMNS = ("id", "n", "k")
KEYS = {
    pa.string(): ["a b", "10:30", "50%", "%20", "a/b", "a+b", "k=v", "a#b?c", "é 山田 😀", "null", "..", "[x]*", "o'k"],
    pa.int32(): [-12, 0, 2**31 - 1],
    pa.bool_(): [True, False],
    pa.decimal128(5, 2): [Decimal("12.50"), Decimal("0.01")],
    pa.date32(): [date.min, date(2026, 3, 1), date.max],
    TIMESTAMP: [datetime(2026, 3, 1, 8, 30, tzinfo=UTC), datetime(1969, 12, 31, 23, 59, 59, 123456, tzinfo=UTC)],
}
COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge, "<>": operator.ne}


@dataclass(frozen=True)
class Condition:
    """Never negated, so that NULL can count as false."""

    sql: str
    holds: Callable[[dict], bool]


class Model:
    def __init__(self, seed, key_type, is_partitioned, properties):
        self.rng = Random(seed)
        self.is_partitioned = is_partitioned
        self.properties = properties
        self.keys = [*self.rng.sample(KEYS[key_type], min(4, len(KEYS[key_type]))), None]
        others = [(f"c{number}", kind) for number, kind in enumerate(ALL_TYPES)]
        self.schema = pa.schema([("id", pa.int64()), ("n", pa.int32()), ("k", key_type), *others])
        self.rows = []
        # The contents at each version that a step ended on.
        self.versions = {}
        self.serial = count(len(others))

    @property
    def maps_columns(self):
        return "delta.columnMapping.mode" in self.properties

    def table(self, rows=None):
        return pa.Table.from_pylist(self.rows if rows is None else rows, self.schema)

    def create_statement(self):
        columns = ", ".join(f"{field.name} {sql_type(field.type)}" for field in self.schema)
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in self.properties.items())
        partitioning = "PARTITIONED BY (k)" if self.is_partitioned else ""
        return f"CREATE TABLE t ({columns}) {partitioning} TBLPROPERTIES ({properties})"

    def new_row(self, **given):
        row = {field.name: draw(self.rng, field.type) for field in self.schema}
        fixed = {"id": next(self.serial), "n": self.rng.choice([None, *range(6)]), "k": self.rng.choice(self.keys)}
        return row | fixed | given

    def new_rows(self, **given):
        return [self.new_row(**given) for _ in range(self.rng.randint(3, 7))]

    def query(self, rows, without=None):
        fields = [field for field in self.schema if field.name != without]
        tuples = (", ".join(literal(row[field.name], field.type) for field in fields) for row in rows)
        names = ", ".join(f"`{field.name}`" for field in fields)
        return f"SELECT * FROM VALUES {', '.join(f'({values})' for values in tuples)} AS given({names})"

    def free_fields(self):
        return [field for field in self.schema if field.name not in FIXED_COLUMNS]

    def condition(self, is_portable):
        """Holds for some rows and not for all, where that can be found. A portable one suits deltalake too."""
        for _ in range(20):
            condition = self._simple_condition(is_portable)
            if self.rng.random() < 0.4:
                condition = self._joined(condition, self._simple_condition(is_portable))
            if 0 < sum(map(condition.holds, self.rows)) < len(self.rows):
                break
        return condition

    def _joined(self, left, right):
        word, combine = self.rng.choice([("AND", all), ("OR", any)])
        return Condition(f"({left.sql} {word} {right.sql})", lambda row: combine([left.holds(row), right.holds(row)]))

    def _simple_condition(self, is_portable):
        ordered = [field for field in self.schema if field.type in PRIMITIVES and not pa.types.is_floating(field.type)]
        fixed = [self.schema.field(name) for name in FIXED_COLUMNS]
        field = self.rng.choice(fixed[:2] if is_portable else self.rng.choice([fixed, ordered]))
        name, (sign, compare) = field.name, self.rng.choice(list(COMPARISONS.items()))
        value = self.rng.choice(self.rows)[name] if self.rows else None
        if value is None:
            return Condition(f"`{name}` IS NULL", lambda row: row[name] is None)
        spelt = value if is_portable else literal(value, field.type)
        return Condition(f"`{name}` {sign} {spelt}", lambda row: row[name] is not None and compare(row[name], value))
