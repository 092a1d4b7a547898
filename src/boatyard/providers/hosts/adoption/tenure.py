"""Whether this installation still owns a cluster, and how it gives one up."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from boatyard.concurrency import together
from boatyard.errors import BoatyardError, Refused
from boatyard.model.plan import Finding
from boatyard.model.state import Machine, Membership
from boatyard.providers.hosts.adoption import rivals
from boatyard.providers.hosts.adoption.deeds import Deed, formers, published
from boatyard.providers.hosts.adoption.looking import AGENTS, Script, Seen
from boatyard.providers.hosts.site import ADOPTED, FENCED, FOUNDED, Notes
from boatyard.providers.hosts.waiting import if_it_answers
from boatyard.spec import Role
from boatyard.transport.kube.api import KubernetesApi

TRUST_SECONDS = 15
AT_ONCE, WITNESSES = 25, 5

_trusted_until: dict[str, float] = {}
_looking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def outwait_trust() -> None:
    """Until an owner that can see a new deed has read it, and has stopped its activities."""
    await asyncio.sleep(1.5 * TRUST_SECONDS)


@dataclass(frozen=True)
class Tenure:
    site: Notes
    connect: Callable[[], AbstractAsyncContextManager[KubernetesApi]]

    async def require(self) -> None:
        """Every activity keeps asking, so they share one look, which is good for a few seconds."""
        uid = self.site.cluster.uid
        async with _looking.setdefault(uid, asyncio.Lock()):
            if time.monotonic() >= _trusted_until.get(uid, 0):
                await self._look(for_rivals=False)
        if await self.site.recall(FENCED):
            raise Refused(str(self._fenced()))

    async def findings(self) -> list[Finding]:
        found = await self._look(for_rivals=bool(await self.site.recall(ADOPTED)))
        return [self._fenced()] if await self.site.recall(FENCED) else found

    async def give_up(self) -> bool:
        """Whether the cluster now shows that it is not ours. Another's deed stays as it is."""
        uid, machines = self.site.cluster.uid, await self.site.machines()
        hosts = await together((self._ask(each, patient=True) for each in machines), AT_ONCE)
        deeds = [Deed.parse(each["deed"]) for each in hosts if each]
        if answer := await self._ask_the_api(for_rivals=False, patient=True):
            deeds.append(answer[0])
        if uid in formers(deeds):
            return True
        deed = Deed(former=sorted({uid, *formers(deeds)}))

        async def sign(machine: Machine, seen: Seen | None) -> bool:
            with contextlib.suppress(BoatyardError):
                host = await self.site.environment.machines.host(self.site.cluster, machine)
                return seen is not None and await deed.sign(host, seen["deed"])
            return False

        signed = any(await together(map(sign, machines, hosts), AT_ONCE))
        with contextlib.suppress(BoatyardError):
            async with self.connect() as api:
                # It may have been silent a moment ago.
                if uid not in (await published(api.kube)).former:
                    await deed.publish(api.kube)
            signed = True
        return signed

    async def _look(self, *, for_rivals: bool) -> list[Finding]:
        """What does not answer says nothing: a dead cluster must still be repaired or deleted."""
        site, uid = self.site, self.site.cluster.uid
        if await site.recall(FENCED) or not await site.recall(FOUNDED):
            return []
        joined = [each for each in await site.machines() if each.membership is Membership.JOINED]
        servers = [each for each in joined if each.roles != [Role.WORKER]]
        workers = [each for each in joined if each.roles == [Role.WORKER]]

        async def ask_hosts(machines: Sequence[Machine]) -> tuple[Sequence[Deed], list[Finding]]:
            hosts = [each for each in await together(map(self._ask, machines)) if each]
            found = list(rivals.of_hosts(hosts)) if for_rivals else []
            return [Deed.parse(each["deed"]) for each in hosts], found

        async def ask_the_api() -> tuple[Sequence[Deed], list[Finding]]:
            if answer := await self._ask_the_api(for_rivals=for_rivals):
                return [answer[0]], answer[1]
            # The next owner may have replaced every server that we know.
            return await ask_hosts(workers[:WITNESSES])

        answers = await together([ask_hosts(servers), ask_the_api()])
        if any(uid in formers(deeds) for deeds, _ in answers):
            await site.keep_first(FENCED, "yes")
        _trusted_until[uid] = time.monotonic() + TRUST_SECONDS
        return [finding for _, found in answers for finding in found]

    async def _ask(self, machine: Machine, *, patient: bool = False) -> Seen | None:
        async def question() -> Seen:
            host = await self.site.environment.machines.host(self.site.cluster, machine)
            seen = Seen(host.name)
            seen.hear(await Script().call("tenure", *AGENTS).run(host, "say who owns it"))
            return seen

        return await if_it_answers(f"deed/{machine.id}", question(), patient=patient)

    async def _ask_the_api(
        self, *, for_rivals: bool, patient: bool = False
    ) -> tuple[Deed, list[Finding]] | None:
        async def question() -> tuple[Deed, list[Finding]]:
            async with self.connect() as api:
                found = await rivals.deployments(api.kube) if for_rivals else []
                deed = await published(api.kube)
            return deed, list(rivals.of_deployments(found, rivals.UPGRADER))

        who = f"deed/{self.site.cluster.uid}"
        return await if_it_answers(who, question(), patient=patient)

    def _fenced(self) -> Finding:
        name = self.site.cluster.name
        return Finding(
            id="fenced",
            evidence=f"Cluster {name} has been released or taken over, so this installation "
            "changes nothing in it.",
            remedy=f"`boatyard release {name}` forgets it here, and leaves it as it is.",
        )
