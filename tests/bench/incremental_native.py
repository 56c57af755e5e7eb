"""The pipeline on disk: `mlv refresh` after each change, beside a rebuild by DuckDB with deltalake."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from tests.bench import duckdb_peer, pipeline
from tests.bench.changes import FOLLOW_EVERY_CHANGE, NOTHING, Workload
from tests.bench.incremental_report import report
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import run_metered
from tests.bench.native import PEER, require_same_views
from tests.bench.refreshes import FULL, REFRESH, Refresh, refresh_in_turn
from tests.bench.report import print_table, print_target
from tests.bench.timing import WARM_UPS, summary

# Whether a change can be followed does not depend on the scale.
MAX_UNTIMED_SCALE = 0.1


def run(scale: float, rounds: int) -> None:
    workload, changes = Workload.whole(scale), {}
    with scratch_folder() as scratch:
        lake, peer_lake = Lake(scratch / "mlv"), Lake(scratch / "peer")
        workload.build_pipeline(lake)
        for name, statements in workload.changes().items():
            if statements:
                lake.sql(*statements)
            [changes[name]] = refresh_in_turn(lake, rounds, ["refresh"])
        # The changes hardly alter the cost of a rebuild, so it is timed only after the last.
        rebuilds, peer_rebuilds = [], []
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer_process:
            for done in range(WARM_UPS + rounds):
                peer_rebuilds.append(peer_process.submit(duckdb_peer.refresh, lake, peer_lake).result())
                if done == 0:
                    require_same_views(lake, peer_lake)
                rebuilds.append(run_metered(lake, "refresh", "--full"))
                pipeline.require_full_refresh(rebuilds[-1][1])
    title = f"Native refresh at scale {scale:g}, whole process; after the last change the rows equal the peer's"
    report(title, changes, Refresh.median(rebuilds), PEER, summary(peer_rebuilds).seconds)
    report_what_can_be_followed(min(scale, MAX_UNTIMED_SCALE))


def report_what_can_be_followed(scale: float) -> None:
    workload, policies = Workload.whole(scale), {}
    with scratch_folder() as scratch:
        lake = Lake(scratch / "mlv")
        workload.build_pipeline(lake, FOLLOW_EVERY_CHANGE)
        for name, statements in workload.changes().items():
            if name != NOTHING:
                rows = lake.sql(FOLLOW_EVERY_CHANGE, *statements, f"{REFRESH} VERIFY")
                policies[name] = {row["view"]: row["policy"] for row in rows}
    print_table(
        f"With mlv.refreshPolicy = incremental, at scale {scale:g}; every view verified",
        ["View", *policies],
        [[view.name, *(found[view.name] for found in policies.values())] for view in pipeline.views()],
    )
    chosen = {policy for found in policies.values() for policy in found.values()}
    print_target("no view is rebuilt under any change", FULL not in chosen)
