"""The corpus format: Spark's answer to a query, and the files that hold such answers."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

SPARK_ERRORS = (PySparkException, Py4JJavaError)

Row = list[str | None]


@dataclass(frozen=True)
class Rows:
    """Column names with their types, and each cell as Spark casts it to a string."""

    columns: list[tuple[str, str]]
    rows: list[Row]


@dataclass(frozen=True)
class Failure:
    error_class: str


@dataclass(frozen=True)
class Case:
    id: str
    topic: str
    sql: str
    answer: Rows | Failure
    ordered: bool = False


def ask(spark: SparkSession, sql: str) -> Rows | Failure:
    try:
        frame = spark.sql(sql)
        columns = columns_of(frame)
        # Output names may repeat or need quoting, so the casts go by position.
        positions = [f"c{index}" for index in range(len(columns))]
        as_text = frame.toDF(*positions).selectExpr(*(f"CAST({name} AS STRING)" for name in positions))
        return Rows(columns, [list(row) for row in as_text.collect()])
    except SPARK_ERRORS as error:
        return failure_of(error)


def columns_of(frame: DataFrame) -> list[tuple[str, str]]:
    # Asked of the JVM, because PySpark 3.5 fails to parse a schema that holds a calendar interval.
    return [(field.name(), field.dataType().catalogString()) for field in frame._jdf.schema().fields()]


def failure_of(error: Exception) -> Failure:
    if isinstance(error, PySparkException) and (error_class := error.getErrorClass()):
        return Failure(error_class)
    # A failed task carries its class only in the message.
    in_message = re.search(r"(?:Exception|Error): \[([A-Z][A-Z0-9_.]+)\]", str(error))
    return Failure(in_message[1] if in_message else "UNCLASSIFIED")


def sorted_rows(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: [(cell is not None, cell or "") for cell in row])


def write_cases(out: Path, cases: Iterable[Case]) -> None:
    out.write_text("".join(_json_line(case) for case in cases), encoding="utf-8")


def write_setup(out: Path, statements: Sequence[str]) -> None:
    """Writes the script that makes the tables for the cases in `out`: x.setup.sql beside x.jsonl."""
    out.with_suffix(".setup.sql").write_text("".join(f"{text};\n" for text in statements), encoding="utf-8")


def files_folder(out: Path) -> Path:
    """The folder whose content the setup script expects under Files/: x.files beside x.jsonl."""
    return out.with_suffix(".files")


def _json_line(case: Case) -> str:
    fields: dict[str, object] = {"id": case.id, "topic": case.topic, "sql": case.sql}
    if isinstance(case.answer, Failure):
        fields["error"] = case.answer.error_class
    else:
        fields["ordered"] = case.ordered
        fields["columns"] = [{"name": name, "type": type_name} for name, type_name in case.answer.columns]
        fields["rows"] = case.answer.rows if case.ordered else sorted_rows(case.answer.rows)
    return json.dumps(fields, ensure_ascii=False) + "\n"
