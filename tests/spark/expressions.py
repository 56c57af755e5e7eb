"""A seeded generator of Spark SQL expressions over the edge table.

A form's slot names the kind of value that it is meant for. Now and then a slot gets another kind, which tries
Spark's implicit casts and its refusals. Functions such as exp and pow are left out: their last digit is the
platform's choice.
"""

import random
import re

from tests.spark.edge_table import COLUMNS

MAX_DEPTH = 3
LOOSE_SLOT_CHANCE = 0.1
LITERAL_CHANCE = 0.25

# Slots that are filled from a list. Lengths and scales stay small, so that no result is huge.
CHOICES = {
    "small": ["-2", "-1", "0", "1", "2", "3", "5"],
    "compare": ["=", "<>", "<", "<=", ">", ">=", "<=>"],
    "arithmetic": ["+", "-", "*", "%"],
    "cast": ["CAST", "CAST", "CAST", "TRY_CAST"],
    "int_type": ["TINYINT", "SMALLINT", "INT", "BIGINT"],
    "num_type": ["FLOAT", "DOUBLE", "DECIMAL", "DECIMAL(5,2)", "DECIMAL(18,4)", "DECIMAL(38,10)"],
    "like": ["'a%'", "'%1%'", "'_'", "'%'", r"'50\\%%'"],
    "regex": ["'[0-9]+'", "'^a'", r"'\\s+'", "'(?i)[a-c]'", "','"],
    "unit": ["'YEAR'", "'QUARTER'", "'MONTH'", "'WEEK'", "'DAY'", "'HOUR'"],
    "pattern": ["'yyyy-MM-dd'", "'yyyyMMdd'", "'HH:mm:ss.SSS'", "'d MMM yy'", "'EEEE h a'"],
}

LITERALS = {
    "bool": ["true", "false"],
    "int": ["0", "1", "-1", "2", "10", "3Y", "300S", "5L", "2147483647", "2147483648"],
    "num": ["0.0", "0.5", "-1.25", "100.001", "2.5D", "1.5F", "1e3", "7BD"],
    "str": ["''", "'a'", "' '", "'1'", "'2.5'", "'true'", "'2024-02-29'"],
    "bin": ["X''", "X'6162'"],
    "date": ["DATE '2024-02-29'", "DATE '1970-01-01'"],
    "time": ["TIMESTAMP '2024-02-29 12:00:00'", "TIMESTAMP_NTZ '2024-01-01 00:00:00.5'"],
}

