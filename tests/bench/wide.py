"""Each kind of statement through the command line, on awkward tables of two sizes, to find what outgrows its work."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tests.bench import clicks
from tests.bench.equality import DifferentRowsError
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import metered
from tests.bench.report import print_table, print_target, ratio
from tests.bench.timing import timed_rounds

GROWTH, MAX_GROWTH = 10, 15
# Below this scale the sizes shrink, for a quick trial.
FULL_SCALE = 0.5
CLICKS = 50_000
VIEW = "CREATE MATERIALIZED LAKE VIEW"

Steps = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Table:
    """Its columns are `id`, `k` and `amount`, and then `columns`."""

    rows: int
    columns: str
    keys: int = 100
    clause: str = ""


@dataclass(frozen=True)
class Shape:
    title: str
    size: int
    table: Callable[[int], Table]


def many_columns(count: int) -> Table:
    kinds = ("id + {0}", "string(id % {0})", "id / {0}", "date_add(DATE '2026-01-01', int(id % {0}))")
    return Table(1000, ", ".join(f"{kinds[at % len(kinds)].format(at + 1)} AS c{at}" for at in range(count)))


STRINGS = "md5(string(id)) AS code, repeat(sha1(string(id)), int(id % 12)) AS body, concat('Größe ', id % 50) AS label"
NESTED = (
    "named_struct('n', id, 'place', named_struct('city', string(id % 90), 'height', id / 7)) AS person, "
    "array(named_struct('sku', id % 9, 'tags', array('a', string(id))), NULL) AS items, "
    "map('x', id, 'y', id % 3) AS counts"
)
SHAPES = (
    Shape("A wide table of {:,} columns", 100, many_columns),
    Shape("A table of strings with {:,} rows", 20_000, lambda rows: Table(rows, STRINGS)),
    Shape("A nested table with {:,} rows", 20_000, lambda rows: Table(rows, NESTED)),
    Shape("A table of {:,} partitions", 100, lambda keys: Table(keys * 20, "'x' AS text", keys, "PARTITIONED BY (k)")),
)


def run(scale: float) -> None:
    share, too_steep = min(scale / FULL_SCALE, 1), []
    for shape in SHAPES:
        size = max(round(shape.size * share), 2)
        tables = (shape.table(size), shape.table(size * GROWTH))
        too_steep += compare(shape.title.format(size), [statements(table) for table in tables], require_restored)
    rows = max(round(CLICKS * share), 1000)
    sizes = [clicks.steps(rows), clicks.steps(rows * GROWTH)]
    too_steep += compare(f"The click pipeline with {rows:,} rows", sizes, clicks.require_right_rows)
    print_target("\n  ".join([f"nothing takes over {MAX_GROWTH}x at {GROWTH}x the size", *too_steep]), not too_steep)


def statements(table: Table) -> Steps:
    """mlv's arguments for each step. They run in this order, on one lake."""

    def rows(first: int, end: int) -> str:
        return f"SELECT id, int(id % {table.keys}) AS k, id * 3 AS amount, {table.columns} FROM range({first}, {end})"

    count, tenth = table.rows, table.rows // 10
    texts = {
        "CREATE TABLE AS": f"CREATE TABLE t {table.clause} TBLPROPERTIES (delta.enableChangeDataFeed = true) "
        f"AS {rows(0, count)}",
        "SELECT count": "SELECT count(*) FROM t",
        "SELECT one row": "SELECT * FROM t WHERE id = 7",
        "SELECT top": "SELECT * FROM t ORDER BY amount DESC LIMIT 5",
        "SELECT of a join": "SELECT a.k, sum(b.amount) FROM t a JOIN t b USING (id) GROUP BY a.k",
        "EXPLAIN": "EXPLAIN SELECT * FROM t WHERE k = 1",
        "CREATE VIEW": "CREATE VIEW plain AS SELECT * FROM t WHERE amount >= 0",
        "CREATE lake view": f"{VIEW} v (CONSTRAINT c CHECK (id % 50 > 0) ON MISMATCH DROP) {table.clause} "
        "AS SELECT * FROM plain",
        "CREATE grouped view": f"{VIEW} totals AS SELECT k, count(*) AS n, sum(amount) AS total FROM v GROUP BY k",
        "REFRESH, no change": "REFRESH MATERIALIZED LAKE VIEWS",
        "INSERT": f"INSERT INTO t {rows(count, count + tenth)}",
        "REFRESH after it": "REFRESH MATERIALIZED LAKE VIEWS",
        "UPDATE": "UPDATE t SET amount = amount + 1 WHERE id % 7 = 0",
        "DELETE": "DELETE FROM t WHERE id % 11 = 0",
        "MERGE": f"MERGE INTO t USING ({rows(count, count + 2 * tenth)}) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        "EXPLAIN REFRESH": "EXPLAIN REFRESH MATERIALIZED LAKE VIEWS",
        "REFRESH, incremental": "SET mlv.refreshPolicy = incremental; REFRESH MATERIALIZED LAKE VIEWS",
        "REFRESH VERIFY": "REFRESH MATERIALIZED LAKE VIEWS VERIFY",
        "REFRESH FULL": "REFRESH MATERIALIZED LAKE VIEWS FULL",
        "VALIDATE": "VALIDATE MATERIALIZED LAKE VIEW v",
        "dropped_rows": "SELECT count(*) FROM dropped_rows('v')",
        "table_changes": "SELECT _change_type, count(*) FROM table_changes('t', 1) GROUP BY 1",
        "table_diff": "SELECT count(*) FROM table_diff('t', 0)",
        "Time travel": "SELECT sum(amount) FROM t VERSION AS OF 0",
        "DESCRIBE, SHOW": "DESCRIBE EXTENDED t; DESCRIBE HISTORY t; DESCRIBE DETAIL t; SHOW CREATE TABLE t",
        "sys tables": "SELECT * FROM sys.table_health; SELECT * FROM sys.lineage; SELECT * FROM sys.view_runs",
        "LAND JSON": "LAND JSON IN 'Files/landed' AS SELECT * FROM t",
        "COPY INTO": f"CREATE TABLE loaded {table.clause} AS SELECT * FROM t LIMIT 0; "
        "COPY INTO loaded FROM 'Files/landed/' FILEFORMAT = JSON",
        "INSERT OVERWRITE": "INSERT OVERWRITE loaded SELECT * FROM t",
        "ALTER TABLE": "ALTER TABLE loaded ADD COLUMNS (note STRING); "
        "ALTER TABLE loaded ADD CONSTRAINT c CHECK (id >= 0)",
        "TRUNCATE": "TRUNCATE TABLE loaded",
        "DROP TABLE": "DROP TABLE loaded",
        "OPTIMIZE": "OPTIMIZE t",
        "ZORDER": "OPTIMIZE t ZORDER BY (id, amount)",
        "RESTORE": "RESTORE TABLE t TO VERSION AS OF 0",
        "VACUUM": "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS",
    }
    commands = {"mlv lineage": ["lineage"], "mlv publish": ["publish", "published"]}
    return {name: ["sql", text] for name, text in texts.items()} | commands


