"""etcd's programs, which an adopted host lacks until its first upgrade."""

import contextlib
from collections.abc import Sequence

from boatyard.concurrency import together
from boatyard.errors import HostFailed
from boatyard.providers.hosts.site import ADOPTED
from boatyard.providers.hosts.waiting import if_it_answers
from boatyard.providers.kubeadm import catalogue
from boatyard.providers.kubeadm.paths import STATE
from boatyard.providers.kubeadm.site import Box, Site
from boatyard.releases.delivery import deliver


class _Unwatched:
    token = ""

    def note(self, waiting_for: str) -> None:
        pass

    async def guard(self) -> None:
        pass


async def provide(site: Site, boxes: Sequence[Box]) -> None:
    """A host that is down is passed over, as the work that follows passes over it."""

    async def to(box: Box) -> None:
        facts = await if_it_answers(box.machine.id, box.facts())
        if not facts or facts.owner != box.owner or not facts.version:
            return
        with contextlib.suppress(HostFailed):
            await box.script("snapshots").call("find_etcd").run(box.host, "find etcd's programs")
            return
        release = await catalogue.release(site.config.source, facts.version, facts.arch)
        file = release.programs["etcd"]
        await deliver(box.host, [file], f"{STATE}/inbox", site.environment.watcher or _Unwatched())
        script = box.script("staging", version=facts.version)
        script.call("receive", file.sha256, "archive", file.name).call("offer", "etcd", file.sha256)
        await script.run(box.host, "unpack etcd's programs")

    if await site.recall(ADOPTED):
        await together(map(to, boxes))
