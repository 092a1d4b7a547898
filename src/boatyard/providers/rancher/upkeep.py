"""New certificates and keys for RKE2 and K3s, and room for their etcd."""

import asyncio
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from boatyard.decide.upkeep.certificates import held_by
from boatyard.errors import Refused
from boatyard.model.requests import Kind
from boatyard.model.state import Machine
from boatyard.model.upkeep import ADMIN, Holders, KeyStage, KeyState
from boatyard.ports import EtcdSpace, Upkeep, Watcher
from boatyard.providers.hosts.pki import with_new_clients
from boatyard.providers.hosts.site import KEYS
from boatyard.providers.hosts.space import space_of
from boatyard.providers.rancher import encryption
from boatyard.providers.rancher.flavour import K3S, first_after
from boatyard.providers.rancher.site import SERVERS, Site
from boatyard.spec import Role
from boatyard.spec.values import Version
from boatyard.transport.kube.secrets import rewrite_all

OF_THE_CONTROL_PLANE = (
    *("api-server", "auth-proxy", "cloud-controller", "controller-manager", "scheduler"),
)
ROTATES_SUPERVISOR = ("1.29.4",)
OWN = {"admin": "client-ca", "etcd/client": "etcd/server-ca"}
"""Boatyard's own certificates, and the authority of each."""


@dataclass(frozen=True)
class RancherUpkeep(Upkeep):
    site: Site

    @property
    def lacks(self) -> Mapping[Kind, str]:
        config, lacking = self.site.config, {}
        if not (self.site.flavour.static_pods or config.secrets_encryption):
            lacking[Kind.ROTATE_ENCRYPTION_KEY] = (
                "does not encrypt its Secrets: it was created without config.secretsEncryption"
            )
        if config.datastore:
            lacking[Kind.DEFRAGMENT] = "has an external datastore, which has its own tools"
        return lacking

    @property
    def services(self) -> Holders:
        program = self.site.flavour.name
        return {
            **dict.fromkeys(OF_THE_CONTROL_PLANE, (Role.CONTROL_PLANE,)),
            **dict.fromkeys((ADMIN, "etcd", "supervisor", f"{program}-server"), SERVERS),
            **dict.fromkeys(("kubelet", "kube-proxy", f"{program}-controller"), tuple(Role)),
        }

    async def rotate_own_certificates(self) -> None:
        site = self.site
        texts = await asyncio.to_thread(with_new_clients, (await site.keys()).texts, OWN)
        await site.environment.secrets.put(site.cluster.uid, KEYS, json.dumps(texts))

    async def rotate_certificates(
        self, machine: Machine, services: Collection[str], watcher: Watcher
    ) -> None:
        # With no names, the program takes all that its release has.
        is_all = set(services) == set(held_by(machine.roles, (), self.services))
        first = first_after(Version.parse(machine.version), ROTATES_SUPERVISOR)
        if first and self.site.flavour is K3S and "supervisor" in services and not is_all:
            raise Refused(
                f"{machine.name} runs K3s {machine.version}, and the service supervisor can be "
                f"named only from {first} on. Leave it out, or upgrade first."
            )
        flags = [] if is_all else [f"--service={service}" for service in services]
        box, key = await self.site.box(machine), f"{watcher.token}/certificates"
        step = "rotate its certificates"
        await encryption.restart(self.site, box, key, step, watcher, "rotate", *flags)

    async def keys(self) -> KeyState:
        return await encryption.state(self.site)

    async def advance_keys(self, to: KeyStage, watcher: Watcher) -> None:
        await encryption.advance(self.site, to, watcher)

    async def load_keys(self, machine: Machine, watcher: Watcher) -> None:
        box, key = await self.site.box(machine), f"{watcher.token}/keys"
        work = "drop_pods" if box.settings.control else ":"
        await encryption.restart(self.site, box, key, "load the keys", watcher, work)

    async def rewrite_secrets(self, watcher: Watcher) -> int:
        async with self.site.connect() as api:
            return await rewrite_all(api.kube, watcher)

    async def readmit_keys(self, secrets: Mapping[str, str]) -> None:
        """They are inside the snapshot, and the reset takes them from there."""

    async def etcd(self) -> EtcdSpace:
        return space_of(await self.site.roster(), (await self.site.etcd()).call)
