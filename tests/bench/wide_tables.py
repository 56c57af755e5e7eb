"""Each kind of statement, on tables of awkward shapes."""

from dataclasses import dataclass

from tests.bench.lake import Lake
from tests.bench.wide_work import REQUESTS, VIEW, Steps, Work, require_rows


@dataclass(frozen=True)
class Table:
    """Its columns are `id`, `k` and `amount`, and then `columns`."""

    rows: int
    columns: str
    keys: int = 100
    clause: str = ""


STRINGS = "md5(string(id)) AS code, repeat(sha1(string(id)), int(id % 12)) AS body, concat('Größe ', id % 50) AS label"
NESTED = (
    "named_struct('n', id, 'place', named_struct('city', string(id % 90), 'height', id / 7)) AS person, "
    "array(named_struct('sku', id % 9, 'tags', array('a', string(id))), NULL) AS items, "
    "map('x', id, 'y', id % 3) AS counts"
)


def many_columns(count: int) -> Work:
    kinds = ("id + {0}", "string(id % {0})", "id / {0}", "date_add(DATE '2026-01-01', int(id % {0}))")
    return work_on(Table(1000, ", ".join(f"{kinds[at % len(kinds)].format(at + 1)} AS c{at}" for at in range(count))))


def strings(rows: int) -> Work:
    return work_on(Table(rows, STRINGS))


def nested(rows: int) -> Work:
    return work_on(Table(rows, NESTED))


def partitions(count: int) -> Work:
    return work_on(Table(count * 20, "'x' AS text", count, "PARTITIONED BY (k)"))


def work_on(table: Table) -> Work:
    def check(lake: Lake) -> None:
        """The table is as it was restored, and the view as it was after the MERGE."""
        require_rows(lake, "t", ["id", "amount"], [(at, at * 3) for at in range(table.rows)])
        changed = [(at, at * 3 + (at % 7 == 0)) for at in range(table.rows) if at % 11]
        merged = [(at, at * 3) for at in range(table.rows, table.rows + 2 * (table.rows // 10))]
        require_rows(lake, "v", ["id", "amount"], [row for row in changed + merged if row[0] % 50])

    return Work(statements(table), check)


def statements(table: Table) -> Steps:
    def rows(first: int, end: int) -> str:
        return f"SELECT id, int(id % {table.keys}) AS k, id * 3 AS amount, {table.columns} FROM range({first}, {end})"

    count, tenth = table.rows, table.rows // 10
    return {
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
        **REQUESTS,
    }
