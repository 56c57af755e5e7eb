"""TPC-H's 22 queries as views, refreshed after recent changes and after scattered ones, beside their own rebuild."""

from tests.bench.changes import APPEND, CORRECTIONS, FOLLOW_EVERY_CHANGE, SCATTERED, Workload
from tests.bench.incremental_report import print_views
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.refreshes import INCREMENTAL, REFRESH, refresh_in_turn
from tests.bench.report import print_target
from tests.bench.tpch_data import ALL_TABLES
from tests.bench.tpch_queries import as_view, queries

MIN_INCREMENTAL = 20
# Three of the queries read none of the tables that the pipeline's changes touch.
SUPPLY_CHANGE = "UPDATE partsupp SET ps_supplycost = ps_supplycost + 1, ps_availqty = 1 WHERE ps_partkey % 100 = 3"


def run(scale: float, rounds: int) -> None:
    workload = Workload.whole(scale, schema="dbo")
    changes = workload.changes()
    stages = {"Append and recent corrections": changes[APPEND] + changes[CORRECTIONS], SCATTERED: changes[SCATTERED]}
    commands = [["sql", f"{FOLLOW_EVERY_CHANGE}; {statement}"] for statement in (f"{REFRESH} FULL", REFRESH)]
    print(f"\nTPC-H as views at scale {scale:g}, with mlv.refreshPolicy = incremental; every view verified")
    with scratch_folder() as scratch:
        lake = Lake(scratch / "mlv")
        build_views(lake, workload)
        for name, statements in stages.items():
            lake.sql(*statements, SUPPLY_CHANGE)
            full, refresh = refresh_in_turn(lake, rounds, *commands)
            lake.sql(FOLLOW_EVERY_CHANGE, f"{REFRESH} VERIFY")
            print_views(f"{name}: {refresh.seconds:.2f} s, and {full.seconds:.2f} s in full", refresh, full)
            count = refresh.count(INCREMENTAL)
            print_target(f"at least {MIN_INCREMENTAL} views are incremental ({count} are)", count >= MIN_INCREMENTAL)


def build_views(lake: Lake, workload: Workload) -> None:
    workload.load_into(lake, ALL_TABLES)
    views = [f"CREATE MATERIALIZED LAKE VIEW q{at:02} AS {as_view(query)}" for at, query in enumerate(queries(), 1)]
    lake.sql(FOLLOW_EVERY_CHANGE, *views)
