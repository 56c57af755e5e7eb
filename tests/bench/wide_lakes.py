"""Lakes that are large in their number of views or commits, and not in rows."""

from tests.bench.wide_work import REQUESTS, VIEW, Steps, Work, require_rows

LAYERS = 10


def many_views(count: int) -> Work:
    """Each view joins two in the layer before its own."""
    width = max(count // LAYERS, 1)

    def source(at: int, stride: int) -> str:
        return "seed" if at < width else f"v{(at // width - 1) * width + at * stride % width}"

    def view(at: int) -> str:
        return f"{VIEW} v{at} AS SELECT a.n FROM {source(at, 1)} a JOIN {source(at, 7)} b USING (n)"

    last = f"v{count - 1}"
    steps: Steps = {
        "CREATE TABLE AS": "CREATE TABLE seed AS SELECT 1 AS n",
        "CREATE every view": ";\n".join(map(view, range(count))),
        "SELECT": f"SELECT * FROM {last}",
        "REFRESH, no change": "REFRESH MATERIALIZED LAKE VIEWS",
        "INSERT": "INSERT INTO seed VALUES (2)",
        "EXPLAIN REFRESH": "EXPLAIN REFRESH MATERIALIZED LAKE VIEWS",
        "REFRESH after it": "REFRESH MATERIALIZED LAKE VIEWS",
        "REFRESH one": f"REFRESH MATERIALIZED LAKE VIEW {last} FULL",
        "SHOW": "SHOW MATERIALIZED LAKE VIEWS",
        "sys tables": "SELECT * FROM sys.table_health; SELECT * FROM sys.lineage; SELECT * FROM sys.view_runs",
        "EXPLAIN DROP": "EXPLAIN DROP TABLE seed",
        "RENAME": "CREATE TABLE spare (n INT); ALTER TABLE spare RENAME TO unused",
        "DROP TABLE": "DROP TABLE unused",
        **REQUESTS,
    }
    return Work(steps, lambda lake: require_rows(lake, last, ["n"], [(1,), (2,)]))


def many_commits(count: int) -> Work:
    """Each adds a file of one row."""
    steps: Steps = {
        "CREATE": "CREATE TABLE t (id BIGINT) TBLPROPERTIES (delta.enableChangeDataFeed = true); "
        f"{VIEW} v AS SELECT id FROM t WHERE id % 2 = 0",
        "INSERT every row": f"BEGIN FOR r AS SELECT id FROM range({count}) DO INSERT INTO t VALUES (r.id); "
        "END FOR; END",
        "SELECT": "SELECT sum(id) FROM t",
        "INSERT": f"INSERT INTO t VALUES ({count})",
        "DELETE": "DELETE FROM t WHERE id = 0",
        "REFRESH, incremental": "SET mlv.refreshPolicy = incremental; REFRESH MATERIALIZED LAKE VIEWS",
        "DESCRIBE HISTORY": "DESCRIBE HISTORY t",
        "table_changes": "SELECT count(*) FROM table_changes('t', 1)",
        "table_diff": "SELECT count(*) FROM table_diff('t', 1)",
        "Time travel": f"SELECT sum(id) FROM t VERSION AS OF {count // 2}",
        **REQUESTS,
        "OPTIMIZE": "OPTIMIZE t",
        "REFRESH, no change": "REFRESH MATERIALIZED LAKE VIEWS",
        "VACUUM": "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS",
        "RENAME": "ALTER TABLE t RENAME TO renamed",
        "DROP TABLE": "DROP TABLE renamed",
    }
    return Work(steps, lambda lake: require_rows(lake, "v", ["id"], [(at,) for at in range(2, count + 1, 2)]))
