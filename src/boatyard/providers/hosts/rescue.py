"""What kubeadm, RKE2 and K3s share when etcd has lost its quorum, or all of its hosts."""

from collections.abc import Sequence

from boatyard.concurrency import together
from boatyard.errors import Refused
from boatyard.ports import Stream
from boatyard.providers.hosts.config import API_PORT, Endpoint, place
from boatyard.providers.hosts.site import Notes, Reached
from boatyard.providers.hosts.waiting import if_it_answers
from boatyard.transport.etcd_copy import DATABASE, as_snapshot
from boatyard.transport.greeting import is_served_under

SUM_SECONDS = 600
WITNESSES = 2


async def copy_from(box: Reached, folder: str, *, has_node: bool) -> Stream:
    if not has_node:
        raise Refused(
            f"{box.name} has no data to go on from: its host was wiped, or it was left out of an "
            "earlier restore. Choose another member, or a snapshot."
        )
    path = f"{folder}/{DATABASE}"

    async def sum_now() -> str:
        said = await box.host.run(["sha256sum", path], step="sum etcd's data", timeout=SUM_SECONDS)
        return said.stdout.lstrip("\\").partition(" ")[0]

    async for chunk in as_snapshot(box.name, box.host.stream(path), sum_now):
        yield chunk


async def serving(
    site: Notes,
    authority: str,
    endpoint: Endpoint | None,
    servers: Sequence[Reached],
    workers: Sequence[Reached],
) -> list[str]:
    """Also as some workers see it, since it may be only Boatyard that is cut off."""
    places = {(box.host.address, API_PORT) for box in servers}
    if endpoint and endpoint.host:
        places.add((endpoint.host, endpoint.port))

    async def through(box: Reached, host: str, port: int) -> bool:
        async with box.host.dial(host, port) as near:
            return await is_served_under(authority, *near)

    async def answers(host: str, port: int) -> bool:
        asked = (
            if_it_answers(f"{site.cluster.uid}/old-api", through(box, host, port), patient=True)
            for box in workers[:WITNESSES]
        )
        route = site.environment.route(site.cluster.document)
        return any(await together([is_served_under(authority, host, port, route), *asked]))

    found = await together(answers(*each) for each in sorted(places))
    return [place(*each) for each, does in zip(sorted(places), found, strict=True) if does]
