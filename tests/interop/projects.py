"""A folder of definitions beside a lake, and the forms that notebooks take."""

import json
from collections.abc import Mapping
from pathlib import Path

from tests.bench.lake import Lake, last_rows

VIEW = "CREATE MATERIALIZED LAKE VIEW"
FEED = "TBLPROPERTIES (delta.enableChangeDataFeed = true)"
STARS = "*" * 20


class Project:
    def __init__(self, lake: Lake, files: Mapping[str, str]):
        self.lake, self.root = lake, lake.root.parent / "project"
        self.write(files)

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())

    def attempt(self, command: str, *options: str, output: str = "json"):
        return self.lake.attempt(command, str(self.root), *options, output=output)

    def run(self, command: str, *options: str, output: str = "json") -> str:
        return self.lake.run(command, str(self.root), *options, output=output)

    def findings(self, severity: str | None = None) -> list[dict]:
        found = json.loads(self.attempt("check").stdout)["findings"]
        return [finding for finding in found if severity in (None, finding["severity"])]

    def marks(self, severity: str = "error") -> list[tuple[str, str, str]]:
        """Each finding's class and file, and the rest of the line from the place that it names."""
        marks = []
        for finding in self.findings(severity):
            file, place = Path(finding["file"]), finding["location"]
            line = file.read_text(encoding="utf-8-sig").split("\n")[place["line"] - 1]
            name = str(file.relative_to(self.root))
            marks.append((finding["class"].split(".")[0], name, line[place["column"] - 1 :]))
        return marks

    def plan(self, *options: str) -> dict[str, dict]:
        """Applies the files, and gives each name's row of the plan."""
        return {row["name"]: row for row in last_rows(self.run("apply", *options))}

    def apply(self, *options: str) -> dict[str, str]:
        return {name: row["change"] for name, row in self.plan(*options).items()}


def values(lake: Lake, query: str) -> list[tuple]:
    return [tuple(row.values()) for row in lake.sql(query)]


def lake_views(lake: Lake) -> list[str]:
    return [row["view"] for row in lake.sql("SELECT view FROM sys.views ORDER BY view")]


def git_notebook(*cells: str | tuple[str, dict], prefix: str = "#", lakehouse: str = "") -> str:
    """A `notebook-content` file. A cell is its text, or that and its metadata."""

    def metadata(value: dict) -> str:
        lines = "".join(f"{prefix} META {line}\n" for line in json.dumps(value, indent=2).split("\n"))
        return f"\n{prefix} METADATA {STARS}\n\n{lines}"

    own = {"dependencies": {"lakehouse": {"default_lakehouse_name": lakehouse}}}
    text = f"{prefix} Fabric notebook source\n{metadata(own)}"
    text += f"\n{prefix} MARKDOWN {STARS}\n\n{prefix} {VIEW} in_prose AS SELECT 1\n"
    for cell in cells:
        code, settings = (cell, None) if isinstance(cell, str) else cell
        if code.startswith("%%"):
            code = "\n".join(f"{prefix} MAGIC {line}".rstrip() for line in code.split("\n"))
        text += f"\n{prefix} CELL {STARS}\n\n{code}\n" + (metadata(settings) if settings else "")
    return text


def ipynb(*cells: str | tuple[str, dict], in_lines: bool = True) -> str:
    def code_cell(cell):
        code, metadata = (cell, {}) if isinstance(cell, str) else cell
        source = code.splitlines(keepends=True) if in_lines else code
        return {"cell_type": "code", "metadata": metadata, "outputs": [], "source": source}

    prose = {"cell_type": "markdown", "metadata": {}, "source": f"{VIEW} in_prose AS SELECT 1"}
    return json.dumps({"cells": [prose, *map(code_cell, cells)], "metadata": {}, "nbformat": 4}, indent=1)
