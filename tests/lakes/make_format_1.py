"""Made the zips in format-1/, by `python -m tests.lakes.make_format_1 FOLDER`. README.md says when to run it."""

import json
import os
import signal
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.bench import http_host
from tests.bench.lake import Lake
from tests.interop.operations import ENDLESS, eventually, run_in_progress, started
from tests.interop.served import serving
from tests.lakes.format_1 import FILE_TIME_MS, FOLDER, LAKEHOUSE

MARCH_1_2026_MS = 1_772_352_000_000
ORDERS = {
    "1.csv": "id,item,qty,day\n1,tea,3,2026-03-01\n2,cocoa,0,2026-03-01\n3,tea,2,2026-03-02\n",
    "2.csv": "id,item,qty,day\n4,milk,5,2026-03-02\n5,cocoa,2,2026-03-02\n6,milk,7,2026-03-01\n",
}


def simulate(lake):
    (lake.root / "_mlv").mkdir(parents=True, exist_ok=True)
    (lake.root / "_mlv/clock.json").write_text(json.dumps({"now": MARCH_1_2026_MS, "busyUntil": {}}))


def make_simulated(lake, scratch):
    simulate(lake)
    (lake.root / "Files/orders").mkdir(parents=True)
    for name, text in ORDERS.items():
        (lake.root / "Files/orders" / name).write_text(text)
        os.utime(lake.root / "Files/orders" / name, ns=(FILE_TIME_MS * 10**6,) * 2)
    lake.run("run", str(FOLDER / "making.sql"))
    lake.run("publish", str(scratch / "published"), "--files", "--dropped-rows")
    # It is all that a publication writes before it copies files.
    (scratch / "published/_mlv/publishing").touch()
    add_secret_shortcut(lake, scratch)
    add_execution_definition(lake)
    add_unhappy_runs(lake)
    lake.sql(
        "CREATE MATERIALIZED LAKE VIEW slow TBLPROPERTIES ('mlv.simulatedDuration' = '30 minutes') AS SELECT 1 AS n",
        "REFRESH MATERIALIZED LAKE VIEW slow FULL",
    )


def add_secret_shortcut(lake, scratch):
    """Without the secret, no later reader contacts the address."""
    remote = Lake(scratch / "host/remote")
    remote.sql("CREATE TABLE t AS SELECT 1 AS id")
    with http_host.serving(scratch / "host") as host:
        address = host.url(remote.table_folder("t"), "signed")
        Lake(lake.root, {"MLV_SECRET_BOX": address}).sql(
            f"CREATE SHORTCUT locked TO '{address.partition('?')[0]}' WITH (CREDENTIAL box)"
        )


def add_execution_definition(lake):
    definition = {
        "displayName": "means",
        "settings": {"refreshMode": "Full"},
        "currentLakehouseExecutionContext": {"mode": "Selected", "selectedMlvs": ["gold.means"]},
    }
    period = {"startDateTime": "2026-06-01T00:00:00", "endDateTime": "2026-07-01T00:00:00", "localTimeZoneId": "UTC"}
    with serving(lake) as server:
        made = server.call("POST", f"{LAKEHOUSE}/mlvexecutiondefinitions", definition).json
        schedule = {
            "enabled": True,
            "configuration": {"type": "Daily", "times": ["05:00"], **period},
            "executionData": {"mlvExecutionDefinitionId": made["id"]},
        }
        assert server.call("POST", f"{LAKEHOUSE}/jobs/RefreshMaterializedLakeViews/schedules", schedule).status == 201


def add_unhappy_runs(lake):
    """One that fails, and one whose process dies before it has seen a request to cancel."""
    lake.refusal("sql", "CREATE MATERIALIZED LAKE VIEW never (CONSTRAINT small CHECK (n < 0)) AS SELECT 1 AS n")
    with started(lake, "sql", f"BEGIN {ENDLESS}; END") as runner:
        run_id = run_in_progress(lake)
        runner.send_signal(signal.SIGSTOP)
        with started(lake, "sql", f"CANCEL RUN '{run_id}'"):
            eventually(lambda: list(lake.root.glob("_mlv/cancels/*.json")))


def make_real_time(lake):
    """Its schedules are made in simulated time, so that they are due whatever the date is when it is opened."""
    simulate(lake)
    lake.sql(
        "CREATE TABLE fired (schedule STRING)",
        "CREATE SCHEDULE claimed EVERY 1 DAY ENDS '2026-03-05' AS INSERT INTO fired VALUES ('claimed')",
        "CREATE TABLE old_name PARTITIONED BY (part) AS SELECT * FROM VALUES (1, 'a'), (2, 'b') AS v (id, part)",
        "DELETE FROM old_name WHERE id = 1",
    )
    (lake.root / "_mlv/clock.json").unlink()
    lake.sql("RUN DUE SCHEDULES")
    simulate(lake)
    lake.sql("CREATE SCHEDULE overdue EVERY 1 DAY ENDS '2026-03-05' AS INSERT INTO fired VALUES ('overdue')")
    (lake.root / "_mlv/clock.json").unlink()
    # A file where a partition's folder must go stops the rename after its fence.
    obstacle = lake.table_folder("new_name") / "part=b"
    obstacle.parent.mkdir()
    obstacle.touch()
    lake.refusal("sql", "ALTER TABLE old_name RENAME TO new_name")
    obstacle.unlink()


def pack(root, path):
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(file for file in root.rglob("*") if file.is_file()):
            assert root.parent.name.encode() not in file.read_bytes(), f"{file} names the folder that it was made in"
            entry = zipfile.ZipInfo(file.relative_to(root).as_posix())
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=9)


def main(destination):
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        make_simulated(Lake(scratch / "shop"), scratch)
        make_real_time(Lake(scratch / "clocked"))
        for root, name in (("shop", "simulated"), ("published", "published"), ("clocked", "real-time")):
            pack(scratch / root, destination / f"{name}.zip")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
