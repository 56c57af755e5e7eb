"""A simulated month of the sample shop in the playground. This judges the run; simulation.mjs carries it out."""

import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from tests.bench.lake import MlvError
from tests.bench.locations import SITE, require_built, scratch_folder
from tests.bench.report import print_table, print_target, ratio
from tests.bench.timing import timed_rounds

HOURLY_RUNS = 720
MAX_SECONDS = 30
MAX_DAY_RATIO = 2


def simulate() -> dict[str, Any]:
    with scratch_folder() as scratch:
        readings = json.loads(subprocess.check_output(["node", Path(__file__).with_name("simulation.mjs"), scratch]))
    if readings["completed"] != HOURLY_RUNS:
        raise MlvError(f"{readings['completed']} hourly runs completed, and not {HOURLY_RUNS}")
    return dict(readings)


def run() -> None:
    require_built(SITE / "index.html")
    rounds = sorted((simulate() for _ in range(timed_rounds(usually=1))), key=lambda readings: readings["seconds"])
    readings = rounds[len(rounds) // 2]
    seconds, days = readings["seconds"], readings["daySeconds"]
    first_day, last_day = days[0], days[-1]
    print_table(
        f'"+30 days" in Chromium, the median of {len(rounds)}, with the lake in IndexedDB on disk; '
        f"{HOURLY_RUNS} hourly runs completed",
        ["Seconds", "Longest stall ms", "First day s", "Median day s", "Last day s", "Last / first"],
        [
            [
                f"{seconds:.1f}",
                f"{readings['longestStallMs']:.0f}",
                f"{first_day:.2f}",
                f"{statistics.median(days):.2f}",
                f"{last_day:.2f}",
                ratio(last_day, first_day),
            ]
        ],
    )
    print("A stall is a time for which the page's main thread ran no timer. The first day includes warming up.")
    print_target(f"30 days in under {MAX_SECONDS} s", seconds < MAX_SECONDS)
    print_target(f"the last day within {MAX_DAY_RATIO}x of the first", last_day <= MAX_DAY_RATIO * first_day)
