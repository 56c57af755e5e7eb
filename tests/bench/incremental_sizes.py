"""Whether the default policy ever loses to a full refresh, as the pipeline grows from a hundred rows."""

from tests.bench.changes import NOTHING, Workload
from tests.bench.incremental_report import MAX_RATIO_TO_FULL
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.refreshes import INCREMENTAL, Refresh, refresh_in_turn
from tests.bench.report import print_table, print_target, ratio

SIZES = (100, 1_000, 10_000, 60_000, 120_000, 300_000, 1_200_000)
LINES_AT_SCALE_ONE = 6_000_000
# Below this the generator runs short of suppliers, so the later orders are left out instead.
MIN_SCALE = 0.001


def run(scale: float, rounds: int) -> None:
    sizes = [size for size in SIZES if size <= scale * LINES_AT_SCALE_ONE]
    readings = [(size, *reading) for size in sizes for reading in measure(size, rounds)]
    print_table(
        "The default policy beside a full refresh from the same state, whole process",
        ["Line items", "Change", "Seconds", "FULL seconds", "/ FULL", "Incremental views"],
        [
            [
                f"{size:,}",
                change,
                f"{auto.seconds:.3f}",
                f"{full.seconds:.3f}",
                ratio(auto.seconds, full.seconds),
                str(auto.count(INCREMENTAL)),
            ]
            for size, change, full, auto in readings
        ],
    )
    met = all(auto.seconds <= MAX_RATIO_TO_FULL * full.seconds for _, _, full, auto in readings)
    print_target(f"every size and change within {MAX_RATIO_TO_FULL}x of FULL", met)


def measure(size: int, rounds: int) -> list[tuple[str, Refresh, Refresh]]:
    workload, readings = Workload(max(size / LINES_AT_SCALE_ONE, MIN_SCALE), last_order=size), []
    with scratch_folder() as scratch:
        lake = Lake(scratch / "mlv")
        workload.build_pipeline(lake)
        for change, statements in workload.changes().items():
            if change != NOTHING:
                lake.sql(*statements)
                full, auto = refresh_in_turn(lake, rounds, ["refresh", "--full"], ["refresh"])
                readings.append((change, full, auto))
    return readings
