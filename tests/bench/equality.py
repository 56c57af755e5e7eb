"""Whether two engines made the same rows. Cells are compared as text, so no cast can hide a lost digit."""

from collections.abc import Sequence

from deltalake import DeltaTable
from duckdb import DuckDBPyConnection

HASH_HEX_DIGITS = 15


class DifferentRowsError(Exception):
    pass


def require_same_rows(connection: DuckDBPyConnection, table: DeltaTable, expected: str) -> None:
    """Compares `table`, as deltalake reads it, with the DuckDB relation named `expected`, as multisets."""
    connection.register("found", table.to_pyarrow_dataset())
    found_columns, expected_columns = column_names(connection, "found"), column_names(connection, expected)
    if found_columns != expected_columns:
        raise DifferentRowsError(f"{expected} has the columns {found_columns}, not {expected_columns}")
    for problem, left, right in (("should not have", "found", expected), ("lacks", expected, "found")):
        cells = "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM"
        if samples := connection.sql(f"{cells} {left} EXCEPT ALL {cells} {right} LIMIT 3").fetchall():
            raise DifferentRowsError(f"{expected} {problem} rows such as {samples}")


def require_same_digest(connection: DuckDBPyConnection, table: DeltaTable, expected: str) -> None:
    """By a sum of hashes, since comparing the rows themselves takes minutes at a large scale.

    The table's files must hold its rows as they are: with no partitions, column mapping or deletion vectors.
    """
    connection.read_parquet(table.file_uris(), hive_partitioning=False).create_view("stored")
    digest = "SELECT count(*), sum(hash(cells)) FROM (SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {}) cells"
    found, wanted = (
        (column_names(connection, name), connection.sql(digest.format(name)).fetchall())
        for name in ("stored", expected)
    )
    if found != wanted:
        require_same_rows(connection, table, expected)


def column_names(connection: DuckDBPyConnection, relation: str) -> list[str]:
    return connection.sql(f"SELECT * FROM {relation}").columns


def spark_fingerprint(table: str, columns: Sequence[str]) -> str:
    """A query for one string: the row count and the exact sum of the rows' hashes, which ignores their order."""
    return _fingerprint(table, f"conv({_row_hash(columns)}, 16, 10)")


def duckdb_fingerprint(table: str, columns: Sequence[str]) -> str:
    """`spark_fingerprint`, in DuckDB's dialect."""
    return _fingerprint(table, f"CAST('0x' || {_row_hash(columns)} AS BIGINT)")


def _row_hash(columns: Sequence[str]) -> str:
    cells = ", ".join(f"coalesce(CAST({column} AS STRING), '<null>')" for column in columns)
    return f"substr(md5(concat_ws('|', {cells})), 1, {HASH_HEX_DIGITS})"


def _fingerprint(table: str, number: str) -> str:
    total = f"CAST(sum(CAST({number} AS DECIMAL(28, 0))) AS STRING)"
    return f"SELECT concat(CAST(count(*) AS STRING), ' rows, sum ', {total}) AS fingerprint FROM {table}"
