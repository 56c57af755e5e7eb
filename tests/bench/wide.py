"""Each kind of statement through each client, on awkward lakes of two sizes, to find what outgrows its work."""

import csv
import statistics
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields

from tests.bench import clicks, wide_lakes, wide_tables
from tests.bench.locations import CACHE, scratch_folder
from tests.bench.report import print_table, print_target
from tests.bench.timing import timed_rounds
from tests.bench.wide_clients import Seconds, through_browser, through_cli, through_server
from tests.bench.wide_work import Work

PARTS = {"cli": through_cli, "server": through_server, "browser": through_browser}
GROWTH, MAX_GROWTH = 10, 15
# The growth of a step that stays quicker than this is mostly noise.
NOTICEABLE_SECONDS = 0.2
# Below this scale the sizes shrink, for a quick trial.
FULL_SCALE = 0.5
READINGS = CACHE / "wide.csv"


@dataclass(frozen=True)
class Case:
    unit: str
    # The smaller of its two.
    size: int
    work: Callable[[int], Work]


CASES = (
    Case("columns", 100, wide_tables.many_columns),
    Case("rows of strings", 10_000, wide_tables.strings),
    Case("nested rows", 10_000, wide_tables.nested),
    Case("partitions", 30, wide_tables.partitions),
    Case("views", 20, wide_lakes.many_views),
    Case("commits", 40, wide_lakes.many_commits),
    Case("clicks", 100_000, lambda rows: Work(clicks.steps(rows), clicks.require_right_rows)),
)


@dataclass(frozen=True)
class Reading:
    lake: str
    client: str
    step: str
    small_seconds: float
    large_seconds: float

    @property
    def growth(self) -> float:
        return self.large_seconds / self.small_seconds if self.large_seconds >= NOTICEABLE_SECONDS else 0


def run(scale: float, part: str | None) -> None:
    share = min(scale / FULL_SCALE, 1)
    clients = [client for client in PARTS if part in (None, client)]
    groups = [compare(case, max(round(case.size * share), 2), client) for case in CASES for client in clients]
    if groups:
        report(groups)


def compare(case: Case, size: int, client: str) -> list[Reading]:
    works = (case.work(size), case.work(size * GROWTH))
    rounds = [[time_steps(work, client) for work in works] for _ in range(timed_rounds(usually=1))]
    small, large = (medians(times) for times in zip(*rounds, strict=True))
    return [Reading(f"{size * GROWTH:,} {case.unit}", client, step, small[step], large[step]) for step in small]


def time_steps(work: Work, client: str) -> Seconds:
    with scratch_folder() as scratch:
        seconds, lake = PARTS[client](work.steps, scratch)
        work.check(lake)
    return seconds


def medians(rounds: Sequence[Seconds]) -> Seconds:
    return {step: statistics.median(seconds[step] for seconds in rounds) for step in rounds[0]}


def report(groups: Sequence[Sequence[Reading]]) -> None:
    readings = [reading for group in groups for reading in group]
    with READINGS.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[field.name for field in fields(Reading)], *map(astuple, readings)])
    print_table(
        f"Each lake beside one {GROWTH} times smaller, the median of {timed_rounds(usually=1)} with no warm-up; "
        f"every step is in {READINGS}",
        ["Lake", "Client", "Steps", "Seconds", "Growth", "Slowest step", f"Steepest over {NOTICEABLE_SECONDS} s"],
        [row_of(group) for group in groups],
    )
    steep = [f"{it.lake}, {it.client}: {it.step}, {it.growth:.0f}x" for it in readings if it.growth > MAX_GROWTH]
    print_target("\n  ".join([f"nothing takes over {MAX_GROWTH}x at {GROWTH}x the size", *steep]), not steep)


def row_of(group: Sequence[Reading]) -> list[str]:
    small, large = sum(it.small_seconds for it in group), sum(it.large_seconds for it in group)
    slowest, steepest = max(group, key=lambda it: it.large_seconds), max(group, key=lambda it: it.growth)
    return [
        *(slowest.lake, slowest.client, str(len(group)), f"{large:.1f}", f"{large / small:.1f}x"),
        f"{slowest.step}, {slowest.large_seconds:.1f} s",
        f"{steepest.step}, {steepest.growth:.0f}x" if steepest.growth else "",
    ]
