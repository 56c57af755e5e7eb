"""The method that the benchmarks share: systems take turns, and the median after a warm-up counts."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

WARM_UPS = 1
TIMED_ROUNDS = 5

_rounds_asked_for: int | None = None


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int = 0
    bytes_written: int = 0


def set_rounds(rounds: int | None) -> None:
    global _rounds_asked_for
    _rounds_asked_for = rounds


def timed_rounds(usually: int = TIMED_ROUNDS) -> int:
    return _rounds_asked_for or usually


def in_turn(systems: Mapping[str, Callable[[], Sample]]) -> dict[str, Sample]:
    """Taking turns spreads the machine's slow spells over all the systems."""
    rounds = [{name: run() for name, run in systems.items()} for _ in range(WARM_UPS + timed_rounds())]
    return {name: summary([samples[name] for samples in rounds]) for name in systems}


def timed(work: Callable[..., object], *arguments: object) -> Sample:
    started = time.perf_counter()
    work(*arguments)
    return Sample(time.perf_counter() - started)


def summary(samples: Sequence[Sample]) -> Sample:
    timed = samples[WARM_UPS:]
    return Sample(
        seconds=statistics.median(sample.seconds for sample in timed),
        peak_bytes=max(sample.peak_bytes for sample in timed),
        bytes_written=statistics.median_high(sample.bytes_written for sample in timed),
    )


def counting_bytes_written(folder: Path, run: Callable[[], Sample]) -> Sample:
    """Counts every new file under `folder`: data, log and side records alike."""
    before = set(folder.rglob("*"))
    sample = run()
    new_files = (path for path in folder.rglob("*") if path not in before and path.is_file())
    return Sample(sample.seconds, sample.peak_bytes, sum(path.stat().st_size for path in new_files))
