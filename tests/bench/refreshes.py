"""Refreshes that can be repeated from one stored state, and what they report of each view."""

import os
import shutil
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tests.bench.lake import Lake, MlvError
from tests.bench.metered_mlv import run_metered
from tests.bench.timing import WARM_UPS, Sample, summary

REFRESH = "REFRESH MATERIALIZED LAKE VIEWS"
INCREMENTAL, FULL = "IncrementalRefresh", "FullRefresh"

Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class ViewRefresh:
    policy: str
    reason: str
    milliseconds: float
    rows_read: int

    @property
    def why_full(self) -> str:
        return self.reason if self.policy == FULL else ""


@dataclass(frozen=True)
class Refresh:
    seconds: float
    peak_bytes: int
    views: dict[str, ViewRefresh]

    @classmethod
    def median(cls, rounds: Sequence[tuple[Sample, Rows]]) -> "Refresh":
        """Of rounds that begin with the warm-up."""
        rows = [row for _, rows in rounds[WARM_UPS:] for row in rows]
        if unfinished := [row for row in rows if row["status"] != "Completed"]:
            raise MlvError(f"a view was not refreshed: {unfinished[0]}")
        views = {}
        for name, last in {row["view"]: row for row in rows}.items():
            milliseconds = statistics.median(int(row["duration_ms"]) for row in rows if row["view"] == name)
            views[name] = ViewRefresh(last["policy"], last["reason"], milliseconds, int(last.get("rows_read", 0)))
        sample = summary([sample for sample, _ in rounds])
        return cls(sample.seconds, sample.peak_bytes, dict(sorted(views.items())))

    def count(self, policy: str) -> int:
        return sum(view.policy == policy for view in self.views.values())


def refresh_in_turn(lake: Lake, rounds: int, *commands: Sequence[str]) -> list[Refresh]:
    """Times each command on copies of the lake, which ends as the last command leaves it."""
    copy = Lake(lake.root.with_name(f"{lake.root.name}-copy"))
    readings: list[list[tuple[Sample, Rows]]] = [[] for _ in commands]
    for _ in range(WARM_UPS + rounds):
        for command, taken in zip(commands, readings, strict=True):
            shutil.rmtree(copy.root, ignore_errors=True)
            # mlv never writes to a file that exists, so links will do.
            shutil.copytree(lake.root, copy.root, copy_function=os.link)
            # Or the refresh's flushes would pay for the copy.
            os.sync()
            taken.append(run_metered(copy, *command))
    shutil.rmtree(lake.root)
    copy.root.rename(lake.root)
    return [Refresh.median(taken) for taken in readings]


def share(rows_read: int, rebuild_rows_read: int) -> str:
    return f"{rows_read / rebuild_rows_read:.1%}" if rebuild_rows_read else ""
