"""TPC-H tables from tpchgen, and the SQL that loads them into a lake."""

import subprocess
import sysconfig
from pathlib import Path
from typing import Literal

import duckdb
import pyarrow as pa

from tests.bench.locations import cached_folder

ALL_TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
TPCHGEN = Path(sysconfig.get_path("scripts")) / "tpchgen-cli"


def table_file(table: str, scale: float, file_format: Literal["parquet", "csv"] = "parquet") -> Path:
    def generate(folder: Path) -> None:
        options = [f"--scale-factor={scale}", f"--tables={table}", f"--output-dir={folder}", "--quiet"]
        subprocess.run([TPCHGEN, file_format, *options], check=True)

    return cached_folder(f"tpch/{scale:g}/{file_format}/{table}", generate) / f"{table}.{file_format}"


def sorted_rows(table: str, scale: float, column: str) -> pa.Table:
    with duckdb.connect() as connection:
        return connection.read_parquet(str(table_file(table, scale))).order(column).to_arrow_table()


def load_statements(table: str, folder: str) -> list[str]:
    """Makes `table` from the Parquet files in Files/`folder`/."""
    return [
        f"CREATE TABLE {table}",
        f"COPY INTO {table} FROM 'Files/{folder}/' FILEFORMAT = PARQUET COPY_OPTIONS ('mergeSchema' = 'true')",
    ]
