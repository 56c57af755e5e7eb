"""The command line. A missed target is printed; only wrong rows or a broken run fail the command."""

import argparse
import os
import platform
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from tests.bench import (
    browser,
    capacity,
    clicks_refresh,
    delta,
    incremental,
    loads,
    maintenance,
    memory,
    native,
    playground,
    plot,
    project,
    simulation,
    size,
    startup,
    summary,
    tpch,
    wide,
)
from tests.bench.equality import DifferentRowsError
from tests.bench.lake import MlvError
from tests.bench.timing import TIMED_ROUNDS, set_rounds, timed_rounds

# A run at a smaller scale is a trial, whose rows the summary does not keep.
USUAL_SCALE = 0.5


def main() -> None:
    # In the summary's order. Those that import Spark are imported late, so that the others need none.
    benchmarks: dict[str, Callable[[], object]] = {
        # First, while this process is small: the peer's process starts out with this one's peak memory.
        "native": lambda: native.run(options.scale),
        "large": lambda: native.run(10 * options.scale),
        "spark": lambda: import_module("tests.bench.spark").run(options.scale),
        "spark-large": lambda: import_module("tests.bench.spark").run(10 * options.scale),
        "browser": lambda: browser.run(options.scale),
        "size": size.run,
        "playground": playground.run,
        "startup": startup.run,
        "tpch": lambda: tpch.run(options.scale),
        "memory": lambda: memory.run(20 * options.scale, options.memory),
        "capacity": lambda: capacity.run(options.scale),
        "clicks": lambda: clicks_refresh.run(options.scale),
        "project": project.run,
        "wide": lambda: wide.run(options.scale, options.part),
        "delta": lambda: delta.run(options.scale),
        "incremental": lambda: incremental.run(options.scale, options.part, timed_rounds()),
        "loads": lambda: loads.run(options.scale, options.part),
        "maintenance": lambda: maintenance.run(options.scale),
        "simulation": simulation.run,
        "functions": lambda: import_module("tests.bench.functions").run(),
    }
    options: argparse.Namespace = parse_arguments([*benchmarks, "summary"])
    set_rounds(options.rounds)

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}. Times are medians of {timed_rounds()} after a warm-up, taken in turn.", flush=True)
    try:
        for name, run in benchmarks.items():
            if not options.only or name in options.only:
                summary.begin(name, is_kept=options.scale >= USUAL_SCALE)
                run()
    except (DifferentRowsError, FileNotFoundError, MlvError) as error:
        sys.exit(f"error: {error}")
    rows = summary.rows_of(list(benchmarks))
    if rows:
        summary.report(rows)
    if options.plot:
        options.plot.write_text(plot.svg(rows), encoding="utf-8")


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tests.bench",
        description="Times mlv beside its peers.",
        epilog=f"The summary adds this run's rows to the earlier ones in {summary.STORE}, unless the scale is under "
        f"{USUAL_SCALE}. `--only summary` measures nothing.",
    )
    parser.add_argument("--scale", type=float, default=USUAL_SCALE, help="TPC-H scale factor (default: %(default)s)")
    parser.add_argument("--only", choices=names, action="append", help="run just this one; may be repeated")
    parts = sorted({*loads.PARTS, *incremental.PARTS, *wide.PARTS})
    parser.add_argument("--part", choices=parts, help="of loads, incremental and wide, run just this part")
    rounds_help = f"time this many rounds (default: {TIMED_ROUNDS}, or fewer where a table says so)"
    parser.add_argument("--rounds", type=int, help=rounds_help)
    memory_help = "of memory, the limit that mlv is given (default: %(default)s)"
    parser.add_argument("--memory", type=int, default=memory.DEFAULT_MIB, metavar="MIB", help=memory_help)
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also draw the summary")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


if __name__ == "__main__":
    main()
