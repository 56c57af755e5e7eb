"""A small table of the values at which engines tend to part ways."""

import random
from dataclasses import dataclass

TABLE = "edges"
ROW_COUNT = 20


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    # The slot of `expressions.FORMS` that the column fills.
    kind: str
    # Separated by "|", each cast from a string.
    values: str


COLUMNS = [
    Column("flag", "BOOLEAN", "bool", "true|false"),
    Column("i8", "TINYINT", "int", "0|1|-1|2|7|100|127|-128"),
    Column("i16", "SMALLINT", "int", "0|1|-1|3|-15|128|256|32767|-32768"),
    Column("i32", "INT", "int", "0|1|-1|2|-7|25|65536|16777217|2147483647|-2147483648"),
    Column("i64", "BIGINT", "int", "0|1|-1|10|2147483648|9007199254740993|9223372036854775807|-9223372036854775808"),
    Column("f32", "FLOAT", "num", "0|-0.0|1|0.1|-2.5|1e7|1e-4|3.4028235e38|NaN|Infinity|-Infinity"),
    Column(
        "f64",
        "DOUBLE",
        "num",
        "0|-0.0|1|0.1|0.5|-1.5|2.675|1e7|1e-5|1e19|1.7976931348623157e308|4.9e-324|NaN|Infinity|-Infinity",
    ),
    Column("money", "DECIMAL(10,2)", "num", "0|1|-1|0.01|0.5|-2.5|19.99|123.45|99999999.99|-99999999.99"),
    Column("fine", "DECIMAL(38,18)", "num", f"0|1|-0.5|1e-18|3.141592653589793238|{'9' * 20}.{'9' * 18}"),
    Column("huge", "DECIMAL(38,0)", "num", f"0|1|-3|9223372036854775808|{'9' * 38}|-{'9' * 38}"),
    Column("words", "STRING", "str", "| |a|A|abc|  two words |a,b,,c|50%_off|Größe|山田|a😀b|null|true|no|Y"),
    Column("digits", "STRING", "str", "0|1|-1|+7| 12 |007|1.5|-0.5|.5|1e3|1d|128|2147483648|1,000|0x1F|NaN|inf|"),
    Column(
        "days",
        "STRING",
        "str",
        "2024-02-29|2023-02-29|2024-1-5|2024-03|2024|2024-03-10 07:30:00|2024-03-10T07:30:00.5Z"
        "|2024-03-10 23:30:00-05:00| 1999-12-31 |2024-01-01 junk|03/10/2024|20240310|0001-01-01",
    ),
    Column("bytes", "BINARY", "bin", "|a|abc|12|é"),
    Column(
        "dt",
        "DATE",
        "date",
        "1970-01-01|1969-12-31|2024-02-29|2024-01-31|2023-12-31|2021-01-03|1900-03-01|0001-01-01|9999-12-31",
    ),
    Column(
        "ts",
        "TIMESTAMP",
        "time",
        "1970-01-01 00:00:00|1969-12-31 23:59:59.999999|2024-02-29 12:00:00.123|2023-12-31 23:59:59"
        "|2038-01-19 03:14:08|2024-03-31 01:30:00.5|0001-01-01 00:00:00|9999-12-31 23:59:59.999999",
    ),
]


def create_statement() -> str:
    return f"CREATE TABLE {TABLE} (id INT, {', '.join(f'{column.name} {column.type}' for column in COLUMNS)})"


def insert_statement(chance: random.Random) -> str:
    """Every value appears, and NULL too; `chance` decides which of them share a row."""
    ids = [str(number) for number in range(ROW_COUNT)]
    rows = zip(ids, *(_shuffled_cells(column, chance) for column in COLUMNS), strict=True)
    return f"INSERT INTO {TABLE} VALUES\n" + ",\n".join(f"  ({', '.join(row)})" for row in rows)


def _shuffled_cells(column: Column, chance: random.Random) -> list[str]:
    literals = ["NULL", *(f"'{value}'" for value in column.values.split("|"))]
    literals += chance.choices(literals, k=ROW_COUNT - len(literals))
    chance.shuffle(literals)
    return [f"CAST({literal} AS {column.type})" for literal in literals]
