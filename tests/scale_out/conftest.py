import contextlib

import pytest

from boatyard.store import Store
from tests.support.plant import running_temporal


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    with running_temporal(tmp_path_factory.mktemp("temporal"), "--namespace=bare") as address:
        yield address


@pytest.fixture
async def store(tmp_path):
    with contextlib.closing(await Store.open(f"sqlite:///{tmp_path}/db", "k" * 32)) as opened:
        yield opened
