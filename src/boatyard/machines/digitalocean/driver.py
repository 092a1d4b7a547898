"""The `digitalocean` machine driver."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from boatyard.machines.digitalocean import addons, belongings, calls, creating, droplets, preflight
from boatyard.machines.digitalocean.credential import DigitalOceanCredential
from boatyard.machines.digitalocean.settings import DATACENTER, DigitalOceanSettings, Site
from boatyard.machines.vm import Order, Ticket, Vm, VmDriver
from boatyard.machines.vm.addons import Setting
from boatyard.machines.vm.sent import Sent
from boatyard.model.plan import Finding
from boatyard.model.profile import ApiObject
from boatyard.model.requests import Power
from boatyard.model.shipped import Shipped
from boatyard.ports import Demand
from boatyard.spec import Pool, Problem
from boatyard.spec.problems import quoted


class DigitalOceanDriver(VmDriver[DigitalOceanSettings, DigitalOceanCredential]):
    name = "digitalocean"
    label = "DigitalOcean"
    description = "Droplets in a DigitalOcean team"
    settings_model = DigitalOceanSettings
    credential_models = (DigitalOceanCredential,)
    needs = ("pydo",)
    has_zones = True
    addon_names = addons.NAMES
    user_data_limit = 64 * 1024

    @classmethod
    def problems(cls, pool: Pool, settings: DigitalOceanSettings) -> Iterator[Problem]:
        zones = pool.zones or ()
        if not zones and not settings.region:
            advice = "Add a region such as fra1, or list datacenters as the pool's zones."
            yield Problem(("machine",), "it names no datacenter.", advice)
        if zones and settings.region and settings.region not in zones:
            yield Problem(("machine", "region"), "it is not among the zones.", "Leave it out.")
        for number, zone in enumerate(zones):
            if not re.fullmatch(DATACENTER, zone, re.ASCII):
                message = f"{quoted(zone)} is not a datacenter."
                yield Problem(("zones", number), message, "Write one like fra1.")

    async def describe_place(self, site: Site, pool: Pool) -> ApiObject:
        return ApiObject.infrastructure("DOCluster", region=site.settings.datacenters(pool)[0])

    def cloud_addons(self, setting: Setting[DigitalOceanSettings]) -> Sequence[Shipped]:
        return addons.addons(setting)

    def cloud_secrets(self, site: Site, pools: Sequence[DigitalOceanSettings]) -> dict[str, Any]:
        return addons.secret_values(site)

    async def preflight(self, site: Site, demand: Demand) -> list[Finding]:
        return await preflight.check(site, demand)

    async def find(self, site: Site) -> list[Vm]:
        found: dict[str, Vm] = {}
        for droplet in await droplets.owned(site):
            vm = droplets.as_vm(site, droplet)
            # Of twins, the one on record is the node.
            if vm.id not in found or (await Sent.recall(site, vm.id)).cloud_id == vm.cloud_id:
                found[vm.id] = vm
        return list(found.values())

    async def create(self, site: Site, order: Order) -> None:
        await creating.create(site, order)

    async def admit(self, site: Site, ticket: Ticket, vm: Vm) -> None:
        await creating.remove_twins(site)

    async def switch(self, site: Site, vm: Vm, to: Power) -> None:
        number = int(vm.cloud_id)
        if to is Power.STOP:
            await droplets.stop(site, number)
        else:
            # Its `reboot` is only a request to the system, which one that hangs ignores.
            await droplets.act(site, number, "power_on" if to is Power.START else "power_cycle")

    async def remove(self, site: Site, ticket: Ticket) -> None:
        await creating.remove(site, ticket)

    async def lookup(self, site: Site, provider_id: str) -> Vm | None:
        scheme, _, number = provider_id.partition("://")
        if scheme != "digitalocean" or not number.isdecimal():
            return None
        droplet = await calls.get(site, "droplets.get", "droplet", int(number))
        return droplets.as_vm(site, droplet) if droplet else None

    async def discard(self, site: Site, vm: Vm) -> None:
        await calls.change(site, "droplets.destroy", int(vm.cloud_id))

    async def size(self, site: Site) -> dict[str, str] | None:
        if not (found := (await preflight.sizes(site)).get(site.settings.size)):
            return None
        size = {"cpu": str(found["vcpus"]), "memory": f"{found['memory']}Mi"}
        if (gpus := found.get("gpu_info")) and gpus["model"].startswith("nvidia"):
            size["nvidia.com/gpu"] = str(gpus["count"])
        return size

    async def sweep(self, site: Site) -> None:
        await belongings.remove_all(site)
