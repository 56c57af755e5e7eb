"""TPC-H's 22 queries, read from an installed package."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.bench.locations import cached_folder

REQUIREMENTS = Path(__file__).with_name("requirements-tpch.txt")
PRINT_QUERIES = """
import glob, json, duckdb
duckdb.load_extension(glob.glob("duckdb_extension_tpch/extensions/*/tpch.duckdb_extension")[0])
print(json.dumps([text for (text,) in duckdb.sql("SELECT query FROM tpch_queries() ORDER BY query_nr").fetchall()]))
"""


def queries() -> list[str]:
    def install(folder: Path) -> None:
        options = ["--quiet", "--disable-pip-version-check", f"--target={folder}", f"--requirement={REQUIREMENTS}"]
        subprocess.run([sys.executable, "-m", "pip", "install", *options], check=True)

    packages = cached_folder(f"tpch/queries-{hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()[:12]}", install)
    # Python looks in the working folder first, so the older DuckDB there hides the environment's.
    printed = subprocess.check_output([sys.executable, "-c", PRINT_QUERIES], cwd=packages)
    return [text.strip().removesuffix(";") for text in json.loads(printed)]


def as_view(query: str) -> str:
    """With no ORDER BY or LIMIT, and with a name for the one column that lacks one."""
    unordered = re.sub(r"ORDER BY\s+[\w\s,]+$", "", query)
    return re.sub(r"sum\(l_quantity\)(?=\s+FROM\s+customer)", r"\g<0> AS quantity", unordered)
