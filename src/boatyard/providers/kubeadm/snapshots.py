"""Saves and tests snapshots on a control-plane host, which has an etcd of the cluster's version."""

import contextlib
import functools
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from boatyard.errors import BoatyardError, HostFailed, Passing
from boatyard.ports import Stream
from boatyard.providers.hosts.waiting import first_of
from boatyard.providers.kubeadm import etcd_tools, members
from boatyard.providers.kubeadm.paths import STATE
from boatyard.providers.kubeadm.site import Box, Site

FOLDER = f"{STATE}/snapshots"
LONGEST_SECONDS = 3600


async def save(site: Site) -> Stream:
    roster = await members.roster(site)
    leader = next((member.name for member in roster.members if member.leader), None)
    if leader is None:
        raise Passing("etcd has no leader.")
    # The leader is never behind. Any host that we can work on will do if its own does not answer.
    boxes = [box for box in await site.boxes(control=True) if box.name == leader]
    box = await _first_able(site, f"save/{leader}", [*boxes, roster.vantage])
    async with _scratch(box) as folder:
        script = box.script("snapshots").call("save", folder)
        await script.run(box.host, "save a snapshot", LONGEST_SECONDS)
        async for chunk in box.host.stream(f"{folder}/snapshot.db"):
            yield chunk


async def verify(site: Site, snapshot: Stream) -> int:
    box = await _first_able(site, "verify", await site.boxes(control=True))
    async with _scratch(box) as folder:
        await box.host.put(f"{folder}/snapshot.db", snapshot, 0o600)
        script = box.script("snapshots").call("read_back", folder)
        said = await script.run(box.host, "read the snapshot back", LONGEST_SECONDS)
    keys: int = json.loads(said).get("count", 0)
    if not keys:
        raise BoatyardError("The snapshot holds no Kubernetes objects.")
    return keys


async def _first_able(site: Site, purpose: str, boxes: list[Box]) -> Box:
    async def able(box: Box, _: AsyncExitStack) -> Box:
        await box.script("snapshots").call("find_etcd").run(box.host, "find etcd's programs")
        return box

    if not boxes:
        raise BoatyardError(f"Cluster {site.cluster.name} has no control-plane host to do that on.")
    await etcd_tools.provide(site, list({box.name: box for box in boxes}.values()))
    ways = {f"Host {box.host.name}": functools.partial(able, box) for box in boxes}
    return await first_of(f"{site.cluster.uid}/{purpose}", ways, AsyncExitStack())


@contextlib.asynccontextmanager
async def _scratch(box: Box) -> AsyncIterator[str]:
    """A folder of its own for each try, since a snapshot waits for no job and tries may overlap."""
    folder = f"{FOLDER}/{secrets.token_hex(8)}"
    try:
        yield folder
    finally:
        with contextlib.suppress(HostFailed):
            await box.host.run(["rm", "-rf", folder], step="remove its copy of a snapshot")
