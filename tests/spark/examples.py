"""The examples that Spark gives for its built-in functions, read from the installed Spark."""

import re
from collections.abc import Iterator

from pyspark.sql import SparkSession

from tests.spark.corpus import Case, ask

# The answer depends on chance, the clock, the session, or how files and partitions fall.
UNREPEATABLE = re.compile(
    r"""\b(
        (rand|randn|random|uuid|shuffle|now|curdate|user|version|spark_partition_id|monotonically_increasing_id)\s*\(
        | (current_(date|timestamp|timezone|user|database|schema|catalog)|localtimestamp|input_file_\w+|randomUUID)\b
        | unix_timestamp\s*\(\s*\)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# Its initialisation vector is random in some modes only, which asking twice reveals.
SOMETIMES_RANDOM = re.compile(r"\baes_encrypt\b", re.IGNORECASE)


def record_examples(spark: SparkSession) -> Iterator[Case]:
    for function in builtin_functions(spark):
        for number, sql in enumerate(standalone_queries(spark, description(spark, function)), start=1):
            if UNREPEATABLE.search(sql):
                continue
            answer = ask(spark, sql)
            if SOMETIMES_RANDOM.search(sql) and ask(spark, sql) != answer:
                continue
            yield Case(f"{function}-{number}", function, sql, answer)


def builtin_functions(spark: SparkSession) -> list[str]:
    return [row[0] for row in spark.sql("SHOW SYSTEM FUNCTIONS").collect()]


def description(spark: SparkSession, function: str) -> str:
    return "\n".join(row[0] for row in spark.sql(f"DESCRIBE FUNCTION EXTENDED `{function}`").collect())


def standalone_queries(spark: SparkSession, text: str) -> Iterator[str]:
    """The example queries that need no earlier statement and run under the default settings."""
    changed_settings: set[str] = set()
    for statement in example_statements(text):
        if setting := re.fullmatch(r"SET\s+([\w.]+)\s*=\s*(.*)", statement, re.IGNORECASE):
            key, value = setting.groups()
            changed_settings.discard(key)
            if value != spark.conf.get(key):
                changed_settings.add(key)
        elif not re.match(r"SELECT\b", statement, re.IGNORECASE):
            return
        elif not changed_settings:
            yield statement


def example_statements(text: str) -> Iterator[str]:
    """A statement follows a prompt and ends at a line's last semicolon; a few lack one and take one line."""
    _, _, examples = text.partition("Examples:")
    for example in re.split(r"(?m)^\s*> ", examples)[1:]:
        terminated = re.match(r"(.*?);[ \t]*$", example, re.DOTALL | re.MULTILINE)
        yield (terminated[1] if terminated else example.splitlines()[0]).strip()
