"""Times a whole mlv process, from its start to its exit."""

import json
import subprocess
import sys
from typing import Any

from tests.bench import process_meter
from tests.bench.lake import Lake, MlvError, last_rows
from tests.bench.timing import Sample


def run_metered(lake: Lake, *arguments: str) -> tuple[Sample, list[dict[str, Any]]]:
    command = [sys.executable, "-I", process_meter.__file__, *lake.command(*arguments)]
    finished = subprocess.run(command, capture_output=True, encoding="utf-8")
    if finished.returncode != 0:
        raise MlvError(f"mlv {' '.join(arguments)} failed:\n{finished.stderr}")
    reading = json.loads(finished.stdout)
    return Sample(reading["seconds"], reading["peak_bytes"]), last_rows(reading["output"])
