"""Disk, S3 and Azure behind one face. The last two are real servers on loopback, with keys made up for each run.

Every client is always given a key, if only a wrong one, so that none looks for an instance metadata service.
"""

import base64
import hmac
import json
import os
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

import pytest
from deltalake import DeltaTable
from pyarrow import fs

from tests.bench.lake import Client
from tests.bench.locations import CACHE

WEED = CACHE / "seaweedfs/bin/weed"
AZURITE = CACHE / "azurite/node_modules/.bin/azurite-blob"
LOOPBACK = "127.0.0.1"
BUCKET = "box"
START_SECONDS = 90


@dataclass(frozen=True)
class Store:
    """Paths are relative to the bucket."""

    base_url: str
    filesystem: fs.FileSystem
    variables: dict = field(default_factory=dict)
    # The variable that holds the key, and a query string that grants reading without it.
    key_variable: str = ""
    grant: str = ""
    # Text that must never be stored or printed.
    keys: tuple = ()

    def url(self, path):
        return f"{self.base_url}/{path}"

    def lake(self, path):
        return Client(self.url(path), self.variables)

    def delta_table(self, path, version=None):
        return DeltaTable(self.url(path), version, self.variables)

    def paths(self, folder):
        found = self.filesystem.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=True))
        return sorted(entry.path for entry in found if entry.is_file)

    def read(self, path):
        with self.filesystem.open_input_stream(path, compression=None) as stream:
            return stream.read()

    def write(self, path, contents):
        if not self.key_variable:
            self.filesystem.create_dir(path.rpartition("/")[0])
        with self.filesystem.open_output_stream(path, compression=None) as stream:
            stream.write(contents)


def why_missing(name):
    if name == "s3" and not WEED.exists():
        return "SeaweedFS is missing: ./dev test installs it if micromamba is on the PATH"
    if name == "azure" and not AZURITE.exists():
        return "Azurite is missing: ./dev test installs it"
    return None


@contextmanager
def disk(folder):
    yield Store(str(folder), fs.SubTreeFileSystem(str(folder), fs.LocalFileSystem()))


@contextmanager
def s3(folder):
    key_id, key = "tester", secrets.token_hex(20)
    identity = {"name": key_id, "credentials": [{"accessKey": key_id, "secretKey": key}], "actions": ["Admin"]}
    (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{suffix}" for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(WEED, "server", "-s3", "-dir=.", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-master.telemetry=false"),
        *("-s3.config=identities.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=32"),
        "-volume.minFreeSpace=0",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
    variables = {
        "AWS_ENDPOINT": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": key_id,
        "AWS_SECRET_ACCESS_KEY": key,
    }
    grant = urlencode({"aws_access_key_id": key_id, "aws_secret_access_key": key})
    with ExitStack() as stack:
        stack.callback(remove_weed_sockets, ports.values())
        stack.enter_context(running(command, folder, ports["s3.port"]))
        # For the Amazon libraries inside pyarrow and deltalake.
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("AWS_EC2_METADATA_DISABLED", "true")
        filesystem = fs.S3FileSystem(
            access_key=key_id,
            secret_key=key,
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        yield Store(f"s3://{BUCKET}", new_bucket(filesystem), variables, "AWS_SECRET_ACCESS_KEY", grant, (key,))


@contextmanager
def azure(folder):
    account, key = "tester", base64.b64encode(secrets.token_bytes(32)).decode()
    [port] = free_ports(1)
    command = [
        *(AZURITE, "--blobHost", LOOPBACK, "--blobPort", str(port)),
        *("--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"),
    ]
    variables = {
        "AZURE_STORAGE_ENDPOINT": f"http://{LOOPBACK}:{port}/{account}",
        "AZURE_ALLOW_HTTP": "true",
        "AZURE_STORAGE_ACCOUNT_NAME": account,
        "AZURE_STORAGE_ACCOUNT_KEY": key,
    }
    token = account_sas(account, key)
    keys = (key, token["sig"], urlencode({"sig": token["sig"]}).removeprefix("sig="))
    with running(command, folder, port, AZURITE_ACCOUNTS=f"{account}:{key}"):
        authority = f"{LOOPBACK}:{port}"
        filesystem = fs.AzureFileSystem(
            account,
            account_key=key,
            blob_storage_authority=authority,
            blob_storage_scheme="http",
            dfs_storage_authority=authority,
            dfs_storage_scheme="http",
        )
        bucket = new_bucket(filesystem)
        yield Store(f"az://{BUCKET}", bucket, variables, "AZURE_STORAGE_ACCOUNT_KEY", urlencode(token), keys)


def remove_weed_sockets(ports):
    """SeaweedFS makes a Unix socket beside each port, always in /tmp."""
    for port in ports:
        for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            path.unlink()


def account_sas(account, key):
    """A shared access signature to read and list blobs."""
    fields = {"sp": "rl", "ss": "b", "srt": "sco", "se": "2100-01-01T00:00:00Z", "sv": "2019-12-12"}
    signed = [account, *(fields.get(name, "") for name in ("sp", "ss", "srt", "st", "se", "sip", "spr", "sv")), ""]
    signature = hmac.digest(base64.b64decode(key), "\n".join(signed).encode(), "sha256")
    return {**fields, "sig": base64.b64encode(signature).decode()}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(command, folder, port, **variables):
    log = folder / "server.log"
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield
    finally:
        server.kill()
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def new_bucket(filesystem):
    filesystem.create_dir(BUCKET)
    return fs.SubTreeFileSystem(BUCKET, filesystem)
