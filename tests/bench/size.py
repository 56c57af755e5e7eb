"""The download: the site's Brotli size beside DuckDB-Wasm's."""

import hashlib
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tests.bench import summary
from tests.bench.locations import REPOSITORY, SITE, cached_folder, require_built
from tests.bench.report import megabytes, print_table, ratio

ENGINE = SITE / "engine/mlv_engine_bg.wasm"
PEER_ENGINE = REPOSITORY / "node_modules/@duckdb/duckdb-wasm/dist/duckdb-eh.wasm"
PRECOMPRESSED_COPIES = (".br", ".gz")


def run() -> None:
    require_built(ENGINE)
    site = site_files()
    groups = {
        "mlv's engine": [ENGINE],
        "The rest of the site": [path for path in site if path != ENGINE],
        "The whole site": site,
        "DuckDB-Wasm's engine (eh)": [PEER_ENGINE],
    }
    rows = [[name, megabytes(raw_bytes(files), 2), megabytes(brotli_bytes(files), 2)] for name, files in groups.items()]
    ratios = [ratio(measure([ENGINE]), measure([PEER_ENGINE])) for measure in (raw_bytes, brotli_bytes)]
    print_table("Download size", ["Files", "MB", "MB of Brotli 11"], [*rows, ["Engine / peer's", *ratios]])
    ours, theirs = (brotli_bytes([engine]) / 1e6 for engine in (ENGINE, PEER_ENGINE))
    summary.record("Engine download, Brotli", "DuckDB-Wasm", ours, theirs, 1, "smaller", unit="MB")


def site_files() -> list[Path]:
    return [path for path in SITE.rglob("*") if path.is_file() and path.suffix not in PRECOMPRESSED_COPIES]


def raw_bytes(files: Sequence[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def brotli_bytes(files: Sequence[Path]) -> int:
    return raw_bytes([compressed(file) for file in files])


def compressed(file: Path) -> Path:
    """Keyed by content, since an engine takes minutes to compress."""

    def compress(folder: Path) -> None:
        script = Path(__file__).with_name("brotli.mjs")
        (folder / "file.br").write_bytes(subprocess.check_output(["node", script, file]))

    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    return cached_folder(f"brotli/{digest}", compress) / "file.br"
