"""Files of made-up orders, of a wanted size in each format."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from tests.bench.locations import cached_folder, scratch_folder

FORMATS = ("csv", "json", "parquet")
SAMPLE_ROWS, ROWS_IN_A_SMALL_FILE = 20_000, 20
# Each column's type in DuckDB, and its value in row `n`.
COLUMNS = {
    "id": ("BIGINT", "n"),
    "customer": ("INT", "hash(n, 1) % 1000000"),
    "amount": ("DECIMAL(9,2)", "hash(n, 2) % 10000000 / 100"),
    "is_paid": ("BOOLEAN", "hash(n, 3) % 5 > 0"),
    "due": ("DATE", "DATE '2024-01-01' + (hash(n, 4) % 1000)::INT"),
    "placed": ("TIMESTAMP", "TIMESTAMP '2024-01-01' + to_seconds(n * 3)"),
    "status": ("STRING", "['open', 'packed', 'shipped', 'returned'][1 + (hash(n, 5) % 4)::INT]"),
    "token": ("STRING", "md5(n::STRING)"),
    "note": (
        "STRING",
        "concat('Parcel ', hash(n, 6), if(hash(n, 7) % 10 = 0, ', leave at door ', ' for gate '), n % 97)",
    ),
}
CREATE_TABLE = "CREATE TABLE t ({})".format(
    ", ".join(f"{name} {type_.replace('TIMESTAMP', 'TIMESTAMP_NTZ')}" for name, (type_, _) in COLUMNS.items())
)


@dataclass(frozen=True)
class Files:
    folder: Path
    file_format: str
    rows: int

    @property
    def paths(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.paths)

    def copy_into(self, source: Path | str) -> str:
        options = " FORMAT_OPTIONS ('header' = 'true')" if self.file_format == "csv" else ""
        return f"COPY INTO t FROM '{source}' FILEFORMAT = {self.file_format}{options}"

    def duckdb_query(self, source: Path | str) -> str:
        """DuckDB is told the types, as mlv is by its table."""
        types = ", ".join(f"'{name}': '{type_}'" for name, (type_, _) in COLUMNS.items())
        options = {"csv": f", header = true, columns = {{{types}}}", "json": f", columns = {{{types}}}", "parquet": ""}
        return f"SELECT * FROM read_{self.file_format}('{source}'{options[self.file_format]})"


def orders(rows: int) -> str:
    cells = ", ".join(f"({value})::{type_} AS {name}" for name, (type_, value) in COLUMNS.items())
    return f"SELECT {cells} FROM range({rows}) r(n)"


def write(rows: int, file: Path) -> Path:
    with duckdb.connect() as connection:
        connection.execute(f"COPY ({orders(rows)}) TO '{file}'")
    return file


def one_file(file_format: str, size: int) -> Files:
    name = f"orders.{file_format}"
    with scratch_folder() as scratch:
        rows = size * SAMPLE_ROWS // write(SAMPLE_ROWS, scratch / name).stat().st_size
    folder = cached_folder(f"loads/{file_format}-{rows}", lambda folder: write(rows, folder / name))
    return Files(folder, file_format, rows)


def small_files(count: int) -> Files:
    def fill(folder: Path) -> None:
        whole = write(count * ROWS_IN_A_SMALL_FILE, folder / "whole.csv")
        header, *lines = whole.read_bytes().splitlines(keepends=True)
        whole.unlink()
        for number in range(count):
            own = lines[number * ROWS_IN_A_SMALL_FILE : (number + 1) * ROWS_IN_A_SMALL_FILE]
            (folder / f"{number:05}.csv").write_bytes(b"".join([header, *own]))

    return Files(cached_folder(f"loads/small-{count}", fill), "csv", count * ROWS_IN_A_SMALL_FILE)
