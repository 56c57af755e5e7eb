"""The local loop: `mlv check` of ever more views, and `mlv test` of the example beside a cold local Spark."""

import json
import sys
from functools import partial
from pathlib import Path

from tests.bench import summary
from tests.bench.equality import DifferentRowsError
from tests.bench.lake import Lake, MlvError
from tests.bench.locations import REPOSITORY, scratch_folder
from tests.bench.metered_mlv import metered
from tests.bench.project_peer import translate
from tests.bench.report import megabytes, print_table, print_target, ratio
from tests.bench.timing import Sample, in_turn, timed

EXAMPLE = REPOSITORY / "examples/shop"
FEW, USUAL, MANY = 50, 500, 5000
MAX_SECONDS, MAX_GROWTH, MIN_SPEED_UP = 1, 12, 20
SOURCES = 10
FEED = "TBLPROPERTIES (delta.enableChangeDataFeed = true)"
# Each gives the columns that it reads, so any can follow any other.
QUERIES = (
    "SELECT id, upper(trim(name)) AS name, amount, day FROM {0} WHERE amount > {at}",
    "SELECT a.id, b.name, CAST(a.amount + b.amount AS DECIMAL(12, 2)) AS amount, a.day\n"
    "FROM {0} a JOIN {1} b ON a.id = b.id",
    "SELECT id, name, CAST(sum(amount) AS DECIMAL(12, 2)) AS amount, day FROM {0} GROUP BY id, name, day",
    "WITH recent AS (SELECT * FROM {0} WHERE day > DATE '2026-01-01')\n"
    "SELECT * FROM recent UNION ALL SELECT id, CASE WHEN id % 2 = 0 THEN name ELSE 'odd' END, amount, day FROM {1}",
)


def run() -> None:
    time_check()
    time_test()


def write_project(folder: Path, views: int) -> None:
    """A file for each view, which reads the views or sources at a half and a third of its own number."""
    folder.mkdir()
    names = [*(f"t{at}" for at in range(SOURCES)), *(f"v{at}" for at in range(views))]
    columns = "id BIGINT, name STRING, amount DECIMAL(12, 2), day DATE"
    (folder / "sources.sql").write_text("".join(f"CREATE TABLE {it} ({columns}) {FEED};\n" for it in names[:SOURCES]))
    for at, name in enumerate(names[SOURCES:], SOURCES):
        query = QUERIES[at % len(QUERIES)].format(names[at // 2], names[at // 3], at=at)
        head = f"CREATE MATERIALIZED LAKE VIEW {name} (CONSTRAINT has_id CHECK (id IS NOT NULL) ON MISMATCH DROP)"
        (folder / f"{name}.sql").write_text(f"{head}\n{FEED}\nAS {query};\n")


def check(lake: Lake, folder: Path) -> Sample:
    """An error in any view fails the command."""
    return metered(lake.command("check", str(folder)))[0]


def time_check() -> None:
    with scratch_folder() as scratch:
        lake, folders = Lake(scratch / "lake"), {views: scratch / str(views) for views in (FEW, USUAL, MANY)}
        for views, folder in folders.items():
            write_project(folder, views)
        if f"Checked {FEW} views" not in (said := lake.attempt("check", str(folders[FEW]), output="table").stderr):
            raise MlvError(f"not every view was checked:\n{said}")
        timings = in_turn({str(views): partial(check, lake, folder) for views, folder in folders.items()})
    samples = {int(views): sample for views, sample in timings.items()}
    print_table(
        "mlv check of generated views, whole process",
        ["Views", "Seconds", "ms a view", "Peak MB"],
        [
            [f"{views:,}", f"{it.seconds:.3f}", f"{it.seconds * 1000 / views:.2f}", megabytes(it.peak_bytes)]
            for views, it in samples.items()
        ],
    )
    usual, many = samples[USUAL].seconds, samples[MANY].seconds
    print_target(f"ten times the views take at most {MAX_GROWTH}x ({ratio(many, usual)})", many <= MAX_GROWTH * usual)
    summary.record(f"mlv check of {USUAL} views", "A fixed limit", usual, MAX_SECONDS, 1, f"under {MAX_SECONDS} s")


def time_test() -> None:
    with scratch_folder() as scratch:
        tests = translate(EXAMPLE, Lake(scratch / "definitions"))
        (scratch / "tests.json").write_text(json.dumps(tests))

        def test_mlv() -> Sample:
            sample, printed = metered(Lake(scratch / "absent").command("test", str(EXAMPLE)))
            if [test["failure"] for test in json.loads(printed)["tests"]] != [None] * len(tests):
                raise DifferentRowsError(f"mlv did not pass {len(tests)} tests:\n{printed}")
            return sample

        peer = [sys.executable, "-m", "tests.bench.cold_spark", str(scratch / "tests.json")]
        samples = in_turn({"mlv": test_mlv, "Spark": lambda: timed(metered, peer)})
    ours, theirs = samples["mlv"].seconds, samples["Spark"].seconds
    print_table(
        f"The example's {len(tests)} tests, from the process's start to its exit; both give the expected rows",
        ["System", "Seconds"],
        [["mlv test", f"{ours:.3f}"], ["The same queries on a cold local Spark 3.5", f"{theirs:.1f}"]],
    )
    summary.record("mlv test of the example", "Cold local Spark", ours, theirs, MIN_SPEED_UP)
