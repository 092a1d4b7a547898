"""Restores a snapshot. Each step ends on every member before the next begins on any, so that no
member with the old data ever runs beside one with the new."""

import asyncio
import contextlib
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from boatyard.concurrency import together
from boatyard.errors import BoatyardError, HostFailed, Passing
from boatyard.model.state import Membership
from boatyard.ports import Stream
from boatyard.providers.hosts.config import PEER_PORT, place
from boatyard.providers.hosts.members import refuse_two_clusters
from boatyard.providers.hosts.waiting import if_it_answers
from boatyard.providers.kubeadm import encryption, etcd_tools, members, routes, snapshots
from boatyard.providers.kubeadm.facts import JOINED
from boatyard.providers.kubeadm.site import Box, Site
from boatyard.transport.etcd_revision import beyond

START_SECONDS = 120


@dataclass(frozen=True)
class Restore:
    site: Site
    snapshot: Callable[[], Stream]
    era: str
    revision: int
    peers: dict[str, str]
    boxes: list[Box]
    older: Mapping[str, str] = field(default_factory=dict)
    """The version that each of these nodes goes back to."""

    async def on_members(self, function: str, step: str) -> None:
        await together(
            box.script("snapshots")
            .call(function, self.era)
            .job(box.host, f"{self.era}/{function}", step)
            for box in self.boxes
        )


def era_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:16]


async def begin(site: Site, snapshot: Callable[[], Stream], token: str) -> Restore:
    """The members and the revision are settled once, so that every step and try agrees on them."""
    era = era_of(token)
    boxes, name = await site.boxes(control=True), f"restore/{era}"
    kept = await site.recall(name)
    if kept is None:
        await etcd_tools.provide(site, boxes)
        peers = await _peers(boxes)
        await refuse_two_clusters(boxes, peers)
        settled = {"peers": peers, "revision": await _revision(site)}
        kept = await site.keep_first(name, json.dumps(settled))
    plan = json.loads(kept)
    boxes = [box for box in boxes if box.name in plan["peers"]]
    return Restore(site, snapshot, era, plan["revision"], plan["peers"], boxes)


async def unpack(restore: Restore) -> None:
    folder = f"{snapshots.FOLDER}/{restore.era}"
    everyone = ",".join(f"{name}={url}" for name, url in restore.peers.items())

    async def on(box: Box) -> None:
        await box.host.put(f"{folder}/snapshot.db", restore.snapshot(), 0o600)
        script = box.script("snapshots", version=restore.older.get(box.name)).call(
            "unpack", folder, restore.era, str(restore.revision), everyone, restore.peers[box.name]
        )
        try:
            await script.job(box.host, f"{restore.era}/unpack", "unpack the snapshot")
        except Passing:
            raise
        except HostFailed:
            await remove_copy(box)
            raise
        # A job that an earlier try had finished has not seen this try's copy.
        await remove_copy(box)

    async def remove_copy(box: Box) -> None:
        await box.host.run(["rm", "-rf", folder], step="remove its copy of a snapshot")

    await together(map(on, restore.boxes))


async def halt(restore: Restore) -> None:
    await together(encryption.place(restore.site, box) for box in restore.boxes)
    for box in await restore.site.boxes(control=True):
        await restore.site.set_left_out(box, box.name not in restore.peers)
    await restore.on_members("halt", "stop the control plane")


async def switch(restore: Restore) -> None:
    await restore.on_members("switch", "start on the restored data")
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            async with routes.connect(restore.site):
                return
        except Passing:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(1)


async def wake_workers(restore: Restore) -> None:
    """A kubelet registers only as it starts, and the snapshot may be older than its node."""

    async def wake(box: Box) -> None:
        # One that is down does the same when it comes back.
        with contextlib.suppress(HostFailed):
            command = ["systemctl", "try-restart", "kubelet"]
            await box.host.run(command, step="restart its kubelet")

    workers = await restore.site.boxes(control=False)
    await together(wake(box) for box in workers if box.name not in restore.older)


async def discard(restore: Restore) -> None:
    await restore.on_members("discard", "remove the data that was replaced")


Steps = dict[str, Callable[[Restore], Awaitable[None]]]
STEPS: Steps = {
    "Unpack the snapshot for each etcd member": unpack,
    "Stop the control plane": halt,
    "Start the control plane on the restored data": switch,
    "Restart the workers' kubelets": wake_workers,
    "Remove the data that was replaced": discard,
}


async def _peers(boxes: list[Box]) -> dict[str, str]:
    """A host that is down or wiped is left out, and joins again when it is repaired."""

    async def peer(box: Box) -> str | None:
        facts = await if_it_answers(box.machine.id, box.facts(), patient=True)
        if not facts or facts.phase != JOINED or facts.owner != box.owner:
            return None
        address = facts.placement(box.settings, box.host.address).address
        return f"https://{place(address, PEER_PORT)}"

    boxes = [box for box in boxes if box.machine.membership is not Membership.LEAVING]
    found = zip(boxes, await together(map(peer, boxes)), strict=True)
    if peers := {box.name: url for box, url in found if url}:
        return peers
    raise BoatyardError("No control-plane host that still has its node answers. Bring one back.")


async def _revision(site: Site) -> int:
    peak = 0
    with contextlib.suppress(BoatyardError):
        peak = max(seat.revision for seat in (await members.roster(site)).seats)
    return beyond(peak)
