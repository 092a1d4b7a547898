"""A pool's `machine`, with `driver: digitalocean`."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from boatyard.machines.digitalocean.credential import DigitalOceanCredential
from boatyard.machines.vm import VmSite
from boatyard.machines.vm.firewall import FirewallSettings
from boatyard.spec import Pool
from boatyard.spec.marks import ESSENTIAL
from boatyard.spec.problems import Invalid, quoted

DATACENTER = r"[a-z]{3}\d+"


def _like(pattern: str, what: str, example: str) -> AfterValidator:
    def check(value: int | str) -> int | str:
        if not re.fullmatch(pattern, str(value), re.ASCII):
            raise Invalid(f"{quoted(value)} is not {what}", f"write one like {example}")
        return value

    return AfterValidator(check)


def _not_ours(tag: str) -> str:
    if tag.lower().startswith("boatyard-"):
        raise Invalid(f"tag {quoted(tag)} has a prefix that is reserved", "rename it")
    return tag


def _id_as_number(value: int | str) -> int | str:
    return int(value) if str(value).isdecimal() else value


Region = Annotated[str, _like(DATACENTER, "a datacenter", "fra1")]
Size = Annotated[str, _like(r"[a-z0-9][a-z0-9_.-]{0,99}", "a size's slug", "s-2vcpu-4gb")]
Image = Annotated[
    int | str,
    _like(r"[a-z0-9][a-z0-9_.-]{0,99}", "an image's slug or id", "ubuntu-24-04-x64"),
    AfterValidator(_id_as_number),
]
Key = Annotated[
    int | str,
    _like(r"\d{1,18}|([0-9a-f]{2}:){15}[0-9a-f]{2}", "a key's id or MD5 fingerprint", "512189"),
    AfterValidator(_id_as_number),
]
Vpc = Annotated[str, _like(r"[A-Za-z0-9.-]{1,255}", "a VPC's name or id", "default-fra1")]
Tag = Annotated[str, _like(r"[\w:-]{1,255}", "a tag", "env:prod"), AfterValidator(_not_ours)]


class DigitalOceanSettings(FirewallSettings):
    region: Annotated[Region | None, ESSENTIAL] = None
    """A datacenter, such as fra1. Required, unless the pool lists several as its `zones`."""
    size: Annotated[Size, ESSENTIAL] = "s-2vcpu-4gb"
    """Sets the CPUs, the memory and the disk."""
    image: Image = "ubuntu-24-04-x64"
    """The slug of a public image, or the id of any."""
    vpcs: list[Vpc] = Field(default_factory=list)
    """Names or ids, one for each datacenter. By default the datacenter's default VPC."""
    public_address: bool = True
    """Without one, Boatyard needs a route to the VPC, or a `jump`."""
    ipv6: bool = False
    """Give each Droplet a public IPv6 address too. It needs `publicAddress`."""
    backups: bool = False
    """Turn on DigitalOcean's own backups of each Droplet."""
    monitoring: bool = False
    """Install DigitalOcean's metrics agent."""
    ssh_keys: list[Key] = Field(default_factory=list)
    """Of the team, by id or fingerprint, for your own logins as root."""
    create_firewall: bool = True
    """Make one for the pool, which lets in the cluster's Droplets, and `allowFrom` to the usual
    ports and `openPorts`."""
    tags: list[Tag] = Field(default_factory=list)
    """For each Droplet. They stay in the team after the cluster is deleted."""

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.ipv6 and not self.public_address:
            raise Invalid("ipv6 needs a public address", "leave ipv6 or publicAddress out")
        if self.has_own_rules and not self.create_firewall:
            raise Invalid(
                "openPorts and allowFrom apply only to the firewall that Boatyard creates",
                "put those rules in your own firewall, or leave createFirewall out",
            )
        return self

    def datacenters(self, pool: Pool) -> list[str]:
        return list(pool.zones or filter(None, [self.region]))


Site = VmSite[DigitalOceanSettings, DigitalOceanCredential]
