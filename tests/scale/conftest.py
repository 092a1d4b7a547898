from pathlib import Path

import pytest
from temporalio import activity

from boatyard import registry
from boatyard.home import Home
from boatyard.runtime.installation import Installation
from boatyard.store import Store
from tests.store.samples import KEY


@pytest.fixture
async def boatyard(tmp_path, monkeypatch):
    """In this process, with the in-memory provider and no Temporal."""
    with monkeypatch.context() as patched:
        patched.syspath_prepend(Path(__file__).parents[1] / "memory")
        from memory_provider import MemoryDistribution, MemoryDriver
    monkeypatch.setattr(registry, "provider_class", lambda _: MemoryDistribution)
    monkeypatch.setattr(registry, "driver_class", lambda _: MemoryDriver)
    monkeypatch.setattr(activity, "client", lambda: None)
    store = await Store.open(f"sqlite:///{tmp_path}/boatyard.db", KEY)
    yield Installation(Home(tmp_path), store)
    store.close()
