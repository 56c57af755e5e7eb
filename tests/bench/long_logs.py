"""Long and large Delta logs, written directly. Opening a table reads no data file, so none is made."""

import json
import random
import uuid
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable

SCHEMA = pa.schema({"id": pa.int64(), "day": pa.date32(), "item": pa.string(), "amount": pa.float64()})
ROWS_IN_A_FILE = 1000
FIRST_MILLISECOND = 1_767_225_600_000


def write_log(folder: Path, commits: int, files_in_each: int, checkpoint_at: int | None) -> None:
    """deltalake makes the table, and any checkpoint."""
    DeltaTable.create(folder, SCHEMA)
    chance = random.Random(0)
    for version in range(1, commits + 1):
        info = {
            "timestamp": FIRST_MILLISECOND + version,
            "operation": "WRITE",
            "operationParameters": {"mode": "Append"},
        }
        numbers = range(version * files_in_each, (version + 1) * files_in_each)
        actions = [{"commitInfo": info}, *({"add": add_action(number, chance)} for number in numbers)]
        (folder / f"_delta_log/{version:020}.json").write_text("".join(f"{json.dumps(line)}\n" for line in actions))
        if version == checkpoint_at:
            DeltaTable(folder).create_checkpoint()


def add_action(number: int, chance: random.Random) -> dict[str, object]:
    first_id, day = number * ROWS_IN_A_FILE, f"2026-{number % 12 + 1:02}-{number % 28 + 1:02}"
    statistics = {
        "numRecords": ROWS_IN_A_FILE,
        "minValues": {"id": first_id, "day": day, "item": "apple", "amount": chance.uniform(0, 1)},
        "maxValues": {"id": first_id + ROWS_IN_A_FILE - 1, "day": day, "item": "tea", "amount": chance.uniform(1, 99)},
        "nullCount": dict.fromkeys(SCHEMA.names, 0),
    }
    return {
        "path": f"part-00000-{uuid.UUID(int=chance.getrandbits(128))}-c000.snappy.parquet",
        "partitionValues": {},
        "size": chance.randint(10_000, 20_000),
        "modificationTime": FIRST_MILLISECOND + number,
        "dataChange": True,
        "stats": json.dumps(statistics),
    }
