"""TPC-H's tables as they change: the first 99% of the orders are loaded, and then the changes come in turn."""

from collections.abc import Iterable
from dataclasses import dataclass

import duckdb
from duckdb import DuckDBPyConnection

from tests.bench import pipeline
from tests.bench.lake import Lake
from tests.bench.tpch_data import table_file

NOTHING, APPEND, CORRECTIONS, SCATTERED = "Nothing", "Append", "Recent corrections", "Scattered"
ORDER_KEYS = {"orders": "o_orderkey", "lineitem": "l_orderkey"}
FOLLOW_EVERY_CHANGE = "SET mlv.refreshPolicy = incremental"


@dataclass(frozen=True)
class Workload:
    scale: float
    # Later orders never arrive. There are about as many line items as this.
    last_order: int
    schema: str = "bronze"

    @classmethod
    def whole(cls, scale: float, schema: str = "bronze") -> "Workload":
        with duckdb.connect() as connection:
            [(last_order,)] = connection.read_parquet(str(table_file("orders", scale))).max("o_orderkey").fetchall()
        return cls(scale, last_order, schema)

    @property
    def last_loaded(self) -> int:
        return self.last_order * 99 // 100

    def load(self, tables: Iterable[str]) -> list[str]:
        """Each table's Parquet file must be in Files/`table`/."""
        statements = [f"CREATE SCHEMA IF NOT EXISTS {self.schema}"]
        for table in tables:
            where = f" WHERE {ORDER_KEYS[table]} <= {self.last_loaded}" if table in ORDER_KEYS else ""
            statements.append(f"CREATE TABLE {self.schema}.{table} AS SELECT * FROM parquet.`Files/{table}/`{where}")
        return statements

    def changes(self) -> dict[str, list[str]]:
        append = [
            f"INSERT INTO {self.schema}.{table} SELECT * FROM parquet.`Files/{table}/` "
            f"WHERE {key} > {self.last_loaded} AND {key} <= {self.last_order}"
            for table, key in ORDER_KEYS.items()
        ]
        return {NOTHING: [], APPEND: append, **self.edits()}

    def edits(self) -> dict[str, list[str]]:
        """The changes that follow the append. DuckDB can run these too."""
        schema, loaded = self.schema, self.last_loaded
        return {
            CORRECTIONS: [
                f"UPDATE {schema}.lineitem SET l_discount = 0 WHERE l_orderkey > {loaded} AND l_orderkey % 10 = 1",
                f"DELETE FROM {schema}.orders WHERE o_orderkey > {loaded} AND o_orderkey % 50 = 2",
                f"DELETE FROM {schema}.lineitem WHERE l_orderkey > {loaded} AND l_orderkey % 50 = 2",
            ],
            SCATTERED: [
                f"UPDATE {schema}.customer SET c_mktsegment = 'OTHER' WHERE c_custkey % 1000 = 7",
                f"DELETE FROM {schema}.lineitem WHERE l_partkey % 1000 = 3",
            ],
        }

    def load_into(self, lake: Lake, tables: Iterable[str]) -> None:
        for table in tables:
            lake.put_file(table, table_file(table, self.scale))
        lake.sql(*self.load(tables))

    def build_pipeline(self, lake: Lake, *settings: str) -> None:
        self.load_into(lake, pipeline.SOURCES)
        lake.run("sql", "--", ";\n".join([*settings, pipeline.SCRIPT.read_text(encoding="utf-8")]))

    def answer_in_duckdb(self, connection: DuckDBPyConnection, last_change: str = SCATTERED) -> None:
        """Makes each view a table as it should be after that change, from the generator's own files."""
        connection.execute(";".join(pipeline.CREATE_SCHEMAS))
        last_order = self.last_loaded if last_change == NOTHING else self.last_order
        for table in pipeline.SOURCES:
            where = f"{ORDER_KEYS[table]} <= {last_order}" if table in ORDER_KEYS else "true"
            connection.read_parquet(str(table_file(table, self.scale))).filter(where).create(f"bronze.{table}")
        names = list(self.changes())
        for name in names[: names.index(last_change) + 1]:
            for statement in self.edits().get(name, []):
                connection.execute(statement)
        for view in pipeline.views():
            connection.execute(f"CREATE TABLE {view.name} AS {view.query}")
