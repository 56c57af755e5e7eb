"""What the wide benchmark times: steps that any client can send, and a check of the lake that they leave."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tests.bench.equality import DifferentRowsError
from tests.bench.lake import Lake

VIEW = "CREATE MATERIALIZED LAKE VIEW"


@dataclass(frozen=True)
class Request:
    """An engine request that is not SQL, and the arguments with which the command line does the like."""

    message: Mapping[str, object]
    arguments: Sequence[str]


# By name. They run in order on one new lake, each with the default settings.
Steps = Mapping[str, str | Request]


@dataclass(frozen=True)
class Work:
    steps: Steps
    check: Callable[[Lake], None]


# The playground sends the first three after every statement.
REQUESTS = {
    "Catalog": Request({"type": "catalog"}, ["sql", "SHOW TABLES"]),
    "Lineage": Request({"type": "lineage"}, ["lineage"]),
    "Health": Request({"type": "health"}, ["health"]),
    "Runs": Request({"type": "runs", "limit": 20}, ["runs"]),
    "Publish": Request({"type": "export", "published": True}, ["publish", "published"]),
}


def require_rows(lake: Lake, table: str, columns: list[str], expected: Sequence[tuple[int, ...]]) -> None:
    """As deltalake reads them. `expected` is in order."""
    found = lake.delta_table(table).to_pyarrow_table(columns=columns).to_pydict()
    if sorted(zip(*found.values(), strict=True)) != expected:
        raise DifferentRowsError(f"{table} does not have the {len(expected)} rows that the steps should leave")
