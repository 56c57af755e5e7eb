import os
import shutil
import tarfile

import pytest

from tests.bench.lake import Lake
from tests.bench.locations import BINARY, REPOSITORY, require_built
from tests.interop.hand_built import HandBuilt

FIXTURES = REPOSITORY.parent / "shared/fixtures/delta.tar.gz"


@pytest.fixture(scope="session", autouse=True)
def _built_binary():
    require_built(BINARY)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture
def built(lake):
    """The table `t`, with an empty log."""
    return HandBuilt(lake.table_folder("t"))


@pytest.fixture(scope="session")
def fixtures(tmp_path_factory):
    """A folder of tables that Spark and Databricks wrote. They are kept outside the repository."""
    if not FIXTURES.exists() and not os.environ.get("CI"):
        pytest.skip(f"{FIXTURES} is absent")
    folder = tmp_path_factory.mktemp("fixtures")
    with tarfile.open(FIXTURES) as archive:
        archive.extractall(folder, filter="data")
    return folder / "delta"


@pytest.fixture
def use_fixture(lake, fixtures):
    """Makes a copy of the named fixture the table `t`."""
    return lambda name: shutil.copytree(fixtures / name / "table", lake.table_folder("t"))
