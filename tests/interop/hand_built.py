"""Delta logs written action by action, for what no writer at hand will produce."""

import json
import struct
import time
import uuid
import zlib
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

Z85_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def column(name, kind="long", nullable=True, metadata=None):
    return {"name": name, "type": kind, "nullable": nullable, "metadata": metadata or {}}


def protocol(both=(), writer=()):
    """`both` are the features that readers must know as well."""
    if not both and not writer:
        return {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
    reader = {"minReaderVersion": 3, "readerFeatures": list(both)} if both else {"minReaderVersion": 1}
    return {"protocol": {**reader, "minWriterVersion": 7, "writerFeatures": [*both, *writer]}}


def metadata(*columns, partition_by=(), properties=None):
    definition = {
        "id": "11111111-2222-4333-8444-555555555555",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": columns}),
        "partitionColumns": list(partition_by),
        "configuration": properties or {},
    }
    return {"metaData": definition}


def changed(action, **fields):
    return {kind: body | fields for kind, body in action.items()}


def removal(add, **fields):
    kept = {name: value for name, value in add["add"].items() if name in ("path", "deletionVector")}
    return {"remove": {**kept, "dataChange": True, "deletionTimestamp": int(time.time() * 1000), **fields}}


def z85(data):
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    return "".join(Z85_DIGITS[word // 85**power % 85] for (word,) in words for power in range(4, -1, -1))


def bitmap(positions):
    """Delta's form of a set of positions below 2^32."""
    containers = {}
    for position in sorted(positions):
        containers.setdefault(position >> 16, []).append(position & 0xFFFF)
    header, offsets, bodies = struct.pack("<II", 12346, len(containers)), b"", b""
    for key, values in containers.items():
        header += struct.pack("<HH", key, len(values) - 1)
        offsets += struct.pack("<I", 8 + 8 * len(containers) + len(bodies))
        if len(values) <= 4096:
            bodies += struct.pack(f"<{len(values)}H", *values)
        else:
            bodies += sum(1 << value for value in values).to_bytes(8192, "little")
    return struct.pack("<IQI", 1681511377, 1, 0) + header + offsets + bodies


def inline_vector(positions):
    data = bitmap(positions)
    return {"storageType": "i", "pathOrInlineDv": z85(data), "sizeInBytes": len(data), "cardinality": len(positions)}


class HandBuilt:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "_delta_log"
        self.log.mkdir(parents=True)

    def commit(self, *actions):
        version = max((int(file.stem) for file in self.log.glob("*.json")), default=-1) + 1
        (self.log / f"{version:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))

    def file(self, columns, *, name=None, partition=None, stats=None, **parquet_options):
        """Writes a data file, and gives its `add`. `stats` may be text, to be kept as it is."""
        name, rows = name or f"{uuid.uuid4()}.parquet", pa.table(columns)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows, path, store_schema=False, **parquet_options)
        add = {
            "path": quote(name, safe="/=+$&"),
            "partitionValues": partition or {},
            "size": path.stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
            "stats": stats if isinstance(stats, str) else json.dumps({"numRecords": len(rows), **(stats or {})}),
        }
        return {"add": add}

    def stored_vector(self, positions, prefix="", is_absolute=False):
        """Writes a deletion vector behind another in one file, and gives the file and the descriptor."""
        first, wanted = (
            struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
            for data in (bitmap([0]), bitmap(positions))
        )
        identity = uuid.uuid4()
        path = self.folder / prefix / f"deletion_vector_{identity}.bin"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"\x01" + first + wanted)
        return path, {
            "storageType": "p" if is_absolute else "u",
            "pathOrInlineDv": path.as_uri() if is_absolute else prefix + z85(identity.bytes),
            "offset": 1 + len(first),
            "sizeInBytes": len(wanted) - 8,
            "cardinality": len(positions),
        }
