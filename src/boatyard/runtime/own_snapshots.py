"""The snapshots that a distribution takes by itself, which stay on their hosts."""

import asyncio
import tempfile
import zipfile
import zlib
from typing import TYPE_CHECKING

from boatyard.errors import Refused
from boatyard.model.records import Life, Snapshot
from boatyard.ports import Distribution, Stream
from boatyard.snapshots.streams import closing

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed

CHUNK = 1 << 20


async def refresh(cluster: "Managed") -> None:
    """They come and go by its schedule. Those of a host that is silent stay listed."""
    record, shelf = cluster.record, cluster.store.snapshots
    machines = {each.name for each in await cluster.machines()}
    if record.life is not Life.CREATED or not machines:
        return
    if not isinstance(cluster.provider, Distribution):
        return
    by_node = await cluster.provider.own_snapshots(record)
    found = {each.name: each for listed in by_node.values() for each in listed}
    for known in await shelf.of(record.uid):
        if found.pop(known.name, None) or not known.on_host:
            continue
        if known.on_host[0] in by_node or known.on_host[0] not in machines:
            await shelf.forget(record.uid, known.name)
    for snapshot in found.values():
        await shelf.save(record.uid, snapshot)


async def content(cluster: "Managed", snapshot: Snapshot) -> Stream:
    assert snapshot.on_host
    node, path = snapshot.on_host
    host = await cluster.environment.machines.host(cluster.record, await cluster.machine(node))
    async with closing(host.stream(path)) as stream:
        if not path.endswith(".zip"):
            async for chunk in stream:
                yield chunk
            return
        # It has no name, since it holds every Secret.
        with tempfile.TemporaryFile(dir=cluster.environment.home.path) as file:
            async for chunk in stream:
                await asyncio.to_thread(file.write, chunk)
            try:
                with zipfile.ZipFile(file) as packed, packed.open(packed.namelist()[0]) as inner:
                    while chunk := await asyncio.to_thread(inner.read, CHUNK):
                        yield chunk
            except (zipfile.BadZipFile, zlib.error, IndexError):
                raise Refused(f"{path} on {node} is damaged. Choose another snapshot.") from None
