"""A local cluster's folder, and the one way to change what runs from it."""

import asyncio
import contextlib
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from filelock import AsyncFileLock

from boatyard.errors import Passing
from boatyard.home import Home, write_private
from boatyard.processes.listening import free_ports
from boatyard.processes.units import Units
from boatyard.providers.local.layout import LAYOUT_FILE, Layout
from boatyard.providers.local.services import cluster_units

SETTLE_SECONDS = 30


class Rack:
    def __init__(self, home: Home, cluster_uid: str) -> None:
        self.home = home
        self.uid = cluster_uid
        self.folder = home.path / "local" / cluster_uid
        self.group = f"local-{cluster_uid}"
        self.units = Units(home)

    def layout(self) -> Layout | None:
        return Layout.read(self.folder)

    def disk(self, machine: str) -> Path:
        return self.home.folder("local", self.uid, "machines", machine)

    @property
    def pki(self) -> Path:
        return self.home.folder("local", self.uid, "pki")

    def free_ports(self, count: int, layout: Layout | None = None) -> list[int]:
        """Ports that no cluster of this home has, even one whose machines are off."""
        layouts = [layout, *map(Layout.read, filter(Path.is_dir, self.folder.parent.iterdir()))]
        return free_ports(count, {port for other in layouts if other for port in other.ports})

    @contextlib.asynccontextmanager
    async def edit(self) -> AsyncIterator[Layout]:
        """Change the layout. Returns once the supervisor has stopped and started what it must."""
        self.home.folder("local", self.uid)
        async with AsyncFileLock(self.folder / "lock", poll_interval=0.01):
            layout = self.layout() or Layout(port=self.free_ports(1)[0], era=self.uid)
            yield layout
            write_private(self.folder / LAYOUT_FILE, layout.model_dump_json())
            self.units.want(self.group, list(cluster_units(layout, self.folder)))
        await self._settle()

    async def remove(self) -> None:
        self.units.want(self.group, [])
        await self._settle()
        if self.folder.exists():
            await asyncio.to_thread(shutil.rmtree, self.folder)

    async def _settle(self) -> None:
        for _ in range(SETTLE_SECONDS * 20):
            if self.units.settled(self.group):
                return
            await asyncio.sleep(0.05)
        raise Passing("The supervisor is not starting and stopping processes. Run `boatyard up`.")
