"""One Boatyard: its home, its store, and the processes that share them."""

import asyncio
import contextlib
import logging
import secrets
import socket
import uuid
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Self
from urllib.parse import quote

from boatyard.errors import BoatyardError, Passing
from boatyard.home import Home
from boatyard.model.records import ClusterRecord, Process
from boatyard.ports import Environment
from boatyard.runtime.managed import Managed
from boatyard.runtime.own_state.keys import ensure_master_key
from boatyard.runtime.supplied import SuppliedMachines
from boatyard.store import Store
from boatyard.transport.sites.route import SiteRoute

ANNOUNCE_SECONDS = 3
# Each look-up of a name takes one, even after its caller gave up. Python allows six on two cores.
MOST_THREADS = 256
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Installation:
    home: Home
    store: Store

    @classmethod
    async def open(cls, home: Home) -> Self:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MOST_THREADS))
        await asyncio.to_thread(ensure_master_key, home)
        return cls(home, await Store.open(home.database_url, home.master_keys))

    @property
    def environment(self) -> Environment:
        store = self.store
        machines = SuppliedMachines(store, lambda: self.environment)
        return Environment(
            self.home,
            store.secrets,
            store.credentials,
            store.budgets,
            machines,
            store.claims,
            partial(SiteRoute, store.tunnels),
        )

    def managed(self, record: ClusterRecord) -> Managed:
        return Managed(record, self.store, self.environment)

    async def cluster(self, project: str, name: str, *, deleted_too: bool = False) -> Managed:
        return self.managed(await self.store.clusters.named(project, name, deleted_too=deleted_too))

    @contextlib.asynccontextmanager
    async def scratch(self) -> AsyncIterator["Installation"]:
        """With these credentials and no cluster, for looking at one without keeping a record."""
        with self.home.scratch() as folder:
            url = f"sqlite:///{quote(folder)}/scratch.db"
            with contextlib.closing(await Store.open(url, secrets.token_urlsafe(32))) as store:
                store.credentials, store.budgets = self.store.credentials, self.store.budgets
                store.processes = self.store.processes
                store.sites, store.tunnels = self.store.sites, self.store.tunnels
                yield Installation(self.home, store)

    async def has_worker(self) -> bool:
        return any(process.role == "worker" for process in await self.store.processes.running())

    @contextlib.asynccontextmanager
    async def present_as(self, role: str) -> AsyncIterator[None]:
        """Keep this process on the list of those that are running."""
        me, process = (
            str(uuid.uuid4()),
            Process(role=role, host=socket.gethostname(), home_id=self.home.id),
        )

        async def announce() -> None:
            key = self.store.master_keys.sealer.refresh()
            await self.store.processes.announce(
                me, process.model_copy(update={"master_key": key.id})
            )

        async def keep_announcing() -> None:
            while True:
                await asyncio.sleep(ANNOUNCE_SECONDS)
                try:
                    await announce()
                except (BoatyardError, OSError) as error:
                    log.warning("%s", error)

        await announce()
        announcing = asyncio.create_task(keep_announcing())
        try:
            yield
        finally:
            announcing.cancel()
            with contextlib.suppress(Passing):
                await self.store.processes.withdraw(me)
