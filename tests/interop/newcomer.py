"""Follows a page's examples as its reader would, in one folder, with `mlv` on the path.

| Block                                | Is                                                                    |
|--------------------------------------|-----------------------------------------------------------------------|
| `sql`                                | Run as one session. Each of its results must have rows                |
| `sql` that ends in `-- gives a = 1`  | The same, and its last result must be one row with those values       |
| `sh`                                 | Run in a Bash of its own, where every command must succeed            |
| `console`                            | Commands after `$ `, each with its output. `…` stands for any text    |
| Any, after "this in `path`:"         | Saved there                                                           |
"""

import json
import os
import re
import shlex
import subprocess
from urllib.parse import urlsplit

from tests.bench.lake import Lake
from tests.bench.locations import BINARY
from tests.interop.operations import PATIENCE_SECONDS

KINDS = ("sql", "sh", "console")
DEFAULT_SERVER = "http://127.0.0.1:8080"
ADDRESS = re.compile(r"\b[a-z][a-z0-9]*://[^\s'\"`]*")
SERVE = re.compile(r"(?m)^\S*mlv (?:--\S+ \S+ )*serve\b.*$")
# A first refresh on Spark waits for its JVM to warm up.
TIMEOUT_SECONDS = 4 * PATIENCE_SECONDS


class Newcomer:
    def __init__(self, home, cleanup):
        self.folder, self.cleanup = home / "work", cleanup
        self.lake = Lake(self.folder / "lake")
        # The README runs the command where a build leaves it.
        command = self.folder / "dist/bin/mlv"
        command.parent.mkdir(parents=True)
        command.symlink_to(BINARY)
        # By itself, curl takes a refusal for success.
        (home / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
        self.variables = {"HOME": str(home), "PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
        # What the page writes, and what this test has in its place.
        self.stand_ins = {}

    def follow(self, block):
        if block.file:
            path = self.folder / block.file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.localized(block.text))
        elif block.kind == "sql":
            self.run_sql(block.text)
        elif block.kind == "sh":
            self.type(block.text)
        else:
            self.replay(block.text)

    def localized(self, text):
        """Fails before anything is run, if an address would be contacted that the test did not set up."""
        for address in ADDRESS.findall(text):
            assert address.startswith(tuple(self.stand_ins)), f"{address} needs a stand-in on loopback"
        for written, ours in self.stand_ins.items():
            text = text.replace(written, ours)
        return text

    def run_sql(self, text):
        results = json.loads(self.bash("mlv --format json run -", self.localized(text)))["resultSets"]
        assert all(result["rows"] for result in results), f"A result has no rows: {results}"
        if claim := re.search(r"-- gives (.*)", text):
            shown = dict(pair.split(" = ") for pair in claim[1].split(", "))
            assert [{name: str(row[name]) for name in shown} for row in results[-1]["rows"]] == [shown]

    def replay(self, transcript):
        steps = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", transcript)
        assert "".join(f"$ {command}{shown}" for command, shown in steps) == transcript
        for command, shown in steps:
            printed = self.type(command).strip()
            pattern = ".*".join(map(re.escape, self.localized(shown).strip().split("…")))
            assert re.fullmatch(pattern, printed, re.DOTALL), f"It printed:\n{printed}"

    def type(self, script):
        script = self.localized(script)
        server = SERVE.search(script)
        if not server:
            return self.bash(script)
        assert not script[server.end() :].strip(), "A reader cannot type a command after `mlv serve`"
        return self.bash(script[: server.start()]) + self.serve(server[0])

    def bash(self, script, stdin=""):
        finished = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    def serve(self, command):
        """Leaves the server running, on a free port, for the examples that follow."""
        words = [*shlex.split(command, comments=True), "--port", "0"]
        server = subprocess.Popen(words, cwd=self.folder, env=self.variables, stdout=subprocess.PIPE, text=True)
        self.cleanup.enter_context(server)
        self.cleanup.callback(server.kill)
        printed = server.stdout.readline()
        assert printed, "The server did not start"
        address = urlsplit(printed.strip())
        self.stand_ins[DEFAULT_SERVER] = f"http://{address.netloc}"
        self.variables["MLV_TOKEN"] = address.fragment.removeprefix("token=")
        return printed
