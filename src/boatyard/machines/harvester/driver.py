"""The `harvester` machine driver."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from boatyard.machines.harvester import addons, api, checks, finding, life
from boatyard.machines.harvester.api import Site
from boatyard.machines.harvester.credential import HarvesterCredential
from boatyard.machines.harvester.objects import ZONE_LABEL
from boatyard.machines.harvester.settings import HarvesterSettings
from boatyard.machines.vm.addons import Setting
from boatyard.machines.vm.driver import VmDriver
from boatyard.machines.vm.values import Order, Ticket, Vm
from boatyard.model.bootstrap import Bootstrap
from boatyard.model.plan import Finding
from boatyard.model.profile import ApiObject
from boatyard.model.requests import Power
from boatyard.model.shipped import Shipped
from boatyard.ports import Demand
from boatyard.spec import Pool, Problem
from boatyard.spec.bootstrap import Format
from boatyard.spec.problems import quoted

AGENT = "qemu-guest-agent"


class HarvesterDriver(VmDriver[HarvesterSettings, HarvesterCredential]):
    name = "harvester"
    label = "Harvester"
    description = "Virtual machines on Harvester."
    settings_model = HarvesterSettings
    credential_models = (HarvesterCredential,)
    has_zones = True
    addon_names = addons.NAMES
    # A Secret holds 1 MiB, and the network data too.
    user_data_limit = 900 << 10

    @classmethod
    def problems(cls, pool: Pool, settings: HarvesterSettings) -> Iterable[Problem]:
        for zone in pool.zones or ():
            if not re.fullmatch(r"(?!_)\w([-\w.]{0,61}[^\W_])?", zone, re.ASCII):
                advice = f"Give a value of the hosts' label {ZONE_LABEL}."
                yield Problem(("zones",), f"{quoted(zone)} cannot be a zone.", advice)
        if pool.zones and ZONE_LABEL in settings.host_selector:
            path = ("machine", "hostSelector", ZONE_LABEL)
            yield Problem(path, "the pool's zones set this.", "Remove one of the two.")

    def guest_needs(self, settings: HarvesterSettings) -> Bootstrap:
        if not settings.install_guest_agent or settings.bootstrap.format is Format.IGNITION:
            return Bootstrap()
        return Bootstrap(packages=[AGENT], scripts=[f"systemctl enable --now {AGENT}"])

    async def describe_place(self, site: Site, pool: Pool) -> ApiObject:
        return ApiObject.infrastructure(
            "HarvesterCluster",
            "v1alpha1",
            server=site.credential.server,
            targetNamespace=site.settings.namespace,
        )

    def cloud_addons(self, setting: Setting[HarvesterSettings]) -> Sequence[Shipped]:
        return addons.addons(setting)

    def cloud_secrets(self, site: Site, pools: Sequence[HarvesterSettings]) -> dict[str, Any]:
        return addons.secret_values(site)

    async def preflight(self, site: Site, demand: Demand) -> list[Finding]:
        return await checks.preflight(site, demand)

    async def find(self, site: Site) -> list[Vm]:
        return await finding.find(site)

    async def create(self, site: Site, order: Order) -> None:
        await life.create(site, order)

    async def switch(self, site: Site, vm: Vm, to: Power) -> None:
        await life.switch(site, vm, to)

    async def remove(self, site: Site, ticket: Ticket) -> None:
        await life.remove(site, ticket)

    async def lookup(self, site: Site, provider_id: str) -> Vm | None:
        return await finding.lookup(site, provider_id)

    async def discard(self, site: Site, vm: Vm) -> None:
        await api.delete(site, api.VMS, vm.raw[0])

    async def sweep(self, site: Site) -> None:
        await life.sweep(site)

    async def size(self, site: Site) -> dict[str, str] | None:
        settings = site.settings
        has = {"cpu": str(settings.cpus), "memory": f"{settings.guest_memory_mb}Mi"}
        gpus = sum(each.startswith("nvidia.com/") for each in settings.vgpus)
        return has | ({"nvidia.com/gpu": str(gpus)} if gpus else {})
