"""The command line. A missed target is printed; only wrong rows or a broken run fail the command."""

import argparse
import os
import platform
import sys

from tests.bench import browser, delta, incremental, loads, maintenance, native, simulation, size
from tests.bench.equality import DifferentRowsError
from tests.bench.lake import MlvError
from tests.bench.timing import TIMED_ROUNDS


def run_functions() -> None:
    # Imported late, so that the other benchmarks need no Spark.
    from tests.bench import functions

    functions.run()


def main() -> None:
    benchmarks = {
        # First, while this process is small: the peer's process starts out with this one's peak memory.
        "native": lambda: native.run(options.scale),
        "browser": lambda: browser.run(options.scale),
        "delta": lambda: delta.run(options.scale),
        "incremental": lambda: incremental.run(options.scale, options.part, options.rounds),
        "loads": lambda: loads.run(options.scale, options.part),
        "maintenance": lambda: maintenance.run(options.scale),
        "simulation": simulation.run,
        "size": size.run,
        "functions": run_functions,
    }
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description="Times mlv beside its peers.")
    parser.add_argument("--scale", type=float, default=0.5, help="TPC-H scale factor (default: %(default)s)")
    parser.add_argument("--only", choices=benchmarks, action="append", help="run just this one; may be repeated")
    parts = sorted({*loads.PARTS, *incremental.PARTS})
    parser.add_argument("--part", choices=parts, help="of loads and incremental, run just this part")
    parser.add_argument("--rounds", type=int, default=TIMED_ROUNDS, help="of incremental, time this many rounds")
    options: argparse.Namespace = parser.parse_args()

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}. Times are medians of {TIMED_ROUNDS} after a warm-up, taken in turn.", flush=True)
    try:
        for name, run in benchmarks.items():
            if not options.only or name in options.only:
                run()
    except (DifferentRowsError, FileNotFoundError, MlvError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