# By the kind of their result. `same` is one kind throughout a form, and `any` is a new kind each time.
FORMS = {
    "bool": [
        "({same} {compare} {same})",
        "({num} {compare} {num})",
        "({str} {compare} {any})",
        "({date} {compare} {time})",
        "({bool} AND {bool})",
        "({bool} OR {bool})",
        "(NOT {bool})",
        "({any} IS NULL)",
        "({same} IS DISTINCT FROM {same})",
        "({same} BETWEEN {same} AND {same})",
        "({same} IN ({same}, {same}))",
        "({same} NOT IN ({same}, {same}))",
        "({str} LIKE {like})",
        "({str} RLIKE {regex})",
        "contains({str}, {str})",
        "startswith({str}, {str})",
        "isnan({num})",
        "{cast}({any} AS BOOLEAN)",
    ],
    "int": [
        "({int} {arithmetic} {int})",
        "({int} {arithmetic} {int})",
        "({num} DIV {int})",
        "({int} & {int})",
        "({int} ^ {int})",
        "(- {int})",
        "abs({int})",
        "pmod({int}, {int})",
        "shiftleft({int}, {small})",
        "round({int}, {small})",
        "try_add({int}, {int})",
        "{cast}({any} AS {int_type})",
        "{cast}({num} AS {int_type})",
        "{cast}({str} AS {int_type})",
        "length({str})",
        "instr({str}, {str})",
        "ascii({str})",
        "hash({any})",
        "xxhash64({any})",
        "year({date})",
        "month({date})",
        "dayofweek({date})",
        "weekofyear({date})",
        "hour({time})",
        "datediff({date}, {date})",
        "unix_timestamp({time})",
    ],
    "num": [
        "({num} {arithmetic} {num})",
        "({num} {arithmetic} {num})",
        "({num} {arithmetic} {int})",
        "({num} / {num})",
        "({int} / {int})",
        "(- {num})",
        "abs({num})",
        "round({num}, {small})",
        "bround({num}, {small})",
        "floor({num})",
        "ceil({num})",
        "sign({num})",
        "sqrt({num})",
        "nanvl({num}, {num})",
        "try_divide({num}, {num})",
        "months_between({date}, {time})",
        "{cast}({any} AS {num_type})",
        "{cast}({num} AS {num_type})",
        "{cast}({str} AS {num_type})",
    ],
    "str": [
        "{cast}({any} AS STRING)",
        "({str} || {any})",
        "concat({str}, {str})",
        "concat_ws('-', {str}, {any})",
        "upper({str})",
        "lower({str})",
        "initcap({str})",
        "trim({str})",
        "reverse({str})",
        "substring({str}, {small}, {small})",
        "left({str}, {small})",
        "right({str}, {small})",
        "lpad({str}, {small}, {str})",
        "repeat({str}, {small})",
        "replace({str}, {str}, {str})",
        "regexp_replace({str}, {regex}, '#')",
        "regexp_extract({str}, {regex}, 0)",
        "split({str}, {regex})[0]",
        "date_format({time}, {pattern})",
        "hex({int})",
        "md5({bin})",
        "base64({bin})",
    ],
    "bin": ["{cast}({str} AS BINARY)", "concat({bin}, {bin})", "encode({str}, 'UTF-8')"],
    "date": [
        "{cast}({str} AS DATE)",
        "{cast}({time} AS DATE)",
        "to_date({str})",
        "date_add({date}, {small})",
        "({date} - {small})",
        "add_months({date}, {small})",
        "({date} + INTERVAL {small} MONTHS)",
        "last_day({date})",
        "trunc({date}, {unit})",
    ],
    "time": [
        "{cast}({any} AS TIMESTAMP)",
        "{cast}({str} AS TIMESTAMP)",
        "{cast}({date} AS TIMESTAMP)",
        "{cast}({time} AS TIMESTAMP_NTZ)",
        "to_timestamp({str})",
        "date_trunc({unit}, {time})",
        "({time} + INTERVAL {small} HOURS)",
        "({time} - INTERVAL {small} MONTHS)",
    ],
}

# These give whichever kind `same` is.
CONDITIONAL_FORMS = [
    "CASE WHEN {bool} THEN {same} ELSE {same} END",
    "CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} END",
    "CASE {num} WHEN {num} THEN {same} ELSE {same} END",
    "if({bool}, {same}, {same})",
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "greatest({same}, {same})",
    "least({same}, {same})",
]
CONDITIONAL_CHANCE = 0.15

KIND_WEIGHTS = {"bool": 4, "int": 5, "num": 6, "str": 5, "bin": 1, "date": 2, "time": 2}


def expression(chance: random.Random) -> tuple[str, str]:
    """The kind that was aimed for, and the SQL."""
    kind = _any_kind(chance)
    return kind, _compound(chance, kind, chance.randint(1, MAX_DEPTH))


def _any_kind(chance: random.Random) -> str:
    return chance.choices(list(KIND_WEIGHTS), list(KIND_WEIGHTS.values()))[0]


def _compound(chance: random.Random, kind: str, depth: int) -> str:
    if chance.random() < CONDITIONAL_CHANCE:
        form, same = chance.choice(CONDITIONAL_FORMS), kind
    else:
        form, same = chance.choice(FORMS[kind]), _any_kind(chance)

    def fill(slot: re.Match[str]) -> str:
        name = slot[1]
        if name in CHOICES:
            return chance.choice(CHOICES[name])
        if name == "any" or chance.random() < LOOSE_SLOT_CHANCE:
            name = _any_kind(chance)
        return _operand(chance, same if name == "same" else name, chance.randrange(depth))

    return re.sub(r"\{(\w+)\}", fill, form)


def _operand(chance: random.Random, kind: str, depth: int) -> str:
    if depth > 0:
        return _compound(chance, kind, depth)
    if chance.random() < LITERAL_CHANCE:
        return chance.choice([*LITERALS[kind], "NULL"])
    return chance.choice([column.name for column in COLUMNS if column.kind == kind])
