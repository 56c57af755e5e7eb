"""Tables and files on static hosts, none of which lists a folder."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.bench import dated_orders
from tests.bench.http_host import KINDS, SIGNATURE, serving
from tests.bench.lake import Lake

PARTS = ["a b", "a/b", "50%", "a+b?#", "é漢", None]
ROWS = [{"id": number, "part": part} for number, part in enumerate(PARTS)]
SCHEMA = pa.schema({"id": pa.int64(), "part": pa.string()})


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hosted")) as host:
        yield host


@pytest.fixture(scope="module")
def table(host):
    """A row for each version. The log starts at a checkpoint, and goes on after it."""
    folder = host.folder / "table"
    for row in ROWS:
        append(folder, row)
        if row["id"] == 2:
            DeltaTable(folder).create_checkpoint()
    for version in range(2):
        (folder / f"_delta_log/{version:020}.json").unlink()
    return folder


def append(folder, row):
    write_deltalake(folder, pa.Table.from_pylist([row], SCHEMA), mode="append", partition_by="part")


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_is_read_now_and_as_it_was(lake, host, table, kind):
    source = f"delta.`{host.url(table, kind)}`"
    assert lake.sql(f"SELECT * FROM {source} ORDER BY id") == ROWS
    assert lake.sql(f"SELECT * FROM {source} VERSION AS OF 3 ORDER BY id") == ROWS[:4]


@pytest.mark.parametrize("kind", KINDS)
def test_files_are_loaded_and_queried(lake, host, kind):
    parquet, csv = host.folder / "many.parquet", host.folder / "few.csv"
    # Large enough to need more than one range.
    pq.write_table(pa.table({"id": range(100_000)}), parquet, row_group_size=25_000)
    csv.write_text("id\n1\n2\n")
    load = f"COPY INTO t FROM '{host.url(csv, kind)}' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')"
    query = f"SELECT sum(id) AS n, (SELECT sum(id) FROM t) AS loaded FROM parquet.`{host.url(parquet, kind)}`"
    assert lake.sql("CREATE TABLE t (id INT)", load, load, query) == [{"n": sum(range(100_000)), "loaded": 3}]


@pytest.mark.parametrize("kind", ["plain", "forbidden", "fallback"])
def test_a_missing_table_or_data_file_is_an_error_that_names_it(lake, host, table, kind):
    assert "nowhere" in lake.explanation(f"SELECT * FROM delta.`{host.url(host.folder / 'nowhere', kind)}`")
    damaged = shutil.copytree(table, host.folder / f"damaged-{kind}")
    lost = min(damaged.glob("part=*/*.parquet"))
    lost.unlink()
    assert lost.name in lake.refusal("sql", f"SELECT * FROM delta.`{host.url(damaged, kind)}`")


def test_a_view_over_a_shortcut_is_refreshed_only_after_a_new_commit(lake, host, table):
    growing = shutil.copytree(table, host.folder / "growing")
    refresh = "REFRESH MATERIALIZED LAKE VIEWS"
    lake.sql(
        f"CREATE SHORTCUT dbo.far TO '{host.url(growing)}'", "CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM far"
    )
    assert [row["policy"] for row in lake.sql(refresh)] == ["NoRefresh"]
    append(growing, {"id": 9, "part": "late"})
    assert lake.sql(refresh, "SELECT * FROM v ORDER BY id") == [*ROWS, {"id": 9, "part": "late"}]


def test_a_signature_is_never_stored_or_printed(tmp_path, host, table):
    signed = host.url(table, "signed")
    address = signed.partition("?")[0]
    lake = Lake(tmp_path, {"MLV_SECRET_FAR": signed})
    finished = lake.attempt(
        "sql",
        f"CREATE SHORTCUT dbo.far TO '{address}' WITH (CREDENTIAL far);"
        f"CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM far; CREATE TABLE t AS SELECT * FROM delta.`{signed}`;"
        f"EXPLAIN SELECT * FROM delta.`{signed}`; DESCRIBE DETAIL delta.`{signed}`; DESCRIBE EXTENDED far",
    )
    assert finished.returncode == 0, finished.stderr
    assert lake.sql("SELECT * FROM v ORDER BY id") == ROWS
    refused = [
        f"CREATE SHORTCUT dbo.keyed TO '{signed}'",
        f"CREATE VIEW keyed AS SELECT * FROM delta.`{signed}`",
        f"CREATE MATERIALIZED LAKE VIEW keyed AS SELECT * FROM delta.`{signed}`",
        f"SELECT * FROM delta.`{host.url(host.folder / 'nowhere', 'signed')}`",
        f"SELECT nope FROM delta.`{signed}`",
        f"DELETE FROM delta.`{signed}`",
    ]
    printed = [finished.stdout, finished.stderr, *(lake.refusal("sql", statement) for statement in refused)]
    assert [text for text in printed if SIGNATURE in text] == []
    assert [path for path in tmp_path.rglob("*") if path.is_file() and SIGNATURE.encode() in path.read_bytes()] == []


def test_an_unreachable_host_is_named_without_its_signature(lake):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        authority = f"127.0.0.1:{reserved.getsockname()[1]}"
        error = lake.explanation(f"SELECT * FROM delta.`http://{authority}/t?sig={SIGNATURE}`")
    assert "STORAGE_ERROR" in error
    assert authority in error
    assert SIGNATURE not in error


@contextmanager
def failing_host(folder, name, statuses):
    """Answers the first requests for the file `name` with `statuses`, and gives the table in `folder`."""
    left = list(statuses)

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder.parent)

        def send_head(self):
            return self.send_error(left.pop(0)) if left and self.path.endswith(name) else super().send_head()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, ThreadPoolExecutor(1) as pool:
        pool.submit(server.serve_forever, 0.01)
        try:
            yield f"delta.`http://127.0.0.1:{server.server_port}/{folder.name}`"
        finally:
            server.shutdown()


def test_a_busy_host_is_asked_again_and_never_passes_for_the_end_of_the_log(lake, table):
    last_commit = f"{len(ROWS) - 1:020}.json"
    with failing_host(table, last_commit, [429, 503]) as source:
        assert lake.sql(f"SELECT * FROM {source} ORDER BY id") == ROWS
    with failing_host(table, last_commit, [503] * 100) as source:
        assert "answers 503" in lake.explanation(f"SELECT * FROM {source}")


def test_one_column_of_one_day_moves_under_a_twentieth_of_the_table(host):
    assert 0 < dated_orders.measure(host, "mlv", scale=0.2).share < dated_orders.MAX_SHARE
