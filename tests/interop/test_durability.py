"""A statement is wholly done or not done, whether its process is killed or its disk fills. No commit is lost."""

import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.bench.lake import TIMEOUT_SECONDS, Lake
from tests.interop.readers import deltalake_rows

SET_UP = [
    # Every commit is followed by a checkpoint, which can be cut short too.
    "CREATE TABLE t PARTITIONED BY (part) "
    "TBLPROPERTIES (delta.checkpointInterval = 1, delta.enableChangeDataFeed = true) "
    "AS SELECT id, 0 AS n, id % 3 AS part FROM range(9)",
    "CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT kept CHECK (id <> 4) ON MISMATCH DROP) PARTITIONED BY (part) "
    "AS SELECT * FROM t",
    "INSERT OVERWRITE t SELECT id, 1, id % 3 FROM range(12)",
]
STATEMENTS = {
    "insert": "INSERT INTO t SELECT id, 2, id % 3 FROM range(20, 26)",
    "update": "UPDATE t SET n = n + 1 WHERE id < 6",
    "delete": "DELETE FROM t WHERE id < 6",
    "merge": "MERGE INTO t USING (SELECT id, 5 AS n, id % 3 AS part FROM range(9, 15)) s ON t.id = s.id "
    "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE AND t.id < 2 THEN DELETE",
    "restore": "RESTORE t TO VERSION AS OF 0",
    "refresh": "REFRESH MATERIALIZED LAKE VIEWS",
    "rename": "ALTER TABLE t RENAME TO renamed",
    "drop": "DROP TABLE t",
}
# Cut short, these are finished by the next statement that reads the catalog.
MOVES = ("rename", "drop")
KILLS_OF_EACH = 25
PAGE = os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Trial:
    kind: str
    original: Path
    before: dict
    after: dict
    # How many files the statement adds and deletes.
    changes: int

    def fresh_lake(self, root):
        shutil.rmtree(root, ignore_errors=True)
        return Lake(shutil.copytree(self.original, root))

    def command(self, lake):
        return lake.command("sql", STATEMENTS[self.kind])

    def was_done(self, lake):
        """Requires the old state or the new, and that mlv goes on from it unhindered."""
        if self.kind in MOVES:
            listed = sorted(row["tableName"] for row in lake.sql("SHOW TABLES"))
        found = state(lake)
        assert found in (self.before, self.after)
        if self.kind in MOVES:
            assert listed == sorted(found)
        is_done = found == self.after
        query = " UNION ALL ".join(f"SELECT '{table}' AS name, * FROM {table}" for table in self.after)
        rows = lake.sql(*([] if is_done else [STATEMENTS[self.kind]]), f"{query} ORDER BY name, id")
        assert rows == [{"name": table, **row} for table, (_, kept) in self.after.items() for row in kept]
        if self.kind in MOVES:
            assert list(lake.table_folder("t").rglob("*.parquet")) == []
        return is_done


def state(lake):
    """Each table's version and rows, by deltalake."""
    tables = sorted({commit.parts[-3] for commit in lake.root.glob("Tables/dbo/*/_delta_log/*.json")})
    return {table: (lake.delta_table(table).version(), deltalake_rows(lake, table)) for table in tables}


def files(root):
    return {(folder, name) for folder, _, names in os.walk(root) for name in names}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("original"))
    lake.sql(*SET_UP)
    return lake


@pytest.fixture(scope="module", params=STATEMENTS)
def trial(original, tmp_path_factory, request):
    lake = Lake(shutil.copytree(original.root, tmp_path_factory.mktemp(request.param) / "lake"))
    at_first = files(lake.root)
    lake.sql(STATEMENTS[request.param])
    before, after = state(original), state(lake)
    assert [(table, rows) for table, (_, rows) in before.items()] != [
        (table, rows) for table, (_, rows) in after.items()
    ]
    return Trial(request.param, original.root, before, after, len(files(lake.root) ^ at_first))


