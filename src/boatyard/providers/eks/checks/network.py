"""A VPC that exists must suit what is put in it."""

from collections.abc import AsyncIterator, Iterator, Sequence
from ipaddress import IPv4Network

from boatyard.plugin import Change, Finding, LiveCluster, Verb, listing
from boatyard.providers.eks import subnets
from boatyard.providers.eks.common import EksSite, Json, aws_of
from boatyard.providers.eks.network_config import Nat
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.rules.network import SHARED, may_join
from boatyard.spec import Pool

FOR_THE_CONTROL_PLANE = 6
DNS_SETTINGS = {"enableDnsHostnames": "EnableDnsHostnames", "enableDnsSupport": "EnableDnsSupport"}


async def findings(site: EksSite, seen: Seen, changes: Sequence[Change]) -> list[Finding]:
    config, found = site.config, []
    creates = any(change.verb is Verb.CREATE for change in changes)
    added = [site.pool(c.pool) for c in changes if c.verb is Verb.ADD_POOL]
    if seen.standing and seen.record.network and config.vpc.existing:
        advice = "Leave vpc.subnets and vpc.controlPlaneSubnets out."
        return [_blocker("The cluster lives in the VPC that its stack made.", advice)]
    if not seen.standing and not config.vpc.existing:
        return [
            _blocker(
                f"Pool {pool.name} names subnets or groups, and the VPC is new.", "Use `zones`."
            )
            for pool in added
            if site.pool_config(pool).subnets or site.pool_config(pool).security_groups
        ]
    if creates or any(change.field == "vpc.controlPlaneSubnets" for change in changes):
        found += [each async for each in _vpc(site, seen, creates)]
    for pool in added:
        found += [each async for each in _pool(site, seen, pool)]
    return found


async def cut_off(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> list[Finding]:
    """A pool that is to be removed counts too, since the stack changes before it is drained."""
    seen: Seen = live.raw
    has_nat = seen.record.network and seen.record.network.nat is not Nat.DISABLE
    updates = any(change.verb is Verb.PREPARE and not change.pool for change in changes)
    if not (has_nat and updates and site.config.vpc.nat is Nat.DISABLE):
        return []
    placed = {
        f"pool {p.name}": seen.subnets_named(site.pool_config(p.spec).subnets or ())
        for p in live.pools
        if not p.failed
    }
    placed |= {
        f"Fargate profile {name}": it.get("subnets", []) for name, it in seen.profiles.items()
    }
    private = subnets.behind_nat(seen)
    if not (inside := [what for what, ids in placed.items() if private.intersection(ids)]):
        return []
    evidence = f"With vpc.nat Disable, {listing(inside)} would have no way out of the VPC."
    remedy = "Keep vpc.nat, or first replace that with pools whose privateNetworking is false."
    return [_blocker(evidence, remedy)]


def _blocker(evidence: str, remedy: str) -> Finding:
    return Finding(id="network", evidence=evidence, remedy=remedy)


async def _vpc(site: EksSite, seen: Seen, creates: bool) -> AsyncIterator[Finding]:
    config, aws = site.config, aws_of(site)
    control = await subnets.for_control_plane(site, seen)
    pods = config.custom_networking.subnets or {}
    every = await subnets.described(
        site, seen, [*control, *(config.vpc.subnets or ()), *pods.values()]
    )
    vpc_id = config.vpc.id or seen.wiring.get("vpcId") or every[0]["VpcId"]
    if astray := [each["SubnetId"] for each in every if each["VpcId"] != vpc_id]:
        yield _blocker(f"Subnet {listing(astray)} is not in {vpc_id}.", "Keep to one VPC.")
        return
    for finding in _subnets(site, every, control):
        yield finding
    if not creates:
        return
    for attribute, key in DNS_SETTINGS.items():
        reply = await aws.read("ec2", "describe_vpc_attribute", VpcId=vpc_id, Attribute=attribute)
        if not reply[key]["Value"]:
            yield _blocker(f"{vpc_id} has {attribute} off, so no node could join.", "Turn it on.")
    vpc = (await aws.read("ec2", "describe_vpcs", VpcIds=[vpc_id]))["Vpcs"][0]
    for finding in _ranges(site, seen, vpc):
        yield finding


def _subnets(site: EksSite, every: list[Json], control: list[str]) -> Iterator[Finding]:
    mine = [each for each in every if each["SubnetId"] in control]
    if len(zones := {each["AvailabilityZone"] for each in mine}) < 2:
        evidence = f"The control plane's subnets are all in {listing(zones)}."
        yield _blocker(evidence, "Add one in another zone.")
    for each in mine:
        if (free := each["AvailableIpAddressCount"]) < FOR_THE_CONTROL_PLANE:
            evidence = (
                f"The control plane needs {FOR_THE_CONTROL_PLANE} free addresses in "
                f"{each['SubnetId']}, which has {free}."
            )
            yield _blocker(evidence, "Free some, or use another subnet.")
    if site.config.ipv6:
        for each in every:
            if not each.get("Ipv6CidrBlockAssociationSet"):
                yield _blocker(
                    f"{each['SubnetId']} has no IPv6 range.", "Give it one, or use ipv4."
                )
    zone_of = {each["SubnetId"]: each["AvailabilityZone"] for each in every}
    for zone, subnet in (site.config.custom_networking.subnets or {}).items():
        if zone_of[subnet] != zone:
            yield _blocker(
                f"{subnet} is in {zone_of[subnet]}, not {zone}.", "Mend customNetworking."
            )


def _ranges(site: EksSite, seen: Seen, vpc: Json) -> Iterator[Finding]:
    config = site.config
    has = [
        each["CidrBlock"]
        for each in vpc["CidrBlockAssociationSet"]
        if each["CidrBlockState"]["State"].startswith("associat")
        and each["CidrBlock"] != seen.record.custom_networking.cidr
    ]
    wanted = {
        "serviceCidr": config.service_cidr,
        "customNetworking.cidr": config.custom_networking.cidr,
    }
    for key, cidr in wanted.items():
        for other in has:
            if cidr and IPv4Network(cidr).overlaps(IPv4Network(other)):
                yield _blocker(
                    f"{key} {cidr} overlaps {other} of {vpc['VpcId']}.", "Choose another."
                )
    if (pods := config.custom_networking.cidr) and not may_join(vpc["CidrBlock"], pods):
        evidence = f"AWS will not add {pods} to a VPC that has {vpc['CidrBlock']}."
        yield _blocker(evidence, f"Choose a range within {SHARED}.")


async def _pool(site: EksSite, seen: Seen, pool: Pool) -> AsyncIterator[Finding]:
    aws, wish = aws_of(site), site.config.custom_networking
    if not seen.standing and seen.record.network:
        # The stack of an earlier attempt, which is about to be replaced.
        return
    chosen = await subnets.described(site, seen, await subnets.for_pool(site, seen, pool))
    for each in await subnets.public_among(aws, chosen):
        if not each.get("MapPublicIpOnLaunch"):
            evidence = f"{each['SubnetId']} is public but gives instances no public address."
            yield _blocker(evidence, f"Turn that on, or put pool {pool.name} in private subnets.")
    covered = wish.subnets or seen.record.pod_zones
    if covered and (bare := {each["AvailabilityZone"] for each in chosen} - set(covered)):
        evidence = f"Pods have no subnet in {listing(sorted(bare))}."
        yield _blocker(evidence, f"Leave that zone out of pool {pool.name}.")
