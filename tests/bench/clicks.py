"""A second pipeline, over a web site's invented clicks. The engine is not tuned to it.

It leans on what the medallion lacks: chained windows, regular expressions, a range join, an anti join and a rollup.
Every view's query is valid in both Spark SQL and DuckDB.
"""

import duckdb

from tests.bench.equality import require_same_digest
from tests.bench.lake import Lake
from tests.bench.pipeline import define_over_files

SOURCES = ("clicks", "visitors", "campaigns")
VIEWS = {
    "pages": """
        SELECT id, visitor, second, regexp_extract(url, '^/([a-z]+)/', 1) AS section,
               CAST(regexp_extract(url, 'item=([0-9]+)', 1) AS INT) AS item, lower(agent) LIKE '%mobile%' AS is_mobile
        FROM clicks WHERE agent NOT LIKE '%bot%'""",
    "steps": """
        SELECT *, CAST(sum(is_first) OVER (PARTITION BY visitor ORDER BY second, id) AS BIGINT) AS visit
        FROM (SELECT *, CASE WHEN second - lag(second) OVER (PARTITION BY visitor ORDER BY second, id) < 1800
                             THEN 0 ELSE 1 END AS is_first
              FROM pages) marked""",
    "visits": """
        SELECT visitor, visit, min(second) AS began, max(second) - min(second) AS seconds, count(*) AS pages,
               count(DISTINCT section) AS sections, bool_or(section = 'checkout') AS bought
        FROM steps GROUP BY visitor, visit""",
    "attributed": """
        SELECT v.visitor, v.visit, v.bought, c.campaign
        FROM visits v JOIN campaigns c ON v.began >= c.opens AND v.began < c.closes""",
    "window_shoppers": """
        SELECT visitor, country FROM visitors p
        WHERE NOT EXISTS (SELECT 1 FROM visits v WHERE v.visitor = p.visitor AND v.bought)""",
    "reach": """
        SELECT country, section, count(*) AS clicks, count(DISTINCT p.visitor) AS visitors
        FROM pages p JOIN visitors v ON p.visitor = v.visitor GROUP BY ROLLUP (country, section)""",
    "top_items": """
        SELECT * FROM (SELECT section, item, count(*) AS clicks,
                              dense_rank() OVER (PARTITION BY section ORDER BY count(*) DESC) AS place
                       FROM pages GROUP BY section, item) ranked
        WHERE place <= 3""",
    "next_sections": """
        SELECT a.section, b.section AS later_section, count(*) AS pairs
        FROM steps a JOIN steps b ON a.visitor = b.visitor AND a.visit = b.visit AND a.second < b.second
        GROUP BY a.section, b.section""",
}
DEFINITIONS = {name: f"CREATE MATERIALIZED LAKE VIEW {name} AS {query}" for name, query in VIEWS.items()}
CLICKS_OF_A_VISITOR = 20


def clicks(first: int, end: int, rows: int) -> str:
    """A click a second, on a site that has about `rows` in all. Each visitor's come in bursts."""
    visitors = rows // CLICKS_OF_A_VISITOR
    return f"""
        SELECT id, pmod(hash(id DIV 600, id % 100), {visitors}) AS visitor, id AS second,
               concat('/', elt(pmod(hash(id), 20) DIV 6 + 1, 'home', 'search', 'item', 'checkout'), '/?item=',
                      pmod(hash(id, 1), {visitors})) AS url,
               elt(pmod(hash(id, 2), 10) DIV 4 + 1, 'Desktop/1.0', 'Mobile/2.0', 'crawlbot') AS agent
        FROM range({first}, {end})"""


def sources(rows: int) -> str:
    """Visitors and campaigns grow with the clicks."""
    return f"""
        CREATE TABLE clicks AS {clicks(0, rows, rows)};
        CREATE TABLE visitors AS
        SELECT int(id) AS visitor, concat('c', id % 40) AS country FROM range({rows // CLICKS_OF_A_VISITOR});
        CREATE TABLE campaigns AS
        SELECT id AS campaign, id * 200 AS opens, id * 200 + 300 AS closes FROM range({rows // 200})"""


def steps(rows: int) -> dict[str, str]:
    return {
        "Sources": sources(rows),
        **DEFINITIONS,
        "Append 1%": f"INSERT INTO clicks {clicks(rows, rows + rows // 100, rows)}",
        "REFRESH after it": "REFRESH MATERIALIZED LAKE VIEWS",
    }


def require_right_rows(lake: Lake) -> None:
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for name in SOURCES:
            define_over_files(connection, name, lake.delta_table(name).file_uris())
        for name, query in VIEWS.items():
            connection.execute(f"CREATE TABLE {name} AS {query}")
            require_same_digest(connection, lake.delta_table(name), name)
