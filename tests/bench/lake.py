"""A lake, driven through the mlv binary as a user drives it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from deltalake import DeltaTable

from tests.bench.locations import BINARY, require_built

# A hang should fail its caller, not stall the whole run.
TIMEOUT_SECONDS = 600
# The user's own keys and settings must not reach a test.
WITHHELD_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "MLV_INSTANCE_CREDENTIALS", "MLV_SECRET_")


class MlvError(Exception):
    pass


@dataclass(frozen=True)
class Client:
    """mlv, pointed at anything that `--lake` takes."""

    address: Path | str
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)

    def command(self, *arguments: str, output: str = "json") -> list[str]:
        require_built(BINARY)
        return [str(BINARY), "--lake", str(self.address), "--format", output, *arguments]

    def attempt(self, *arguments: str, output: str = "json") -> subprocess.CompletedProcess[str]:
        command = self.command(*arguments, output=output)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(WITHHELD_VARIABLES)}
        environment = {**inherited, **self.variables}
        return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, timeout=TIMEOUT_SECONDS)

    def run(self, *arguments: str, output: str = "json") -> str:
        """What a command that must succeed prints."""
        finished = self.attempt(*arguments, output=output)
        if finished.returncode != 0:
            raise MlvError(f"mlv {' '.join(arguments)} exited with {finished.returncode}:\n{finished.stderr}")
        return finished.stdout

    def sql(self, *statements: str) -> list[dict[str, Any]]:
        return last_rows(self.run("sql", ";\n".join(statements)))

    def refusal(self, *arguments: str) -> str:
        """What a command that must fail cleanly says."""
        finished = self.attempt(*arguments)
        if finished.returncode not in (1, 2):
            raise MlvError(f"mlv {' '.join(arguments)} exited with {finished.returncode}:\n{finished.stderr}")
        return finished.stderr

    def explanation(self, statement: str) -> str:
        """A statement's refusal, without the lines that quote the statement."""
        return re.sub(r"(?m)^ *\d+ \|.*$", "", self.refusal("sql", statement))


class Lake(Client):
    """A lake on disk."""

    @property
    def root(self) -> Path:
        return Path(self.address)

    def put_file(self, folder: str, file: Path) -> None:
        destination = self.root / "Files" / folder
        destination.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, destination)

    def table_folder(self, table: str) -> Path:
        schema, _, name = table.rpartition(".")
        return self.root / "Tables" / (schema or "dbo") / name

    def delta_table(self, table: str) -> DeltaTable:
        return DeltaTable(self.table_folder(table))


def last_rows(document: str) -> list[dict[str, Any]]:
    """The rows of the last result set that `--format json` printed, with no digit lost."""
    result_sets = json.loads(document, parse_float=Decimal)["resultSets"]
    return list(result_sets[-1]["rows"]) if result_sets else []
