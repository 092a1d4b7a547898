"""An in-memory distribution whose every change first needs the word of a host on the network."""

import asyncio
import contextlib
import os

from memory_provider import MemoryDistribution
from memory_world import World

from boatyard.errors import Passing


class FarWorld(World):
    def __init__(self, home, cluster, route):
        super().__init__(home, cluster)
        self.route = route

    @contextlib.asynccontextmanager
    async def change(self, call, node="", watcher=None):
        place = self.read()["host"]
        try:
            if self.route:
                reader, writer = await asyncio.open_connection(sock=await self.route.open(*place))
            else:
                reader, writer = await asyncio.open_connection(*place)
            with contextlib.closing(writer):
                writer.write(f"{os.getpid()} {call} {node}\n".encode())
                await reader.readexactly(1)
        except (OSError, EOFError):
            raise Passing("The host does not answer.") from None
        async with super().change(call, node, watcher) as state:
            yield state


class FarDistribution(MemoryDistribution):
    def _world(self, cluster):
        environment = self.environment
        return FarWorld(environment.home, cluster.name, environment.route(cluster.document))
