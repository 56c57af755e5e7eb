"""The browser tests' static host, which plays several kinds of real one."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from tests.bench.locations import REPOSITORY

SCRIPT = REPOSITORY / "tests/browser/http-host.mjs"
# Those that differ outside a browser.
KINDS = ("plain", "no-range", "gzip", "forbidden", "fallback", "signed")
SIGNATURE = "letmein"


@dataclass(frozen=True)
class Traffic:
    requests: int
    bytes: int


@dataclass(frozen=True)
class HttpHost:
    origin: str
    folder: Path

    def url(self, path: Path, kind: str = "plain") -> str:
        query = f"?sig={SIGNATURE}" if kind == "signed" else ""
        return f"{self.origin}/{kind}/{path.relative_to(self.folder).as_posix()}{query}"

    def traffic(self) -> Traffic:
        """Since it was last asked."""
        with closing(HTTPConnection(self.origin.removeprefix("http://"))) as connection:
            connection.request("GET", "/_stats")
            counts = json.load(connection.getresponse())
        return Traffic(counts["requests"], counts["bytes"])


@contextmanager
def serving(folder: Path) -> Iterator[HttpHost]:
    # The host ends when its standard input closes.
    with subprocess.Popen(["node", SCRIPT, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:
        assert node.stdout is not None
        origin = node.stdout.readline().strip()
        if not origin:
            raise RuntimeError(f"{SCRIPT} did not start")
        yield HttpHost(origin, folder)
