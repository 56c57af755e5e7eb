"""ORC and Avro files from other writers load with every value intact."""

import io
import os
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc

from tests.bench.locations import REPOSITORY
from tests.interop.readers import query
from tests.interop.values import ALL_TYPES, TIMESTAMP, TIMESTAMP_NTZ, draw

FIXTURES = REPOSITORY.parent / "shared/fixtures/files"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def load(lake, source, file_format):
    copy = f"COPY INTO t FROM '{source}' FILEFORMAT = {file_format} COPY_OPTIONS (mergeSchema = true)"
    lake.sql("CREATE TABLE t", copy)
    return query(lake.delta_table("t"))


def assert_same(found, expected):
    """As text, in which NaN equals itself and -0.0 differs from 0.0."""
    assert found.schema.names == expected.schema.names
    assert len(found) == len(expected)
    for name in expected.schema.names:
        pairs = enumerate(zip(found[name].to_pylist(), expected[name].to_pylist(), strict=True))
        assert next(((name, row, ours, theirs) for row, (ours, theirs) in pairs if repr(ours) != repr(theirs)), 0) == 0


def numbered(columns):
    return pa.table({"id": range(len(next(iter(columns.values())))), **columns})


def random_rows(count, null_share):
    rng = random.Random(count)
    # pyarrow writes ORC timestamps through nanoseconds, which these extremes overflow.
    kinds = [kind for kind in ALL_TYPES if "timestamp" not in str(kind)]
    columns = {
        f"c{n}": pa.array([draw(rng, kind, null_share) for _ in range(count)], kind) for n, kind in enumerate(kinds)
    }
    return numbered(columns)


@pytest.mark.parametrize(
    ("version", "codec", "dictionary", "null_share"),
    [
        ("0.11", "uncompressed", 0.0, 0.2),
        ("0.11", "zlib", 1.0, 0.0),
        ("0.12", "uncompressed", 0.0, 0.0),
        ("0.12", "snappy", 1.0, 0.2),
        ("0.12", "lz4", 1.0, 0.5),
        ("0.12", "zstd", 1.0, 0.999),
    ],
)
def test_orc_keeps_every_type_over_several_stripes(lake, tmp_path, version, codec, dictionary, null_share):
    rows, file = random_rows(2000, null_share), tmp_path / "rows.orc"
    options = {"file_version": version, "compression": codec, "dictionary_key_size_threshold": dictionary}
    orc.write_table(rows, file, batch_size=600, stripe_size=1, bloom_filter_columns=[1], **options)
    assert orc.ORCFile(file).nstripes > 1
    found = load(lake, file, "ORC").sort_by("id")
    assert [kind for kind in found.schema.types if not kind.num_fields] == [
        kind for kind in rows.schema.types if not kind.num_fields
    ]
    # Against what pyarrow reads, since its writer misplaces some dates in nested structs.
    assert_same(found, orc.read_table(file))


