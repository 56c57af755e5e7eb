"""Spark's answers to generated expressions, one case an expression."""

import random
from collections.abc import Sequence
from pathlib import Path

from pyspark.sql import SparkSession

from tests.spark import edge_table
from tests.spark.corpus import SPARK_ERRORS, Case, Failure, Rows, ask, failure_of, write_setup
from tests.spark.expressions import expression

# A Spark job costs far more than an expression does, so expressions share jobs.
BATCH_SIZE = 25


def record_fuzz(spark: SparkSession, out: Path, seed: int, count: int) -> list[Case]:
    chance = random.Random(seed)
    create, insert = edge_table.create_statement(), edge_table.insert_statement(chance)
    spark.sql(f"{create} USING parquet")
    spark.sql(insert)
    write_setup(out, [create, insert])

    kinds: dict[str, str] = {}
    while len(kinds) < count:
        kind, text = expression(chance)
        kinds[text] = kind

    answers: dict[str, Rows | Failure] = {text: failure for text in kinds if (failure := analysis_failure(spark, text))}
    accepted = [text for text in kinds if text not in answers]
    for start in range(0, len(accepted), BATCH_SIZE):
        batch = accepted[start : start + BATCH_SIZE]
        answers.update(zip(batch, ask_together(spark, batch), strict=True))
    return [
        Case(f"fuzz-{seed}-{number:04}", f"fuzz_{kind}", query([text]), answers[text])
        for number, (text, kind) in enumerate(kinds.items(), start=1)
    ]


def query(expressions: Sequence[str]) -> str:
    return f"SELECT id, {', '.join(f'{text} AS v' for text in expressions)} FROM {edge_table.TABLE}"


def analysis_failure(spark: SparkSession, text: str) -> Failure | None:
    try:
        spark.sql(query([text]))
    except SPARK_ERRORS as error:
        return failure_of(error)
    return None


def ask_together(spark: SparkSession, expressions: Sequence[str]) -> list[Rows | Failure]:
    """Each expression's answer as if asked alone. A batch that fails is halved until the failure has one owner."""
    answer = ask(spark, query(expressions))
    if isinstance(answer, Rows):
        return [
            Rows([answer.columns[0], answer.columns[position]], [[row[0], row[position]] for row in answer.rows])
            for position in range(1, len(answer.columns))
        ]
    if len(expressions) == 1:
        return [answer]
    middle = len(expressions) // 2
    return ask_together(spark, expressions[:middle]) + ask_together(spark, expressions[middle:])
