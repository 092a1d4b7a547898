"""A pool's `machine`, for the driver `vsphere`."""

import re
from collections.abc import Iterator
from datetime import timedelta
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from boatyard.machines.vm import VmSettings
from boatyard.spec.marks import ESSENTIAL
from boatyard.spec.problems import Invalid, quoted
from boatyard.spec.values import Duration, Section

MOST_IN_A_RANGE = 65536
_OUR_KEYS = ("guestinfo.userdata", "guestinfo.metadata", "guestinfo.ignition.", "boatyard.")


def _path(text: str) -> str:
    if not text.isprintable() or not all(part.strip(". ") for part in text.split("/")):
        raise Invalid(
            f"{quoted(text)} is not a name or a path in the inventory",
            "write one like templates/ubuntu, with no slash first or last",
        )
    return text


def _ends(text: str) -> tuple[IPv4Address, IPv4Address]:
    first, dash, last = (part.strip() for part in text.partition("-"))
    return IPv4Address(first), IPv4Address(last if dash else first)


def _range(text: str) -> str:
    try:
        first, last = _ends(text)
        if 0 <= int(last) - int(first) < MOST_IN_A_RANGE:
            return text
    except ValueError:
        pass
    raise Invalid(
        f"{quoted(text)} is not an IPv4 address or a range of them",
        "write one like 192.0.2.10 or 192.0.2.10-192.0.2.50",
    )


def _extra_key(key: str) -> str:
    if key.lower().startswith(_OUR_KEYS):
        raise Invalid(f"Boatyard sets {quoted(key)}", "put your own data in bootstrap.extra")
    return key


def _tag(text: str) -> str:
    if not re.fullmatch(r"urn:vmomi:InventoryServiceTag:[0-9a-fA-F-]{36}:GLOBAL", text):
        raise Invalid(
            f"{quoted(text)} is not the id of a tag",
            "write one like urn:vmomi:InventoryServiceTag:<uuid>:GLOBAL",
        )
    return text


InventoryPath = Annotated[str, AfterValidator(_path)]


class Placement(Section):
    """Where a machine runs, and where its disks are."""

    cluster: InventoryPath | None = None
    """A compute cluster, or a host that is in none. Required, here or for each zone."""
    resource_pool: InventoryPath | None = None
    """Within the cluster. By default, its root."""
    host: InventoryPath | None = None
    """Within the cluster. By default, DRS chooses."""
    datastore: InventoryPath | None = None
    """Holds the disks. This or `datastoreCluster` is required, here or for each zone."""
    datastore_cluster: InventoryPath | None = None
    """Its usable datastore with the most free space is taken. Storage DRS is not asked."""
    networks: list[InventoryPath] = Field(default_factory=list, max_length=10)
    """Standard, distributed or NSX. Each gets a VMXNET3 adapter, and the node's address is on the
    first. By default, the template's adapters."""

    @model_validator(mode="after")
    def _one_store(self) -> Self:
        if self.datastore and self.datastore_cluster:
            raise Invalid("there is a datastore and a datastoreCluster", "keep one")
        return self


class VsphereSettings(Placement, VmSettings):
    place_fields: ClassVar[tuple[str, ...]] = ("datacenter", "folder")
    harmless_fields: ClassVar[tuple[str, ...]] = ("addresses", "shutdown_timeout")

    datacenter: InventoryPath
    """Its name or path. The other paths start below its folder of their kind."""
    folder: InventoryPath | None = None
    """An existing folder of virtual machines. By default, the datacenter's own."""
    template: InventoryPath
    """A template or a virtual machine, by its path; or an OVF or VM template in
    `contentLibrary`."""
    content_library: str | None = None
    """The name of the library that has `template`. Deploying accepts an OVF's licence terms, and
    `plan` cannot see its disk or vApp properties."""
    cpus: Annotated[int, ESSENTIAL] = Field(2, ge=1, le=768)
    """How many virtual CPUs each machine has."""
    memory_gb: Annotated[int, ESSENTIAL] = Field(4, ge=1, le=24576)
    """Of each machine, in GiB."""
    disk_size_gb: int | None = Field(None, ge=1, le=63488)
    """Of the first disk, which can only grow. By default, the template's."""
    zones: dict[str, Placement] = Field(default_factory=dict)
    """What each of the pool's zones has instead."""
    addresses: list[Annotated[str, AfterValidator(_range)]] = Field(default_factory=list)
    """Static addresses and ranges, for the first adapter. Without them it uses DHCP."""
    subnet: IPv4Network | None = None
    """The range that holds `addresses`, such as 192.0.2.0/24. Required with them."""
    gateway: IPv4Address | None = None
    """The default route, within `subnet`. Required with `addresses`."""
    nameservers: list[IPv4Address] = Field(default_factory=list)
    """The DNS servers of machines that have static `addresses`."""
    extra_config: dict[Annotated[str, AfterValidator(_extra_key)], str] = Field(
        default_factory=dict
    )
    """Advanced parameters of the virtual machine. disk.EnableUUID is always on, for the CSI
    driver."""
    vapp_properties: dict[str, str] = Field(default_factory=dict)
    """Values for the template's vApp properties, by key. Without any, vApp options are off, or
    cloud-init would prefer them to guestinfo."""
    tags: list[Annotated[str, AfterValidator(_tag)]] = Field(default_factory=list)
    """The ids of existing tags, which begin with urn:vmomi:."""
    custom_attributes: dict[str, str] = Field(default_factory=dict)
    """Values for existing attributes, by name."""
    shutdown_timeout: Duration = timedelta(minutes=1)
    """How long a guest gets to shut down before its power is cut."""

    @model_validator(mode="after")
    def _addresses_fit(self) -> Self:
        if not self.addresses:
            if self.subnet or self.gateway or self.nameservers:
                advice = "add addresses, or remove them to use DHCP"
                raise Invalid("subnet, gateway and nameservers are for static addresses", advice)
            return self
        if not (self.subnet and self.gateway):
            raise Invalid("static addresses need a subnet and a gateway", "add both")
        for address in (self.gateway, *(end for each in self.addresses for end in _ends(each))):
            if address not in self.subnet:
                raise Invalid(f"{address} is outside the subnet {self.subnet}", "correct either")
        return self

    def placement(self, zone: str | None) -> Placement:
        own = self.zones.get(zone or "", Placement())
        values = {name: getattr(self, name) for name in Placement.model_fields}
        if own.datastore or own.datastore_cluster:
            values |= {"datastore": None, "datastore_cluster": None}
        return Placement(**values | {name: value for name, value in own if value})

    def static_addresses(self) -> Iterator[str]:
        if not self.subnet:
            return
        spent = {self.gateway, self.subnet.network_address, self.subnet.broadcast_address}
        for first, last in map(_ends, self.addresses):
            for address in map(IPv4Address, range(int(first), int(last) + 1)):
                if address not in spent:
                    spent.add(address)
                    yield str(address)
