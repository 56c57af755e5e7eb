"""Times a whole mlv process, from its start to its exit."""

import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from tests.bench import process_meter
from tests.bench.lake import Lake, MlvError, last_rows
from tests.bench.timing import Sample


def run_metered(lake: Lake, *arguments: str) -> tuple[Sample, list[dict[str, Any]]]:
    sample, printed = metered(lake.command(*arguments))
    return sample, last_rows(printed)


def metered(command: Sequence[str]) -> tuple[Sample, str]:
    """Of any command that must succeed, with what it prints."""
    meter = [sys.executable, "-I", process_meter.__file__]
    finished = subprocess.run([*meter, *command], capture_output=True, encoding="utf-8")
    if finished.returncode != 0:
        raise MlvError(f"{' '.join(command)} failed:\n{finished.stderr}")
    reading = json.loads(finished.stdout)
    return Sample(reading["seconds"], reading["peak_bytes"]), reading["output"]
