"""Orders in date order, and what a query for one column of one day moves over HTTP."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
from deltalake import DeltaTable, write_deltalake

from tests.bench.equality import DifferentRowsError
from tests.bench.http_host import HttpHost, Traffic
from tests.bench.lake import Lake
from tests.bench.tpch_data import sorted_rows, table_file

MAX_SHARE = 0.05
WRITERS = ("mlv", "deltalake")
QUERY = "SELECT sum(o_totalprice) AS total FROM {} WHERE o_orderdate = DATE '1995-06-15'"


@dataclass(frozen=True)
class Reading:
    traffic: Traffic
    table_bytes: int

    @property
    def share(self) -> float:
        return self.traffic.bytes / self.table_bytes


def measure(host: HttpHost, writer: str, scale: float) -> Reading:
    """Each writer lays the table out by its own defaults."""
    source, lake = table_file("orders", scale), Lake(host.folder / f"dated-by-{writer}")
    folder = lake.table_folder("orders")
    if writer == "mlv":
        lake.sql(f"CREATE TABLE orders AS SELECT * FROM parquet.`{source}` ORDER BY o_orderdate")
    else:
        write_deltalake(folder, sorted_rows("orders", scale, "o_orderdate"))

    host.traffic()
    rows = lake.sql(QUERY.format(f"delta.`{host.url(folder)}`"))
    with duckdb.connect() as connection:
        [(total,)] = connection.execute(QUERY.format(f"'{source}'")).fetchall()
    if rows != [{"total": total}]:
        raise DifferentRowsError(f"over HTTP mlv gives {rows}, where DuckDB gives {total}")
    return Reading(host.traffic(), sum(Path(file).stat().st_size for file in DeltaTable(folder).file_uris()))
