"""Saves a snapshot, and restores one: all servers stop, one is reset from it, and the others join
that one afresh."""

import contextlib
import hashlib
import json
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from boatyard.concurrency import together
from boatyard.errors import BoatyardError, HostFailed, Passing
from boatyard.model.state import Membership
from boatyard.ports import Stream
from boatyard.providers.hosts.members import reached, refuse_two_clusters
from boatyard.providers.hosts.waiting import if_it_answers
from boatyard.providers.rancher.joining import lay_out
from boatyard.providers.rancher.registration import AT_ONCE, Doors, pointer
from boatyard.providers.rancher.site import JOINED, SERVERS, Box, Site
from boatyard.spec import Role
from boatyard.transport.etcd_revision import beyond, moved_forward


async def save(site: Site) -> Stream:
    """Straight from the leader, which is never behind. It needs no room on any host."""
    roster = await site.roster()
    leader = next((seat for seat in roster.seats if seat.member.leader), None)
    if leader is None:
        raise Passing("etcd has no leader.")
    async with reached(roster.vantage, leader.address) as url:
        async for chunk in (await site.etcd()).snapshot(url, leader.member.name):
            yield chunk


@dataclass(frozen=True)
class Restore:
    site: Site
    snapshot: Callable[[], Stream]
    era: str
    servers: list[Box]
    """The one that is reset, then the others in the order in which they join it."""

    async def on(self, box: Box, step: str, function: str, *words: str) -> None:
        patience = str(int(self.site.cluster.spec.node_timeout.total_seconds()))
        script = box.script("running", "restoring").call("during", self.era, patience)
        await script.call(function, *words).job(box.host, f"{self.era}/{function}", step)


def era_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:16]


async def begin(site: Site, snapshot: Callable[[], Stream], token: str) -> Restore:
    """The servers are settled once, so that every step and try agrees on them."""
    era = era_of(token)
    boxes = {box.name: box for box in await site.boxes(*SERVERS)}
    kept = await site.recall(f"restore/{era}")
    if kept is None:
        names = await _order(list(boxes.values()))
        kept = await site.keep_first(f"restore/{era}", json.dumps(names))
    return Restore(site, snapshot, era, [boxes[name] for name in json.loads(kept)])


async def upload(restore: Restore) -> None:
    path = f"{restore.site.flavour.state}/snapshots/{restore.era}"
    moved = moved_forward(restore.snapshot(), beyond(), restore.site.environment.home.path)
    await restore.servers[0].host.put(path, moved, 0o600)


async def halt(restore: Restore) -> None:
    present = [box.name for box in restore.servers]
    # A reset is refused while any file names a server, as the old manager's do.
    await together(lay_out(restore.site, box, restore.era) for box in restore.servers)
    for box in await restore.site.boxes(*SERVERS):
        await restore.site.set_left_out(box, box.name not in present)
    await together(restore.on(box, "stop its services", "halt") for box in restore.servers)


async def reset(restore: Restore) -> None:
    first = restore.servers[0]
    await restore.on(first, "restore the snapshot", "restore", pointer(first.settings, None))


async def rejoin(restore: Restore) -> None:
    """One at a time, as etcd takes them. One that fails is left for a repair."""
    site, (first, *others) = restore.site, restore.servers
    url, failures, serving = await Doors(site, []).url_of(first), [], first.settings.control
    for box in others:
        if await site.left_out(box):
            continue
        try:
            await restore.on(box, "join the restored etcd", "rejoin", pointer(box.settings, url))
        except Passing:
            raise
        except HostFailed as error:
            failures.append(error)
            await _leave_out(site, box)
        else:
            serving = serving or box.settings.control
    if failures and not serving:
        raise failures[0]


async def wake_workers(restore: Restore, but: Collection[str] = ()) -> None:
    await wake(restore.site, but)


async def wake(site: Site, but: Collection[str] = ()) -> None:
    """A kubelet registers only as it starts, and the snapshot may be older than its node."""
    workers = [box for box in await site.boxes(Role.WORKER) if not box.settings.server]
    await (await Doors.of(site)).tell([box for box in await site.believed(*Role) if box.settled])

    async def restart(box: Box) -> None:
        # One that is down does the same when it comes back.
        with contextlib.suppress(HostFailed):
            await box.script("running").call("restart").run(box.host, "restart its service", 120)

    await together((restart(box) for box in workers if box.name not in but), AT_ONCE)


async def discard(restore: Restore) -> None:
    boxes = [box for box in restore.servers if not await restore.site.left_out(box)]
    await together(restore.on(box, "remove the data that was replaced", "discard") for box in boxes)


STEPS: dict[str, Callable[[Restore], Awaitable[None]]] = {
    "Copy the snapshot to one etcd node": upload,
    "Stop every server": halt,
    "Reset that node from the snapshot, and start it": reset,
    "Join the other servers to it": rejoin,
    "Restart the workers' services": wake_workers,
    "Remove the data that was replaced": discard,
}


async def _order(servers: list[Box]) -> list[str]:
    """A host that is down or wiped is left out, and joins again when it is repaired."""

    async def has_its_node(box: Box) -> bool:
        facts = await if_it_answers(box.machine.id, box.facts(), patient=True)
        return facts is not None and facts["phase"] == JOINED and facts["owner"] == box.owner

    staying = [box for box in servers if box.machine.membership is not Membership.LEAVING]
    answers = await together(map(has_its_node, staying))
    # The control plane before the rest of etcd, whose nodes cannot finish starting without it.
    able = [box for box, has in zip(staying, answers, strict=True) if has]
    able.sort(key=lambda box: not box.settings.control)
    first = next((box for box in able if box.settings.etcd), None)
    if first is None or not able[0].settings.control:
        role = Role.CONTROL_PLANE if first else Role.ETCD
        raise BoatyardError(f"No {role} host that still has its node answers. Bring one back.")
    names = [first.name, *(box.name for box in able if box is not first)]
    await refuse_two_clusters([box for box in servers if box.settings.etcd], names)
    return names


async def _leave_out(site: Site, box: Box) -> None:
    """With the learner that it may have left, since etcd takes only one at a time."""
    await site.set_left_out(box, True)
    with contextlib.suppress(BoatyardError):
        await box.script("running").call("hold").run(box.host, "stop serving")
        roster = await site.roster()
        await roster.remove(roster.held_by(box.name))
        await box.withdraw()
