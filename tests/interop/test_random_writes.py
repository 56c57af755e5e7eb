"""After every random write, by either engine, both read what a Python model holds.

MLV_FULL=1 runs more seeds and longer histories. A failure prints the steps that led to it.
"""

import json
import os
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from tests.interop import steps
from tests.interop.model import KEYS, Model
from tests.interop.readers import commit_files, query
from tests.interop.values import as_table, bag

IS_FULL = os.environ.get("MLV_FULL") == "1"
SEEDS, ROUNDS = (range(3), 2) if IS_FULL else (range(1), 1)

FEED = {"delta.enableChangeDataFeed": "true"}
VECTORS = {"delta.enableDeletionVectors": "true"}
BY_NAME, BY_ID = ({"delta.columnMapping.mode": mode} for mode in ("name", "id"))
CHECKPOINTS = {"delta.checkpointInterval": "3"}
TIMESTAMPS = {"delta.enableInCommitTimestamps": "true"}
# Whether it is partitioned, and its properties.
TABLES = {
    "plain": (True, CHECKPOINTS),
    "feed": (True, FEED | CHECKPOINTS),
    "vectors": (False, VECTORS | FEED | CHECKPOINTS),
    "name": (True, BY_NAME | CHECKPOINTS),
    "id": (False, BY_ID | FEED | TIMESTAMPS),
    "everything": (True, BY_NAME | FEED | VECTORS | TIMESTAMPS | CHECKPOINTS),
}
# deltalake cannot write in-commit timestamps.
SHARED_TABLES = [name for name, (_, properties) in TABLES.items() if not TIMESTAMPS.items() <= properties.items()]
QUICK = {"mlv": ["plain", "vectors", "id", "everything"], "deltalake": ["feed"], "both": ["plain", "vectors", "name"]}
FULL = {"mlv": list(TABLES), "deltalake": SHARED_TABLES, "both": SHARED_TABLES}
RUNS = [(writer, table) for writer, tables in (FULL if IS_FULL else QUICK).items() for table in tables]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("writer", "table"), RUNS)
def test_both_engines_follow_the_model(lake, writer, table, seed):
    key_types = [pa.string(), *KEYS]
    key_type = key_types[0 if table == "plain" else (RUNS.index((writer, table)) + seed) % len(key_types)]
    model = Model(f"{writer} {table} {seed}", key_type, *TABLES[table])
    if writer == "mlv" or (writer == "both" and model.rng.random() < 0.5):
        lake.sql(model.create_statement())
    else:
        partition_by = ["k"] if model.is_partitioned else None
        DeltaTable.create(
            lake.table_folder("t"), model.schema, partition_by=partition_by, configuration=model.properties
        )
    model.versions[0] = (model.schema, [])
    for step, engine in schedule(model, writer):
        take_step(lake, model, step, engine)
    check_time_travel(lake, model)


def schedule(model, writer):
    """Every kind of step in each round, in random order, on a table that has rows."""
    for _ in range(ROUNDS):
        own = steps.PORTABLE_STEPS if writer == "deltalake" else steps.steps_for_mlv(model)
        deck = [*own, steps.delete, steps.merge]
        model.rng.shuffle(deck)
        for turn, step in enumerate(deck):
            engine = ("mlv", "deltalake")[turn % 2] if writer == "both" else writer
            if len(model.rows) < 3:
                yield steps.insert, engine
            yield step, engine if step in steps.PORTABLE_STEPS else "mlv"


def take_step(lake, model, step, engine):
    last_version, before = max(model.versions), model.table()
    write = step(model, engine == "deltalake")
    print(f"-- after version {last_version}, by {engine}\n{write.sql};")
    if engine == "deltalake":
        write.with_deltalake(lake.table_folder("t"))
    statements = [write.sql] if engine == "mlv" else []
    probe = model.condition(is_portable=False)
    print(f"-- probe: {probe.sql}")
    statements += ["SELECT * FROM t", f"SELECT id FROM t WHERE {probe.sql}", "SELECT count(*) AS n FROM t"]
    *reported, rows, probed, counted = result_sets(lake, statements)

    expected = model.table()
    assert bag(as_table(rows, model.schema)) == bag(expected), "mlv's rows"
    assert sorted(row["id"] for row in probed) == sorted(row["id"] for row in model.rows if probe.holds(row))
    assert counted == [{"n": len(model.rows)}]
    if engine == "mlv" and write.counts:
        assert reported == [[write.counts]]
    seen = query(lake.delta_table("t"))
    assert seen.schema == model.schema
    assert bag(seen) == bag(expected), "deltalake's rows"

    version = int(commit_files(lake, "t")[-1].stem)
    model.versions[version] = (model.schema, model.rows)
    if FEED.items() <= model.properties.items() and version == last_version + 1 and before.schema == model.schema:
        check_feed(lake, version, before, expected)


def result_sets(lake, statements):
    printed = json.loads(lake.run("sql", ";\n".join(statements)), parse_float=Decimal)
    return [result_set["rows"] for result_set in printed["resultSets"]]


def check_feed(lake, version, before, after):
    """The feed of one version leads from the rows before it to the rows after."""
    changes = lake.sql(f"SELECT * FROM table_changes('t', {version})")
    came, went = [], []
    for row in changes:
        del row["_commit_version"], row["_commit_timestamp"]
        (came if row.pop("_change_type") in ("insert", "update_postimage") else went).append(row)
    came, went = (bag(as_table(rows, after.schema)) for rows in (came, went))
    assert went <= bag(before)
    assert bag(before) - went + came == bag(after), "the change feed"


def check_time_travel(lake, model):
    versions = model.rng.sample(list(model.versions), 4)
    found = result_sets(lake, [f"SELECT * FROM t VERSION AS OF {version}" for version in versions])
    for version, printed in zip(versions, found, strict=True):
        schema, rows = model.versions[version]
        assert bag(as_table(printed, schema)) == bag(pa.Table.from_pylist(rows, schema)), f"version {version}"