def kill_after_changes(command, root, changes, delay):
    """Whether the kill came before the end. Going by files, and not by time, hits the writing on any machine."""
    at_first = files(root)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(files(root) ^ at_first) < changes:
            time.sleep(0.0002)
        time.sleep(delay)
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
    return process.returncode != 0


def test_a_killed_statement_is_wholly_done_or_not_done(trial, tmp_path):
    chance = random.Random(f"{os.environ.get('MLV_SEED', 0)} {trial.kind}")
    outcomes = []
    for _ in range(KILLS_OF_EACH * 10):
        lake = trial.fresh_lake(tmp_path / "lake")
        changes, delay = chance.randint(1, trial.changes), chance.choice([0, 0, chance.uniform(0, 0.002)])
        if kill_after_changes(trial.command(lake), lake.root, changes, delay):
            outcomes.append(trial.was_done(lake))
        if len(outcomes) == KILLS_OF_EACH:
            return
    pytest.fail(f"only {len(outcomes)} kills came in time")


def succeeds_or_explains(trial, lake, finished, reason):
    is_done = trial.was_done(lake)
    if finished.returncode == 0:
        assert is_done
        return True
    assert finished.returncode == 1, finished.stderr
    assert reason in finished.stderr + finished.stdout
    # A caller who is told that a write failed will send it again.
    assert not is_done or trial.kind in (*MOVES, "refresh")
    return False


def find_the_edge(succeeds_with, plenty):
    """Bisects, and so tries both just too little room and just enough."""
    too_little, enough = -1, plenty
    while enough - too_little > 1:
        room = (too_little + enough) // 2
        too_little, enough = (too_little, room) if succeeds_with(room) else (room, enough)
    assert 0 < enough < plenty


def attempt(command):
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)


def test_a_limit_on_file_size_leaves_a_statement_wholly_done_or_not_done(trial, tmp_path):
    def succeeds_with(blocks):
        lake = trial.fresh_lake(tmp_path / "lake")
        finished = attempt(["sh", "-c", f'trap "" XFSZ; ulimit -f {blocks}; exec "$@"', "sh", *trial.command(lake)])
        return succeeds_or_explains(trial, lake, finished, "File too large")

    find_the_edge(succeeds_with, plenty=63 if trial.kind == "rename" else 15)


@pytest.fixture(scope="module")
def small_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    if (
        not shutil.which("mount")
        or attempt(["mount", "-t", "tmpfs", "-o", f"size={256 * PAGE}", "tmpfs", folder]).returncode
    ):
        pytest.skip("a small tmpfs cannot be mounted here")
    yield folder
    subprocess.run(["umount", folder], check=True)


def test_a_full_disk_leaves_a_statement_wholly_done_or_not_done(trial, small_disk):
    def succeeds_with(pages):
        lake, filler = trial.fresh_lake(small_disk / "lake"), small_disk / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - pages * PAGE))
        finished = attempt(trial.command(lake))
        filler.unlink()
        return succeeds_or_explains(trial, lake, finished, "No space left")

    find_the_edge(succeeds_with, plenty=63 if trial.kind == "rename" else 31)


@pytest.mark.parametrize("vectors", ["false", "true"], ids=["copy-on-write", "deletion vectors"])
def test_eight_processes_lose_no_commit(lake, vectors):
    writers, rounds = range(1, 9), 3
    lake.sql(
        f"CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = {vectors}) "
        "AS SELECT -id AS id, 0 AS n FROM range(2)"
    )

    def write(writer):
        lake.sql(*[f"INSERT INTO t VALUES ({writer}, 1); UPDATE t SET n = n + 1 WHERE id = 0"] * rounds)

    with ThreadPoolExecutor(len(writers)) as pool:
        list(pool.map(write, writers))
    appended = [{"id": writer, "n": 1} for writer in writers for _ in range(rounds)]
    expected = [{"id": -1, "n": 0}, {"id": 0, "n": len(appended)}, *appended]
    assert state(lake) == {"t": (2 * len(appended), expected)}
    assert lake.sql("SELECT * FROM t ORDER BY id") == expected
