"""The headline figures, each beside its peer's and its target. They are kept in the cache, so that runs add up."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date

from tests.bench.locations import CACHE
from tests.bench.report import print_table, print_target

STORE = CACHE / "summary.json"


@dataclass(frozen=True)
class Row:
    """Of each figure, less is better."""

    work: str
    peer: str
    ours: float
    theirs: float
    # What `advantage` must reach.
    goal: float
    target: str
    unit: str
    benchmark: str = ""
    day: str = field(default_factory=lambda: date.today().isoformat())

    @property
    def advantage(self) -> float:
        return self.theirs / self.ours

    @property
    def met(self) -> bool:
        return self.advantage >= self.goal


@dataclass
class Run:
    benchmark: str = ""
    is_kept: bool = False
    rows: list[Row] = field(default_factory=list)


_run = Run()


def begin(benchmark: str, is_kept: bool) -> None:
    """The rows that follow are that benchmark's. A trial's are printed, and not kept."""
    _run.benchmark, _run.is_kept = benchmark, is_kept


def record(work: str, peer: str, ours: float, theirs: float, goal: float, target: str = "", unit: str = "s") -> None:
    """mlv took `ours` where the peer took `theirs`, and should be `goal` times better. It prints whether it is.

    The row replaces any earlier one of the same work and peer.
    """
    target = target or ("faster" if goal == 1 else f"{goal:g}x faster")
    row = Row(work, peer, ours, theirs, goal, target, unit, _run.benchmark)
    print_target(f"{target} ({work}; {peer})", row.met)
    _run.rows.append(row)
    if _run.is_kept:
        STORE.parent.mkdir(parents=True, exist_ok=True)
        draft = STORE.with_suffix(".draft")
        draft.write_text(json.dumps([asdict(row) for row in latest([*stored(), row])], indent=1))
        draft.replace(STORE)


def stored() -> list[Row]:
    return [Row(**row) for row in json.loads(STORE.read_text())] if STORE.exists() else []


def latest(rows: Iterable[Row]) -> list[Row]:
    return list({(row.work, row.peer): row for row in rows}.values())


def rows_of(benchmarks: Sequence[str]) -> list[Row]:
    """This run's and the earlier ones', in the benchmarks' order."""
    rows = latest([*stored(), *_run.rows])
    return [row for benchmark in benchmarks for row in rows if row.benchmark == benchmark]


def report(rows: Sequence[Row]) -> None:
    cells = [
        [
            *(row.work, row.peer, figure(row.ours, row.unit), figure(row.theirs, row.unit), f"{row.advantage:.2f}x"),
            *(row.target, "yes" if row.met else "NO", "this run" if row in _run.rows else row.day),
        ]
        for row in rows
    ]
    print_table("Summary", ["Work", "Peer", "mlv", "Peer's", "Peer / mlv", "Target", "Met", "Measured"], cells)


def figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
