"""The playground: visits over a slow line, a large graph, and stalls. playground.mjs takes the readings."""

import json
import shutil
import statistics
import subprocess
from pathlib import Path

from tests.bench import summary
from tests.bench.locations import REPOSITORY, SITE, require_built, scratch_folder
from tests.bench.report import print_table, print_target
from tests.bench.size import PEER_ENGINE, brotli_bytes, compressed, site_files
from tests.bench.timing import timed_rounds

EMBED_BYTES = 10_000
# Each reading, with the seconds that it should stay under.
READINGS = {
    "shell": ("The editor is there, on a first visit", 1.0),
    "draw": ("A graph of 500 views is drawn", 1.0),
    "slowestFrame": ("The slowest of 120 frames while it is panned", 0.05),
    "refreshStall": ("The longest stall in a refresh of a million rows", 0.1),
    "wideRefreshStall": ("The longest stall in a refresh of 500 views", 0.1),
    "open": ("The lake of 500 views is open, after a reload", None),
}
PEER_PAGE = """<!doctype html><body><script type="module">
import { AsyncDuckDB, VoidLogger } from "./duckdb.js";
const database = new AsyncDuckDB(new VoidLogger(), new Worker("duckdb-browser-eh.worker.js"));
await database.instantiate(new URL("duckdb-eh.wasm", location).href);
const rows = await (await database.connect()).query("SELECT 42");
document.body.append(Object.assign(document.createElement("output"), { textContent: rows.numRows }));
</script>"""


def compress_both(scratch: Path) -> Path:
    """The site, and the peer's page under peer/, as a host that sends Brotli keeps them."""
    page, library = scratch / "index.html", scratch / "duckdb.js"
    page.write_text(PEER_PAGE)
    bundling = [str(PEER_ENGINE.with_name("duckdb-browser.mjs")), "--bundle", "--minify", "--format=esm"]
    library.write_bytes(subprocess.check_output([REPOSITORY / "node_modules/.bin/esbuild", *bundling]))
    peers = (page, library, PEER_ENGINE, PEER_ENGINE.with_name("duckdb-browser-eh.worker.js"))
    files = {file.relative_to(SITE): file for file in site_files()} | {Path("peer", file.name): file for file in peers}
    for name, file in files.items():
        copy = scratch / "hosted" / f"{name}.br"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(compressed(file), copy)
    return scratch / "hosted"


def run() -> None:
    require_built(SITE / "index.html")
    with scratch_folder() as scratch:
        script, hosted = Path(__file__).with_suffix(".mjs"), compress_both(scratch)
        turns = range(timed_rounds(usually=3))
        rounds = [json.loads(subprocess.check_output(["node", script, scratch / str(turn), hosted])) for turn in turns]
    seconds = {name: statistics.median(readings[name] for readings in rounds) for name in rounds[0]}
    rows = [[label, f"{seconds[name] * 1000:,.0f}"] for name, (label, _) in READINGS.items()]
    print_table(f"The playground at 20 Mbit/s, the median of {len(rounds)}", ["Reading", "Milliseconds"], rows)
    for name, (label, limit) in READINGS.items():
        if limit:
            print_target(f"under {limit * 1000:.0f} ms ({label})", seconds[name] < limit)
    embed_bytes = brotli_bytes([SITE / "embed.js"])
    print_target(f"embed.js under {EMBED_BYTES:,} bytes of Brotli: {embed_bytes:,}", embed_bytes < EMBED_BYTES)
    peer = "DuckDB-Wasm's first query"
    summary.record("First visit to a view's rows, 20 Mbit/s", peer, seconds["first"], seconds["peerFirst"], 1)
    summary.record("Second visit", peer, seconds["second"], seconds["peerSecond"], 2)
