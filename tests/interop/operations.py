"""What the tests of maintenance, schedules and the server share."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

from tests.bench.lake import WITHHELD_VARIABLES

PATIENCE_SECONDS = 30
DAY_SECONDS = 86_400
NO_SAFETY_CHECK = "SET spark.databricks.delta.retentionDurationCheck.enabled = false"
ENDLESS = "SELECT count(*) FROM range(100000000000) WHERE xxhash64(id) = 0"


def eventually(look):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


@contextmanager
def started(lake, *arguments, stderr=subprocess.PIPE):
    """mlv in the background. It is killed if it outlasts the block."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith((*WITHHELD_VARIABLES, "MLV_TOKEN"))
    }
    command, environment = lake.command(*arguments), {**inherited, **lake.variables}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, env=environment, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def repeated(count, statement):
    """A script that runs the statement for each `n` from 0."""
    return f"BEGIN FOR SELECT id AS n FROM range({count}) DO {statement}; END FOR; END"


def health(lake, table="t"):
    [row] = lake.sql(f"EXEC sys.sp_get_table_health_metrics '{table}'")
    return row


def policies(lake):
    """Refreshes every view."""
    return {row["view"]: row["policy"] for row in lake.sql("REFRESH MATERIALIZED LAKE VIEWS")}


def runs(lake, where="true"):
    """The newest first."""
    return lake.sql(f"SELECT * FROM sys.runs WHERE {where}")


def run_in_progress(lake):
    return eventually(lambda: runs(lake, "status = 'InProgress'"))[0]["run_id"]


def make_overdue(lake, schedule, hours):
    """As if it had been made that long ago, and nothing had fired it since."""
    path = lake.root / f"_mlv/schedules/{schedule}.json"
    record = json.loads(path.read_text())
    earlier = {name: record[name] - round(hours * 3_600_000) for name in ("armedAt", "createdAt")}
    # In one step, since a server may be reading it.
    draft = lake.root / "draft"
    draft.write_text(json.dumps(record | earlier))
    draft.replace(path)


def age(path, days):
    os.utime(path, (time.time() - days * DAY_SECONDS,) * 2, follow_symlinks=False)
    return path
