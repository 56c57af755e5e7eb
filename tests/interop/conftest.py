import pytest

from tests.bench.lake import Lake
from tests.bench.locations import BINARY, require_built


@pytest.fixture(scope="session", autouse=True)
def _built_binary():
    require_built(BINARY)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")
