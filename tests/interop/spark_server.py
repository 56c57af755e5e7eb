"""A real Spark 4 Connect server on loopback. It has an environment of its own, apart from Spark 3.5's."""

import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.bench.locations import CACHE

ENVIRONMENT = CACHE / "spark4"
LOOPBACK = "127.0.0.1"
START_SECONDS = 180
TWO_EXECUTORS = "local-cluster[2,1,1024]"
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.connect.grpc.binding.address": LOOPBACK,
    "spark.driver.memory": "2g",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.catalogImplementation": "in-memory",
}
# For tests, whose jobs end before the optimising compiler has paid for itself.
QUICK_START = dict.fromkeys(
    ("spark.driver.extraJavaOptions", "spark.executor.extraJavaOptions"), "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
)


@dataclass(frozen=True)
class SparkServer:
    process: subprocess.Popen[bytes]
    folder: Path
    port: int

    @property
    def address(self) -> str:
        return f"sc://{LOOPBACK}:{self.port}"

    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")

    def executors(self) -> dict[str, int]:
        """The process of each of this server's executors, by the executor's id."""
        listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,pgid=,args="], text=True, errors="replace")
        found = re.findall(rf"(?m)^ *(\d+) +{self.process.pid} .* --executor-id (\d+) ", listing)
        return {executor: int(pid) for pid, executor in found}

    def wait_for(self, pattern: str, count: int = 1) -> None:
        deadline = time.monotonic() + START_SECONDS
        while len(re.findall(pattern, self.log())) < count:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Spark never logged {pattern!r}:\n{self.log()[-4000:]}")
            time.sleep(0.1)


def is_installed() -> bool:
    return (ENVIRONMENT / "bin/spark-submit").exists()


def variables(folder: Path) -> dict[str, str]:
    """For Spark's own commands. Nothing of the user's reaches them but the way to Java."""
    if not is_installed():
        raise FileNotFoundError(f"Spark 4 is missing from {ENVIRONMENT}. ./dev test --full installs it.")
    [home] = ENVIRONMENT.glob("lib/python*/site-packages/pyspark")
    return {
        **{name: value for name, value in os.environ.items() if name == "JAVA_HOME"},
        "PATH": f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(folder),
        # An executor's launcher cannot tell this from an installed package.
        "SPARK_SCALA_VERSION": "2.13",
    }


@contextmanager
def spark_server(folder: Path, master: str, overrides: Mapping[str, str] | None = None) -> Iterator[SparkServer]:
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    settings = {**SETTINGS, "spark.connect.grpc.binding.port": port, **(overrides or {})}
    command = [
        *(str(ENVIRONMENT / "bin/spark-submit"), "--master", master),
        *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]
    with (folder / "server.log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=variables(folder), stdout=log, stderr=log, start_new_session=True
        )
    try:
        server = SparkServer(process, folder, port)
        server.wait_for("Spark Connect server started")
        if master == TWO_EXECUTORS:
            server.wait_for("Registered executor", 2)
        yield server
    finally:
        # The executors are in its process group.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
