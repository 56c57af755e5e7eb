"""What a refresh costs after a change."""

from tests.bench import incremental_browser, incremental_native, incremental_sizes, incremental_tpch

PARTS = {
    "native": incremental_native.run,
    "browser": incremental_browser.run,
    "tpch": incremental_tpch.run,
    "sizes": incremental_sizes.run,
}


def run(scale: float, part: str | None, rounds: int) -> None:
    print(f"\nFor incremental refresh, the medians are of {rounds}.", flush=True)
    for name, run_part in PARTS.items():
        if part in (None, name):
            run_part(scale, rounds)
