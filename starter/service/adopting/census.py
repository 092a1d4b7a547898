"""Finds the host of every node, and the node of every host. It changes nothing."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from boatyard.concurrency import together
from boatyard.errors import HostFailed, Refused
from boatyard.model.plan import Finding
from boatyard.ports import Host
from boatyard.providers.hosts.adoption import accounting, deeds, looking, rivals
from boatyard.providers.hosts.adoption.adopter import Adopter, Resident
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.kubeadm.adoption.adopter import KubeadmAdopter
from boatyard.providers.rancher.adoption.adopter import RancherAdopter
from boatyard.spec import Role
from boatyard.transport.kube import tunnel
from boatyard.transport.kube.api import KubernetesApi
from boatyard.transport.kube.client import Object

AT_ONCE = 25


def adopter_for(provider: str) -> Adopter | None:
    if provider == "kubeadm":
        return KubeadmAdopter()
    return RancherAdopter(provider) if provider in ("rke2", "k3s") else None


@dataclass
class Census:
    adopter: Adopter
    nodes: list[Object] = field(default_factory=list)
    in_cluster: deeds.Deed = field(default_factory=deeds.Deed)
    residents: list[Resident] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    async def visit(self, hosts: Sequence[Host]) -> list[Seen | None]:
        """None for one that does not answer, which is a finding."""

        async def one(host: Host) -> Seen | None:
            try:
                seen = await looking.look(host)
                if seen.provider == self.adopter.provider:
                    await looking.read(host, seen, self.adopter.paths)
            except HostFailed as error:
                self.findings.append(accounting.unaccounted(str(error), "Every host must answer."))
                return None
            return seen

        return await together(map(one, hosts), AT_ONCE)

    def serves(self, seen: Seen | None) -> bool:
        if not seen or seen.provider != self.adopter.provider:
            return False
        return Role.CONTROL_PLANE in self.adopter.roles(seen)

    @contextlib.asynccontextmanager
    async def entered(self, host: Host, seen: Seen) -> AsyncIterator[KubernetesApi]:
        """Through a server, with a certificate from the authority that it holds."""
        if not self.serves(seen):
            raise Refused(f"Host {host.name} has no control plane. Name a host that has.")
        async with tunnel.connect_through(host, self.adopter.enter(seen)) as api:
            self.nodes = await api.kube.items("/api/v1/nodes")
            self.in_cluster = await deeds.published(api.kube)
            await self.adopter.read_cluster(api.kube)
            running = await rivals.deployments(api.kube)
            self.findings += rivals.of_deployments(running, rivals.UPGRADER, rivals.CLUSTER_AGENT)
            yield api

    def settle(self, host: Host, seen: Seen | None) -> Resident | None:
        """A host with nothing installed is a spare."""
        if not seen or not seen.unit:
            return None
        node = accounting.node_on(seen, self.nodes)
        if not node or seen.provider != self.adopter.provider:
            self.findings.append(accounting.of_a_stranger(seen))
            return None
        self.residents.append(resident := Resident(host, seen, node))
        self.residents.sort(key=lambda each: each.name)
        return resident

    @property
    def strays(self) -> list[Object]:
        settled = {each.name for each in self.residents}
        return [node for node in self.nodes if node["metadata"]["name"] not in settled]

    def conclude(self) -> None:
        self.findings += map(accounting.of_a_stray, self.strays)
        self.findings += rivals.of_hosts(each.seen for each in self.residents)
        for resident in self.residents:
            self.findings += self.adopter.findings(resident)
            if resident.seen["busy"]:
                evidence = f"A job of Boatyard's still runs on {resident.name}."
                self.findings.append(Finding(id="busy", evidence=evidence, remedy="Let it end."))


def distinct(findings: Sequence[Finding]) -> list[Finding]:
    """The blockers first."""
    found = {(each.id, each.evidence): each for each in findings}
    return sorted(found.values(), key=lambda each: not each.blocks)
