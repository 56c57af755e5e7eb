"""The native peer: DuckDB streams each view's query into deltalake."""

import resource
import time
from collections.abc import Sequence

import duckdb
from deltalake import write_deltalake

from tests.bench import pipeline
from tests.bench.lake import Lake
from tests.bench.process_meter import peak_bytes
from tests.bench.timing import Sample

PEER = "DuckDB with deltalake"
BATCH_ROWS = 122_880  # DuckDB's row group


def refresh(sources: Lake, target: Lake) -> Sample:
    """Of the medallion pipeline."""
    return rebuild(sources, target, [f"bronze.{name}" for name in pipeline.SOURCES], pipeline.views())


def rebuild(sources: Lake, target: Lake, tables: Sequence[str], views: Sequence[pipeline.View]) -> Sample:
    """Reads the very files that mlv reads. The peak memory is the calling process's."""
    started = time.perf_counter()
    with duckdb.connect() as connection:
        connection.execute(";".join(["SET enable_progress_bar = false", *pipeline.CREATE_SCHEMAS]))
        for table in tables:
            pipeline.define_over_files(connection, table, sources.delta_table(table).file_uris())
        for view in views:
            batches = connection.sql(view.query).to_arrow_reader(BATCH_ROWS)
            write_deltalake(target.table_folder(view.name), batches, mode="overwrite")
            pipeline.define_over_files(connection, view.name, target.delta_table(view.name).file_uris())
    return Sample(time.perf_counter() - started, peak_bytes(resource.getrusage(resource.RUSAGE_SELF)))
