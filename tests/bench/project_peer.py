"""Turns a project's TEST statements into plain Spark SQL. Given rows become views, so Spark writes no files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.bench.lake import Lake

TEST = re.compile(r"^TEST '[^']*'(?: AT '([^']*)')?(.*?);$", re.DOTALL | re.MULTILINE)
CLAUSE = re.compile(r"^(GIVEN|EXPECT) (\S+)(?: \((.*?)\))? (.*?)(?=^GIVEN|^EXPECT|\Z)", re.DOTALL | re.MULTILINE)
CONSTRAINT = re.compile(r"CONSTRAINT (\w+) CHECK (\(.*\)) ON MISMATCH (DROP|FAIL)")
LAKEHOUSE = re.compile(r"\b\w+\.(?=\w+\.\w+)")


def translate(project: Path, lake: Lake) -> list[dict[str, Any]]:
    """For each test, the statements that set it up, and its queries with the rows that they should give."""
    lake.run("apply", str(project))
    text = "\n".join(file.read_text(encoding="utf-8") for file in sorted(project.glob("tests/*.sql")))
    return [Translation(lake, time).of(clauses) for time, clauses in TEST.findall(text)]


class Translation:
    def __init__(self, lake: Lake, time: str):
        self.lake, self.time = lake, time
        self.setup: list[str] = []
        self.defined: set[str] = set()
        self.definitions = {row["view"]: row["definition"] for row in lake.sql("SELECT * FROM sys.views")}

    def of(self, clauses: str) -> dict[str, Any]:
        expected: dict[str, list[list[Any]]] = {}
        for verb, name, listed, rest in CLAUSE.findall(clauses):
            if verb == "GIVEN":
                self.define(name, self.given_rows(name, listed, rest))
            else:
                self.define_with_upstream(name)
                expected.update(self.expectation(name, listed, rest))
        return {"setup": self.setup, "expected": expected}

    def types(self, name: str) -> dict[str, str]:
        return {row["col_name"]: row["data_type"] for row in self.lake.sql(f"DESCRIBE SELECT * FROM {name}")}

    def given_rows(self, name: str, listed: str, values: str) -> str:
        types = self.types(name)
        given = listed.split(", ") if listed else list(types)
        cells = (
            f"CAST({column if column in given else 'NULL'} AS {kind}) AS {column}" for column, kind in types.items()
        )
        return f"SELECT {', '.join(cells)} FROM {values} AS given ({', '.join(given)})"

    def define(self, name: str, query: str) -> None:
        schema = f"CREATE SCHEMA IF NOT EXISTS {name.partition('.')[0]}"
        self.setup += [*([] if schema in self.setup else [schema]), f"CREATE OR REPLACE VIEW {name} AS {query}"]
        self.defined.add(name)

    def define_with_upstream(self, name: str) -> None:
        if name in self.defined:
            return
        if name not in self.definitions:
            first_column = next(iter(self.types(name)))
            self.define(name, f"{self.given_rows(name, first_column, 'VALUES (NULL)')} LIMIT 0")
            return
        for row in self.lake.sql(f"SELECT source FROM sys.lineage WHERE view = '{name}'"):
            self.define_with_upstream(row["source"])
        checks = [check for _, check, action in self.constraints(name) if action == "DROP"]
        self.define(name, f"SELECT * FROM ({self.query(name)}) WHERE {' AND '.join(checks) or 'true'}")

    def query(self, name: str) -> str:
        query = re.split(r"(?m)^AS\s", self.definitions[name], maxsplit=1)[1].rstrip(";\n")
        return LAKEHOUSE.sub("", query).replace("current_date()", f"DATE '{self.time[:10]}'") + "\n"

    def constraints(self, name: str) -> list[tuple[str, str, str]]:
        return CONSTRAINT.findall(self.definitions[name])

    def expectation(self, name: str, listed: str, rest: str) -> Iterator[tuple[str, list[list[Any]]]]:
        verb, *words = rest.split()
        if verb == "EMPTY":
            yield f"SELECT * FROM {name}", []
        elif verb == "VALUES":
            texts = ", ".join(f"string({column})" for column in (listed.split(", ") if listed else self.types(name)))
            rows = self.lake.sql(f"SELECT {texts} FROM ({self.given_rows(name, listed, rest)})")
            yield f"SELECT {texts} FROM {name}", [list(row.values()) for row in rows]
        else:
            wanted = "DROP" if verb == "DROPS" else words[0]
            checks = " AND ".join(check for label, check, action in self.constraints(name) if wanted in (label, action))
            measure, answer = ("count(*)", int(words[0])) if verb == "DROPS" else ("count(*) > 0", True)
            yield f"SELECT {measure} FROM ({self.query(name)}) WHERE ({checks}) IS NOT TRUE", [[answer]]
