"""A lake on disk, driven through the mlv binary as a user drives it."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from deltalake import DeltaTable

from tests.bench.locations import BINARY, require_built

# A hang should fail its caller, not stall the whole run.
TIMEOUT_SECONDS = 600


class MlvError(Exception):
    pass


@dataclass(frozen=True)
class Lake:
    root: Path

    def command(self, *arguments: str, output: str = "json") -> list[str]:
        require_built(BINARY)
        return [str(BINARY), "--lake", str(self.root), "--format", output, *arguments]

    def attempt(self, *arguments: str, output: str = "json") -> subprocess.CompletedProcess[str]:
        command = self.command(*arguments, output=output)
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS)

    def run(self, *arguments: str, output: str = "json") -> str:
        """What a command that must succeed prints."""
        finished = self.attempt(*arguments, output=output)
        if finished.returncode != 0:
            raise MlvError(f"mlv {' '.join(arguments)} exited with {finished.returncode}:\n{finished.stderr}")
        return finished.stdout

    def sql(self, *statements: str) -> list[dict[str, Any]]:
        return last_rows(self.run("sql", ";\n".join(statements)))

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
