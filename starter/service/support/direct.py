"""A bundle with no API, for whoever holds the store and its key. It changes neither."""

import asyncio
import contextlib
import os

from temporalio.client import Client

from boatyard.errors import BoatyardError, Refused
from boatyard.home import Home
from boatyard.model.support import SupportBundle, SupportOrder
from boatyard.starter.service.support.gathering import Gathering
from boatyard.store import Store
from boatyard.store.database import Database
from boatyard.store.sealing import Sealer
from boatyard.worker.connection import connect
from boatyard.worker.stack import Stack, is_supervised

CONNECT_SECONDS = 5


async def gather(home: Home, order: SupportOrder) -> SupportBundle:
    store, left_out = None, []
    try:
        store = await _store(home)
    except BoatyardError as error:
        left_out.append(f"All that is in the store: {error}")
    gathering = Gathering(home, store, await _temporal(home, store) if store else None)
    gathering.left_out += left_out
    try:
        return await gathering.bundle(order, administrator=True)
    finally:
        if store:
            store.close()


async def _store(home: Home) -> Store:
    """Not `Store.open`, which would migrate it. Asking for what is missing would make it."""
    for setting, name in (("DATABASE_URL", "boatyard.db"), ("MASTER_KEY", "master.key")):
        if not (os.environ.get(f"BOATYARD_{setting}", "").strip() or (home.path / name).exists()):
            raise Refused(f"There is no {name} in {home.path}, and no BOATYARD_{setting}.")
    store = Store(Database(home.database_url), Sealer(home.master_keys))
    await store.processes.running()
    return store


async def _temporal(home: Home, store: Store) -> Client | None:
    """Only one that is known to be this installation's."""
    if stack := Stack.of(home):
        if not is_supervised(home):
            return None
        for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
            del os.environ[name]
        os.environ.update(TEMPORAL_ADDRESS=stack.temporal, TEMPORAL_CONFIG_FILE=os.devnull)
    elif not any(name.startswith("TEMPORAL_") for name in os.environ):
        return None
    with contextlib.suppress(BoatyardError, TimeoutError):
        return await asyncio.wait_for(connect(store), CONNECT_SECONDS)
    return None
