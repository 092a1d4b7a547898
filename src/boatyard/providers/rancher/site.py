"""One cluster, with its keys and its hosts."""

import asyncio
import contextlib
import json
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_interface

from boatyard.errors import BoatyardError, NotFound
from boatyard.model.state import Machine, Membership
from boatyard.ports import Host, Kubeconfig
from boatyard.providers.hosts import shell
from boatyard.providers.hosts.config import API_PORT, loopback_of, place
from boatyard.providers.hosts.members import Answer, Roster, roster_of
from boatyard.providers.hosts.pki import encoded, kubeconfig
from boatyard.providers.hosts.routes import by_any, ways_to
from boatyard.providers.hosts.site import KEYS, Notes, Reached
from boatyard.providers.hosts.wiring import Placement, Wiring
from boatyard.providers.rancher import keys
from boatyard.providers.rancher.config import Config
from boatyard.providers.rancher.credentials import Vault
from boatyard.providers.rancher.flavour import FLAVOURS, Flavour
from boatyard.providers.rancher.options import disabled
from boatyard.providers.rancher.settings import Settings
from boatyard.spec import Pool, Role
from boatyard.transport.etcd_grpc import Client
from boatyard.transport.kube.api import KubernetesApi

JOINED = "joined"
SERVERS = (Role.ETCD, Role.CONTROL_PLANE)


class Script(shell.Script):
    package = "boatyard.providers.rancher"


def script_for(settings: Settings, owner: str, *libraries: str) -> Script:
    local = settings.loopback
    components = ["etcd"] * settings.etcd
    if settings.control:
        components += ["kube-apiserver", "kube-controller-manager"]
        components += ["kube-scheduler"] * ("scheduler" not in disabled(settings))
    return Script(
        *libraries,
        program=settings.flavour.name,
        unit=settings.unit,
        role="server" if settings.server else "agent",
        components=" ".join(components),
        data=settings.data,
        owner=owner,
        virtual_ip=settings.virtual_ip,
        loopback=f"[{local}]" if ":" in local else local,
    )


@dataclass(frozen=True)
class Facts(Wiring):
    said: dict[str, list[str]]

    @classmethod
    def parse(cls, host: str, output: str) -> "Facts":
        said: dict[str, list[str]] = defaultdict(list)
        for line in output.splitlines():
            name, _, value = line.partition(" ")
            said[name].append(value)
        addresses = [(link, ip_interface(each)) for link, each in map(str.split, said["address"])]
        return cls(host, "".join(said["machine"]), addresses, said["default"], said)

    def __getitem__(self, name: str) -> str:
        return "".join(self.said[name])

    def placement(self, settings: Settings, reached_at: str) -> Placement:
        config = settings.config
        return self.place(config.network, config.endpoint, settings.virtual_ip, reached_at)


@dataclass(frozen=True)
class Box(Reached):
    settings: Settings

    @property
    def settled(self) -> bool:
        return self.machine.membership is Membership.JOINED

    def script(self, *libraries: str) -> Script:
        return script_for(self.settings, self.owner, *libraries)

    async def facts(self) -> Facts:
        return await describe(self.host, self.script("facts").call("facts"))

    async def withdraw(self) -> None:
        """It runs nothing of the cluster's any more, and has to join again if it is to stay."""
        await self.script("running").call("withdraw").run(self.host, "stop its services", 120)


async def describe(host: Host, script: Script) -> Facts:
    return Facts.parse(host.name, await script.run(host, "describe itself"))


@dataclass(frozen=True)
class Site(Notes):
    @cached_property
    def config(self) -> Config:
        return Config.model_validate(self.cluster.spec.config)

    @property
    def flavour(self) -> Flavour:
        return FLAVOURS[self.cluster.spec.provider]

    @property
    def loopback(self) -> str:
        return loopback_of(self.config.network)

    def settings(self, pool: Pool) -> Settings:
        return Settings.of(self.cluster.document, pool)

    async def box(self, machine: Machine, pool: Pool | None = None) -> Box:
        dropped = Pool(name=machine.pool, roles=machine.roles, count=0)
        settings = self.settings(pool or self.cluster.spec.pool(machine.pool) or dropped)
        host = await self.environment.machines.host(self.cluster, machine)
        return Box(machine, host, self.cluster.uid, settings)

    async def boxes(self, *roles: Role) -> list[Box]:
        """Those with any of the roles that have been supplied, and the settled ones first."""
        boxes = []
        for machine in await self.machines():
            if any(role in machine.roles for role in roles):
                with contextlib.suppress(NotFound):
                    boxes.append(await self.box(machine))
        return sorted(boxes, key=lambda box: not box.settled)

    async def believed(self, *roles: Role) -> list[Box]:
        """Without those that may still serve the data from before a restore."""
        return [box for box in await self.boxes(*roles) if not await self.left_out(box)]

    async def keys(self, *, make: bool = False) -> keys.Keys:
        kept = await self.recall(KEYS)
        if kept is None and make:
            made = await asyncio.to_thread(keys.generate, self.flavour.name)
            kept = await self.keep_first(KEYS, json.dumps(made))
        if kept is None:
            raise BoatyardError(f"Cluster {self.cluster.name} has no control plane yet.")
        return keys.Keys(json.loads(kept))

    async def vault(self, settings: Settings) -> Vault:
        return await Vault.open(self.environment.credentials, self.cluster.project, settings)

    async def kubeconfig(self) -> Kubeconfig:
        """With no endpoint, it works only on a control-plane host."""
        texts, endpoint = (await self.keys()).texts, self.config.endpoint
        admin = {
            "client-certificate-data": encoded(texts["admin.crt"]),
            "client-key-data": encoded(texts["admin.key"]),
        }
        where = endpoint.place if endpoint else place(self.loopback, API_PORT)
        return kubeconfig(self.cluster.name, where, texts["server-ca.crt"], admin)

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator[KubernetesApi]:
        config, admin = self.config, await self.kubeconfig()
        boxes = await self.believed(Role.CONTROL_PLANE)
        # The endpoint may lead to one that is not believed.
        trusted = len(boxes) == len(await self.boxes(Role.CONTROL_PLANE))
        endpoint = config.endpoint.place if config.endpoint and trusted else None
        ways = ways_to(self, boxes, admin, config.api_access, endpoint, self.loopback)
        async with by_any(self.cluster, ways) as api:
            yield api

    async def etcd(self) -> Client:
        texts = (await self.keys()).texts
        return Client(
            texts["etcd/server-ca.crt"], texts["etcd/client.crt"], texts["etcd/client.key"]
        )

    async def roster(self, *, patient: bool = True) -> Roster[Box]:
        boxes, client = await self.believed(Role.ETCD), await self.etcd()

        async def ask(url: str, node: str, method: str, body: Answer) -> Answer:
            answer = await client.call(url, node, method, body)
            # A member is named after its node, and one suffix that is drawn at each join.
            for member in answer.get("members", ()):
                member["name"] = member["name"].rpartition("-")[0]
            return answer

        return await roster_of(self.cluster, boxes, ask, self.loopback, patient=patient)