def integer_runs(rng):
    """Stretches that make a writer choose each of its encodings, at each width."""
    for bits in range(1, 64):
        top, length = 2**bits - 1, rng.choice([3, 10, 11, 130, 512, 600])
        yield [rng.randint(-top, top)] * length
        yield [rng.randint(-top, top) for _ in range(40)]
        yield sorted((rng.randint(-top, top) for _ in range(40)), reverse=bits % 2 == 0)
        step = rng.randint(-top, top) // length
        yield [step * at for at in range(length)]
        base, rare = rng.randint(-top, top) // 4, rng.choice([[5], [0, 299], [1, 2, 290]])
        yield [base + (top // 2 if at in rare else rng.randrange(8)) for at in range(300)]
        yield [0] * 4
    yield [-(2**63), 2**63 - 1] * 3


@pytest.mark.parametrize(("version", "strategy"), [("0.11", "speed"), ("0.12", "speed"), ("0.12", "compression")])
def test_orc_runs_deltas_and_outliers(lake, tmp_path, version, strategy):
    values = [value for run in integer_runs(random.Random(strategy)) for value in run]
    rows = numbered({"long": values, "byte": pa.array([value % 256 - 128 for value in values], pa.int8())})
    options = {"file_version": version, "compression": "zlib", "compression_strategy": strategy}
    orc.write_table(rows, tmp_path / "runs.orc", **options)
    assert_same(load(lake, tmp_path / "runs.orc", "ORC").sort_by("id"), rows)


def test_orc_timestamps_on_both_sides_of_1970_and_2015(lake, tmp_path):
    seconds = [-8_000_000_000, -86_400, -2, -1, 0, 1, 1_420_070_399, 1_420_070_400, 8_000_000_000]
    micros = [whole * 10**6 + part for whole in seconds for part in (0, 1, 999, 1000, 120_000, 999_999)]
    rows = numbered({"instant": pa.array(micros, TIMESTAMP), "local": pa.array(micros, TIMESTAMP_NTZ)})
    orc.write_table(rows, tmp_path / "times.orc")
    found = load(lake, tmp_path / "times.orc", "ORC").sort_by("id")
    assert [found[name].cast(pa.int64()).to_pylist() for name in ("instant", "local")] == [micros, micros]


def fixture_file(path):
    if not FIXTURES.exists() and not os.environ.get("CI"):
        pytest.skip(f"{FIXTURES} is absent")
    return FIXTURES / path


@pytest.mark.parametrize("name", ["TestOrcFile.test1", "TestOrcFile.emptyFile", "decimal", "orc_index_int_string"])
def test_orc_from_java_writers_reads_as_in_pyarrow(lake, name):
    file = fixture_file(f"orc/{name}.orc")
    found, expected = load(lake, file, "ORC"), orc.read_table(file)
    assert sorted(map(repr, found.to_pylist())) == sorted(map(repr, expected.to_pylist()))
    assert found.schema.names == expected.schema.names


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


MONEY = [Decimal("-999.99"), Decimal("0.01")]
MOMENTS = [EPOCH - timedelta(milliseconds=1), datetime(2024, 2, 29, 12, tzinfo=UTC)]
KEYS = [str(UUID(int=1)), str(UUID(int=2**128 - 1))]
AVRO_COLUMNS = {
    "flag": ("boolean", [True, False]),
    "small": ("int", [-(2**31), 2**31 - 1]),
    "large": ("long", [-(2**63), 2**63 - 1]),
    "single": ("float", [0.5, float("-inf")]),
    "wide": ("double", [-0.0, float("nan")]),
    "text": ("string", ["", "Größe 山田 😀"]),
    "blob": ("bytes", [b"", b"\x00\xff"]),
    "pair": ({"type": "fixed", "name": "two", "size": 2}, [b"ab", b"\x00\xff"]),
    "suit": ({"type": "enum", "name": "suits", "symbols": ["HEARTS", "CLUBS"]}, ["CLUBS", "HEARTS"]),
    "price": (logical("bytes", "decimal", precision=5, scale=2), MONEY),
    "cost": (logical("fixed", "decimal", precision=20, scale=2) | {"name": "nine", "size": 9}, MONEY),
    "day": (logical("int", "date"), [date(1969, 12, 31), date.max]),
    "millis": (logical("long", "timestamp-millis"), MOMENTS),
    "micros": (logical("long", "timestamp-micros"), MOMENTS),
    "local": (logical("long", "local-timestamp-micros"), [moment.replace(tzinfo=None) for moment in MOMENTS]),
    "key": (logical("string", "uuid"), KEYS),
    "list": ({"type": "array", "items": ["int", "null"]}, [[], [1, None]]),
    "lookup": ({"type": "map", "values": {"type": "array", "items": "string"}}, [{}, {"k": ["v"]}]),
    "inner": (record("place", x="int", y=["null", "string"]), [{"x": 1, "y": None}, {"x": 2, "y": "b"}]),
}


def avro_bytes(schema, rows, **options):
    buffer = io.BytesIO()
    fastavro.writer(buffer, schema, rows, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_avro_keeps_every_type_over_several_blocks(lake, tmp_path, codec):
    schema = record("row", id="long", **{name: ["null", kind] for name, (kind, _) in AVRO_COLUMNS.items()})
    rows = [
        {"id": n, **{name: [*values, None][n % 3] for name, (_, values) in AVRO_COLUMNS.items()}} for n in range(30)
    ]
    (tmp_path / "rows.avro").write_bytes(avro_bytes(schema, rows, codec=codec, sync_interval=200))
    found = load(lake, tmp_path / "rows.avro", "AVRO").sort_by("id").to_pylist(maps_as_pydicts="strict")
    assert [{name: str(value) for name, value in row.items()} for row in found] == [
        {name: str(value) for name, value in row.items()} for row in rows
    ]


def orc_bytes(rows):
    buffer = io.BytesIO()
    orc.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("file_format", "write"),
    [("ORC", orc_bytes), ("AVRO", lambda rows: avro_bytes(record("row", id="long"), rows, sync_interval=100))],
)
def test_a_file_cut_short_gives_no_row(lake, tmp_path, file_format, write):
    whole, folder = write([{"id": number**3} for number in range(500)]), tmp_path / "in"
    folder.mkdir()
    cuts = [3, 40, len(whole) // 2, len(whole) - 16, len(whole) - 1]
    for cut in cuts:
        (folder / f"cut{cut}").write_bytes(whole[:cut])
    (folder / "sound").write_bytes(write([{"id": -1}]))
    copy = f"COPY INTO t FROM '{folder}' FILEFORMAT = {file_format}"
    assert "FAILED_READ_FILE" in lake.explanation(f"CREATE TABLE t (id BIGINT); {copy}")
    [counts] = lake.sql(f"{copy} FORMAT_OPTIONS (ignoreCorruptFiles = true)")
    assert counts["num_skipped_corrupt_files"] == len(cuts)
    assert lake.sql("SELECT id FROM t") == [{"id": -1}]
