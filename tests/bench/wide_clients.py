"""The three ways in. Each runs steps in an empty folder, and gives their seconds and the lake that they leave."""

import json
import os
import secrets
import subprocess
import time
import zipfile
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from tests.bench.lake import TIMEOUT_SECONDS, Lake, MlvError
from tests.bench.locations import SITE, require_built
from tests.bench.timing import timed
from tests.bench.wide_work import Request, Steps

Seconds = dict[str, float]


def through_cli(steps: Steps, folder: Path) -> tuple[Seconds, Lake]:
    """A whole process for each step."""
    lake, seconds = Lake(folder / "lake"), {}
    with chdir(folder):
        for name, step in steps.items():
            arguments = step.arguments if isinstance(step, Request) else ["sql", step]
            seconds[name] = timed(lake.run, *arguments).seconds
    return seconds, lake


def through_server(steps: Steps, folder: Path) -> tuple[Seconds, Lake]:
    lake, token, seconds = Lake(folder / "lake"), secrets.token_hex(), {}
    with serving(lake, token) as connection:
        for name, step in steps.items():
            path, body = ("/api/request", json.dumps(step.message)) if isinstance(step, Request) else ("/api/sql", step)
            started = time.perf_counter()
            connection.request("POST", path, body.encode(), {"Authorization": f"Bearer {token}"})
            response = connection.getresponse()
            answer = response.read()
            seconds[name] = time.perf_counter() - started
            if response.status != 200 or (isinstance(step, Request) and is_refusal(answer)):
                raise MlvError(f"{name} failed on the server: {answer[-1000:].decode(errors='replace')}")
    return seconds, lake


def is_refusal(answer: bytes) -> bool:
    """A request fails inside its answer, which is a zip or ends with the response's line."""
    return not answer.startswith(b"PK") and json.loads(answer.splitlines()[-1])["response"]["type"] == "error"


@contextmanager
def serving(lake: Lake, token: str) -> Iterator[HTTPConnection]:
    command, environment = lake.command("serve", "--port", "0"), {**os.environ, "MLV_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as server:
        try:
            assert server.stdout is not None
            address = urlsplit(server.stdout.readline().decode().strip()).netloc
            if not address:
                raise MlvError("mlv serve did not start")
            with closing(HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as connection:
                yield connection
        finally:
            server.terminate()


def through_browser(steps: Steps, folder: Path) -> tuple[Seconds, Lake]:
    """mlv.js in Chromium, with the lake in IndexedDB on disk. What is checked is its export."""
    require_built(SITE / "mlv.js")
    plan = {name: step.message if isinstance(step, Request) else step for name, step in steps.items()}
    command = ["node", str(Path(__file__).with_name("wide.mjs")), str(folder)]
    finished = subprocess.run(command, input=json.dumps(plan), capture_output=True, encoding="utf-8")
    if finished.returncode != 0:
        raise MlvError(f"Chromium failed:\n{finished.stderr}")
    with zipfile.ZipFile(folder / "lake.zip") as export:
        export.extractall(folder / "lake")
    return json.loads(finished.stdout), Lake(folder / "lake")
