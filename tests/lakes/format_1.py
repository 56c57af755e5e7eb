"""The lakes in format-1/ and their checks. format-1.mjs is its twin for the browser."""

import json
import os
import zipfile
from pathlib import Path

from tests.bench.lake import Lake

FOLDER = Path(__file__).parent / "format-1"
# The lakes remember their source files' times to the millisecond, which neither git nor a zip keeps.
FILE_TIME_MS = 1_772_351_999_123
LAKEHOUSE = "/v1/workspaces/w/lakehouses/l"


def unpack(name, root):
    with zipfile.ZipFile(FOLDER / f"{name}.zip") as archive:
        archive.extractall(root)
    for path in root.rglob("*"):
        os.utime(path, ns=(FILE_TIME_MS * 10**6,) * 2)
    return Lake(root)


def checks(name):
    """Each paragraph's SQL, with the rows or the error's class that its `-->` lines give."""
    for paragraph in (FOLDER / f"{name}.sql").read_text(encoding="utf-8").split("\n\n"):
        sql, *expected = paragraph.split("\n--> ")
        assert expected, f"This expects nothing: {sql}"
        yield sql, [json.loads(line) for line in expected]
