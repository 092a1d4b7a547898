"""One cluster's hosts: what its spec lists, what it holds, and the way to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from boatyard.errors import HostFailed, NotFound, Refused
from boatyard.machines.ssh.credentials import SshCredential, open_for, revealed
from boatyard.machines.ssh.settings import DRIVER, Hop, Listing, Policy, SshSettings
from boatyard.model.claims import Claim
from boatyard.model.records import ClusterRecord
from boatyard.model.state import Machine
from boatyard.ports import Environment, Secrets
from boatyard.transport import ssh

if TYPE_CHECKING:
    from boatyard.transport.ssh.host import SshHost

LOG_IN = "answer over SSH"


@dataclass(frozen=True)
class Held:
    claim: Claim
    listing: Listing
    unwanted: str | None


@dataclass(frozen=True)
class _Recorded:
    """Among the cluster's secrets, so they last as long as it does."""

    secrets: Secrets
    cluster_uid: str
    depth: str

    async def get(self, place: str) -> str | None:
        return await self.secrets.get(self.cluster_uid, self._name(place))

    async def keep_first(self, place: str, key: str) -> str:
        return await self.secrets.keep_first(self.cluster_uid, self._name(place), key)

    def _name(self, place: str) -> str:
        return f"ssh-key/{self.depth}/{place}"


@dataclass(frozen=True)
class _Unrecorded:
    """For the plan of a cluster that does not exist, which leaves nothing behind."""

    async def get(self, place: str) -> str | None:
        return None

    async def keep_first(self, place: str, key: str) -> str:
        return key


@dataclass
class Fleet:
    environment: Environment
    cluster: ClusterRecord

    @cached_property
    def listed(self) -> dict[str, Listing]:
        """By address and port, which a change of jump host leaves as they are."""
        pools = [p for p in self.cluster.spec.pools if p.machine and p.machine.driver == DRIVER]
        return {each.place: each for p in pools for each in SshSettings.of(p).listings(p.name)}

    def place_of(self, listing: Listing) -> str:
        """In two sites, one private address is two machines."""
        site = self.cluster.spec.site
        return f"{listing.route} in site {self.cluster.project}/{site}" if site else listing.route

    async def held(self) -> list[Held]:
        claims = await self.environment.claims.held(self.cluster.uid)
        # Those of other drivers name theirs.
        return [await self._held(claim) for claim in claims if "driver" not in claim.listing]

    async def find(self, instance_id: str) -> Held | None:
        claim = await self.environment.claims.of(self.cluster.uid, instance_id)
        return await self._held(claim) if claim else None

    async def of(self, machine: Machine) -> Held:
        if held := await self.find(machine.id):
            return held
        raise NotFound(
            f"Node {machine.name} has no host yet. `boatyard apply` gives it one that is fit."
        )

    async def host(self, listing: Listing, node: str | None = None) -> "SshHost":
        name = f"{node} ({listing.label})" if node else listing.label
        try:
            jump = await self.through(listing.jump, listing)
            endpoint, credential = await self._endpoint(listing, listing, "host", jump)
        except (Refused, NotFound) as error:
            raise HostFailed(name, LOG_IN, as_cause(error)) from None
        password = revealed(credential.sudo_password)
        return ssh.connect(ssh.Target(name, endpoint, listing.sudo, password))

    async def through(
        self, hops: Sequence[Hop], policy: Policy | None = None
    ) -> ssh.Endpoint | None:
        """The last of these jump hosts, by way of the others."""
        endpoint = None
        for depth, hop in enumerate(hops):
            endpoint, _ = await self._endpoint(policy or Policy(), hop, f"jump{depth}", endpoint)
        return endpoint

    async def ask(self, listing: Listing, script: str, step: str, node: str | None = None) -> str:
        return await (await self.host(listing, node)).ask(script, step=step)

    async def silence(self, listing: Listing, node: str | None = None) -> HostFailed | None:
        try:
            await self.ask(listing, "true", LOG_IN, node)
        except HostFailed as error:
            return error
        return None

    async def _held(self, claim: Claim) -> Held:
        kept = Listing.model_validate(claim.listing)
        listed = self.listed.get(kept.place)
        if listed is None:
            return Held(claim, kept, "is no longer among the pool's hosts")
        # The claim stays with its pool until the host has been cleaned.
        current = listed.model_copy(update={"pool": kept.pool})
        if current != kept:
            await self.environment.claims.relist(
                self.cluster, claim, current.model_dump(mode="json")
            )
        moved = f"is now among the hosts of pool {listed.pool}"
        return Held(claim, current, None if listed.pool == kept.pool else moved)

    async def _endpoint(
        self, policy: Policy, hop: Hop, depth: str, jump: ssh.Endpoint | None
    ) -> tuple[ssh.Endpoint, SshCredential]:
        environment, cluster = self.environment, self.cluster
        credential = await open_for(
            environment.credentials, cluster.project, hop.credential, SshCredential, hop.address
        )
        trust: ssh.Pinned | ssh.KnownHosts | ssh.FirstUse
        if hop.host_key:
            trust = ssh.Pinned(hop.host_key)
        elif credential.known_hosts:
            trust = ssh.KnownHosts(credential.known_hosts)
        elif not policy.trust_on_first_use:
            raise Refused(
                f"There is no key for {hop.place}, and trustOnFirstUse is off. "
                f"Give it a hostKey, or give credential {hop.credential} knownHosts."
            )
        elif cluster.revision:
            trust = ssh.FirstUse(_Recorded(environment.secrets, cluster.uid, depth))
        else:
            trust = ssh.FirstUse(_Unrecorded())
        login = credential.login(hop.user)
        route = environment.route(cluster.document)
        return ssh.Endpoint(hop.address, login, trust, hop.port, jump, route=route), credential


def as_cause(error: Exception) -> str:
    return f"{str(error)[0].lower()}{str(error)[1:]}"
