"""One small query on a lake of many tables: a whole mlv process beside a whole Python process."""

import json
import sys

from tests.bench import summary
from tests.bench.equality import DifferentRowsError
from tests.bench.lake import Lake
from tests.bench.locations import scratch_folder
from tests.bench.metered_mlv import metered, run_metered
from tests.bench.report import megabytes, print_table
from tests.bench.timing import Sample, in_turn

TABLES, ROWS, MIN_SPEED_UP = 1000, 1000, 10
TABLE = f"t{TABLES // 2}"
QUERY = f"SELECT count(*) AS n, sum(amount) AS total FROM {TABLE} WHERE id % 2 = 0"
EXPECTED = [ROWS // 2, sum(range(0, ROWS, 2)) + ROWS // 2 * (TABLES // 2)]
PEER = "Python with DuckDB and deltalake"
# It is told the table's folder, and so never looks at the others.
PEER_PROGRAM = f"""
import json, sys, deltalake, duckdb
duckdb.read_parquet(deltalake.DeltaTable(sys.argv[1]).file_uris()).create_view("{TABLE}")
print(json.dumps(duckdb.sql("{QUERY}").fetchall()[0]))
"""


def run() -> None:
    with scratch_folder() as scratch:
        lake, script = Lake(scratch / "lake"), scratch / "tables.sql"
        tables = (f"CREATE TABLE t{at} AS SELECT id, id + {at} AS amount FROM range({ROWS});" for at in range(TABLES))
        script.write_text("\n".join(tables))
        lake.run("run", str(script))

        def query_mlv() -> Sample:
            sample, [row] = run_metered(lake, "sql", QUERY)
            return checked("mlv", sample, list(row.values()))

        def query_peer() -> Sample:
            sample, printed = metered([sys.executable, "-c", PEER_PROGRAM, str(lake.table_folder(TABLE))])
            return checked(PEER, sample, json.loads(printed))

        samples = in_turn({"mlv": query_mlv, PEER: query_peer})
    print_table(
        f"One query on a lake of {TABLES:,} tables, from the process's start to its exit; the answers are the same",
        ["System", "ms", "Peak MB"],
        [[name, f"{sample.seconds * 1000:.0f}", megabytes(sample.peak_bytes)] for name, sample in samples.items()],
    )
    work = f"mlv sql on a lake of {TABLES:,} tables, whole process"
    summary.record(work, PEER, samples["mlv"].seconds, samples[PEER].seconds, MIN_SPEED_UP)


def checked(system: str, sample: Sample, answer: list[int]) -> Sample:
    if answer != EXPECTED:
        raise DifferentRowsError(f"{system} gives {answer}, not {EXPECTED}")
    return sample
