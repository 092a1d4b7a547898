"""A driver of virtual machines for `tests.vm.pond`. It keeps the in-memory world in step."""

import base64
import json
import urllib.error
import urllib.request
from typing import ClassVar

from memory_world import World
from pydantic import SecretStr

from boatyard.errors import Busy, Refused, Unauthenticated
from boatyard.hosted.credential import Credential, Identity
from boatyard.machines.vm import MACHINE_TAG, OWNER_TAG, Vm, VmDriver, VmSettings, VmState
from boatyard.model.plan import Finding
from boatyard.model.requests import Power

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class PondCredential(Credential):
    type_name: ClassVar[str] = "pond"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("url",)

    url: str
    token: SecretStr

    def identify(self):
        return Identity(account=self.call("account"), principal="tester")

    def call(self, verb, **arguments):
        body = json.dumps({"token": self.token.get_secret_value(), **arguments}).encode()
        try:
            with _direct.open(f"{self.url}/{verb}", body) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            kind = {401: Unauthenticated, 409: Busy}.get(error.code, Refused)
            raise kind(json.load(error)) from None


class PondSettings(VmSettings):
    place_fields: ClassVar[tuple[str, ...]] = ("region",)

    region: str = "north"
    size: str = "small"
    image: str = "debian"
    spot: bool = False


class PondDriver(VmDriver):
    name = "memory-vms"
    settings_model, credential_models = PondSettings, (PondCredential,)
    has_zones, user_data_limit, user_data_gzip = True, 4096, True

    async def preflight(self, site, demand):
        if site.settings.image in await site.read(site.credential.call, "images"):
            return []
        return [Finding(id="image", evidence=f"No image {site.settings.image}.", remedy="")]

    async def find(self, site):
        return [
            Vm(
                id=each["tags"][MACHINE_TAG],
                cloud_id=each["id"],
                state=VmState(each["state"]),
                detail=each.get("detail", ""),
                private_address=each.get("private"),
                public_address=each.get("public"),
                zone=each["zone"],
                switchable=not each["spot"],
                raw=each["name"],
            )
            for each in await self._parts(site, "vm")
        ]

    async def create(self, site, order):
        if not await self._parts(site, "network"):
            await self._ask(site, "make", kind="network", tags=site.tags)
        if not await self._parts(site, "disk", order.id):
            await self._ask(site, "make", kind="disk", tags=order.tags)
        if not await self._parts(site, "vm", order.id):
            facts = {"name": order.name, "zone": order.zone, "spot": site.settings.spot}
            facts |= {
                "size": site.settings.size,
                "data": base64.b64encode(order.user_data).decode(),
            }
            await self._ask(site, "make", kind="vm", tags=order.tags, **facts)

    async def switch(self, site, vm, to):
        await self._ask(site, "switch", id=vm.cloud_id, to=to)
        with self._world(site).edit() as state:
            box = state["machines"].get(vm.raw, {})
            box["powered"] = to is not Power.STOP
            box["kubelet"] = box["powered"] and "version" in box and not box.get("hopeless")

    async def remove(self, site, ticket):
        for kind in ("vm", "disk"):
            for part in await self._parts(site, kind, ticket.id):
                await self._ask(site, "remove", id=part["id"])
        with self._world(site).edit() as state:
            # The ticket of one with no record does not have its name.
            gone = {ticket.name, *(n for n, m in state["machines"].items() if m["id"] == ticket.id)}
            state["machines"] = {n: m for n, m in state["machines"].items() if n not in gone}
            state["members"] = [name for name in state["members"] if name not in gone]

    async def sweep(self, site):
        for part in await self._parts(site, "network"):
            await self._ask(site, "remove", id=part["id"])

    async def admit(self, site, ticket, vm):
        await self._ask(site, "balance", id=vm.cloud_id, serves=True)
        with self._world(site).edit() as state:
            new = {"id": ticket.id, "powered": True, "kubelet": False}
            state["machines"].setdefault(ticket.name, new)

    async def dismiss(self, site, ticket, vm):
        await self._ask(site, "balance", id=vm.cloud_id, serves=False)
        with self._world(site).edit() as state:
            state["calls"].append(f"dismiss {ticket.name}")

    async def _ask(self, site, verb, **arguments):
        await site.write(site.credential.call, verb, region=site.settings.region, **arguments)

    async def _parts(self, site, kind, machine_id=None):
        parts = await site.read(site.credential.call, "parts", region=site.settings.region)
        ours = [each for each in parts if each["tags"].get(OWNER_TAG) == site.uid]
        ours = [each for each in ours if machine_id in (None, each["tags"].get(MACHINE_TAG))]
        return [each for each in ours if each["kind"] == kind]

    def _world(self, site):
        return World(self.environment.home, site.cluster.name)
