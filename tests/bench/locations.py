"""Where the built product is, and where generated data goes."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MLV_BIN") or REPOSITORY / "dist/bin/mlv").resolve()
SITE = Path(os.environ.get("MLV_SITE") or REPOSITORY / "dist/site").resolve()
CACHE = Path(os.environ.get("MLV_CACHE") or Path.home() / ".cache/mlv").resolve()


def require_built(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing. Run ./dev build first.")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder on the cache's disk, since the system's may be in memory, where a flush is free."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=CACHE) as folder:
        yield Path(folder)


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """Fills a folder of the cache on first use. An interrupted fill leaves nothing behind."""
    folder = CACHE / name
    if not folder.exists():
        with scratch_folder() as scratch:
            unfinished = scratch / "unfinished"
            unfinished.mkdir()
            fill(unfinished)
            folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(unfinished, folder)
    return folder