def require_restored(lake: Lake) -> None:
    """After all that, deltalake finds the first rows. VERIFY has checked the views."""
    table = lake.delta_table("t")
    found = sorted(table.to_pyarrow_table(columns=["id", "amount"]).to_pylist(), key=lambda row: row["id"])
    [first] = (commit for commit in table.history() if commit["version"] == 0)
    if found != [{"id": at, "amount": at * 3} for at in range(int(first["operationMetrics"]["numOutputRows"]))]:
        raise DifferentRowsError("the restored table does not have its first rows")


def time_steps(steps: Steps, check: Callable[[Lake], None]) -> dict[str, float]:
    with scratch_folder() as scratch:
        lake = Lake(scratch / "lake")
        seconds = {name: metered(lake.command(*arguments), scratch)[0].seconds for name, arguments in steps.items()}
        check(lake)
    return seconds


def compare(title: str, sizes: Sequence[Steps], check: Callable[[Lake], None]) -> list[str]:
    """Prints the steps' times at both sizes, and gives those that grow too fast."""
    rounds = [[time_steps(steps, check) for steps in sizes] for _ in range(timed_rounds(usually=1))]
    rows, too_steep = [], []
    for name in sizes[0]:
        small, large = (statistics.median(times[name] for times in size) for size in zip(*rounds, strict=True))
        rows.append([name, f"{small * 1000:.0f}", f"{large * 1000:.0f}", ratio(large, small)])
        if large > MAX_GROWTH * small:
            too_steep.append(f"{title}: {name}, {ratio(large, small)}")
    print_table(
        f"{title}, and {GROWTH} times as many; whole processes, the median of {len(rounds)} with no warm-up",
        ["Statement", "ms", f"ms at {GROWTH}x", "Growth"],
        rows,
    )
    return too_steep
