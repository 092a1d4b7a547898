"""The snapshots that RKE2 and K3s take by themselves, on each etcd node's disk."""

from datetime import UTC, datetime

from boatyard.concurrency import together
from boatyard.model.records import ON_HOST, Snapshot
from boatyard.ports import Host
from boatyard.providers.hosts.site import ADOPTED
from boatyard.providers.hosts.waiting import if_it_answers
from boatyard.providers.rancher.site import Box, Site
from boatyard.spec import Role

LISTING = rb"""[ ! -d "$1" ] || find -H "$1" -maxdepth 1 -type f -printf '%s %T@ %f\n'"""


def folder(data: str, option: object) -> str:
    return option if option and isinstance(option, str) else f"{data}/server/db/snapshots"


async def on(host: Host, node: str, path: str) -> list[Snapshot]:
    said = await host.run(["sh", "-es", "--", path], step="list its snapshots", stdin=LISTING)
    rows = [line.split(" ", 2) for line in said.stdout.splitlines()]
    return [
        Snapshot(
            name=name,
            location=f"{ON_HOST}{node}{path}/{name}",
            size=int(size),
            version=None,
            taken_at=datetime.fromtimestamp(int(float(moment)), UTC),
        )
        for size, moment, name in (row for row in rows if len(row) == 3 and row[0].isdecimal())
        if not name.endswith(".part") and not name.startswith(".")
    ]


async def of(site: Site) -> dict[str, list[Snapshot]]:
    """By the nodes that answer. In a cluster that Boatyard built, its own archives serve."""

    async def ask(box: Box) -> list[Snapshot] | None:
        path = folder(box.settings.data, box.settings.options.get("etcd-snapshot-dir"))
        return await if_it_answers(box.machine.id, on(box.host, box.name, path))

    boxes = await site.boxes(Role.ETCD) if await site.recall(ADOPTED) else []
    answers = zip(boxes, await together(map(ask, boxes)), strict=True)
    return {box.name: found for box, found in answers if found is not None}
