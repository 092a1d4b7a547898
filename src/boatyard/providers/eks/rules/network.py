"""Address ranges, zones and subnets."""

from collections.abc import Iterator, Mapping
from ipaddress import IPv4Network
from itertools import combinations

from boatyard.plugin import Invalid, listing
from boatyard.providers.eks.addressing import LARGEST, SMALLEST, USUAL_ZONE_COUNT, divide, layout
from boatyard.providers.eks.common import EksDesign
from boatyard.providers.eks.config import EksConfig
from boatyard.providers.eks.network_config import USUAL_VPC_RANGE, Nat
from boatyard.providers.eks.rules.places import CONFIG
from boatyard.providers.eks.values import is_subnet_id
from boatyard.spec import Problem

PRIVATE = tuple(map(IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")))
SHARED = IPv4Network("100.64.0.0/10")
UNUSABLE = tuple(map(IPv4Network, ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3")))
SERVICE_PREFIXES = range(12, 25)
NEW_VPC_KEYS = ("cidr", "zones", "ranges", "separateControlPlane", "nat")


def problems(design: EksDesign) -> Iterator[Problem]:
    config = design.config
    yield from _existing_vpc(config) if config.vpc.existing else _new_vpc(design)
    yield from _services(config)
    yield from _custom_networking(design)
    ranges = {
        "vpc.cidr": None if config.vpc.existing else config.vpc.cidr or USUAL_VPC_RANGE,
        "serviceCidr": config.service_cidr,
        "customNetworking.cidr": config.custom_networking.cidr,
    }
    yield from _overlaps({key: cidr for key, cidr in ranges.items() if cidr})
    endpoint = config.endpoint
    if endpoint.public_access is False and endpoint.private_access is False:
        yield CONFIG("endpoint", "nothing could reach the Kubernetes API.", "Turn one access on.")
    zones = [*(config.vpc.zones or ()), *(config.vpc.ranges or ())]
    if far := [zone for zone in zones if not zone.startswith(config.region)]:
        yield CONFIG(
            "vpc", f"{listing(far)} is not in {config.region}.", "Mend the zone or region."
        )


def _existing_vpc(config: EksConfig) -> Iterator[Problem]:
    written = config.vpc.model_dump(exclude_none=True)
    for key in NEW_VPC_KEYS:
        if key in written:
            message = "this shapes a new VPC, and the subnets name one that exists."
            yield CONFIG(f"vpc.{key}", message, "Keep one of the two.")
    vpc = config.vpc
    if not (vpc.id or vpc.control_plane_subnets or any(map(is_subnet_id, vpc.subnets or ()))):
        yield CONFIG("vpc.id", "missing.", "Add it: a range or a zone does not say which VPC.")
    key = "controlPlaneSubnets" if config.vpc.control_plane_subnets else "subnets"
    if len(set(written[key])) < 2:
        yield CONFIG(f"vpc.{key}", "the control plane needs two zones.", "Add a subnet in another.")


def _new_vpc(design: EksDesign) -> Iterator[Problem]:
    config, vpc = design.config, design.config.vpc
    if vpc.id or vpc.security_groups:
        key = "id" if vpc.id else "securityGroups"
        yield CONFIG(f"vpc.{key}", "this belongs to a VPC that exists.", "Add its `subnets`.")
    zones = list(vpc.ranges or vpc.zones or ())
    if (vpc.zones, vpc.ranges) != (None, None) and not 2 <= len(set(zones)) == len(zones):
        yield CONFIG("vpc", "the control plane needs two or more different zones.", "Name them.")
        return
    if vpc.ranges and vpc.zones and set(vpc.zones) != set(vpc.ranges):
        yield CONFIG("vpc.zones", "these are not the zones of `ranges`.", "Leave `zones` out.")
    whole = vpc.cidr or USUAL_VPC_RANGE
    if wrong := list(_size("vpc.cidr", whole)):
        yield from wrong
        return
    try:
        layout(vpc, zones or [f"{config.region}{n}" for n in "abcdefgh"[: _zone_count(design)]])
    except Invalid as error:
        yield error.at((*CONFIG.path, "vpc", "cidr"))
    subnets = {
        f"vpc.ranges.{zone}.{tier}": cidr
        for zone, tiers in (vpc.ranges or {}).items()
        for tier, cidr in tiers.model_dump(exclude_none=True).items()
    }
    for key, cidr in subnets.items():
        yield from _size(key, cidr)
        if not IPv4Network(cidr).subnet_of(IPv4Network(whole)):
            yield CONFIG(key, f"{cidr} lies outside the VPC's {whole}.", "Mend one of the two.")
    yield from _overlaps(subnets)
    apart = {tiers.control_plane is not None for tiers in (vpc.ranges or {}).values()}
    if len(apart) > 1 or (apart and vpc.separate_control_plane not in (None, *apart)):
        advice = (
            "Give every zone a `controlPlane` range or none, and leave separateControlPlane out."
        )
        yield CONFIG("vpc.ranges", "the control plane's subnets are set two ways.", advice)
    if vpc.nat is Nat.DISABLE and config.fargate_profiles:
        yield CONFIG("vpc.nat", "Fargate pods could pull no image.", "Keep a NAT gateway.")


def _zone_count(design: EksDesign) -> int:
    named = {zone for pool in design.spec.pools for zone in pool.zones or ()}
    vpc = design.config.vpc
    return len(vpc.ranges or vpc.zones or ()) or max(USUAL_ZONE_COUNT, len(named))


def _size(key: str, cidr: str) -> Iterator[Problem]:
    network = IPv4Network(cidr)
    if not LARGEST <= network.prefixlen <= SMALLEST:
        size = "large" if network.prefixlen < LARGEST else "small"
        yield CONFIG(key, f"{cidr} is too {size}.", f"AWS takes /{LARGEST} to /{SMALLEST}.")
    elif any(map(network.overlaps, UNUSABLE)):
        yield CONFIG(key, f"{cidr} is reserved.", "Choose a private range, such as 10.0.0.0/16.")


def _overlaps(ranges: Mapping[str, str]) -> Iterator[Problem]:
    for (first, one), (second, other) in combinations(ranges.items(), 2):
        if IPv4Network(one).overlaps(IPv4Network(other)):
            yield CONFIG(second, f"{other} overlaps {first}, which is {one}.", "Move one of them.")


def _services(config: EksConfig) -> Iterator[Problem]:
    if config.ipv6 and config.region.startswith("cn-"):
        yield CONFIG("ipFamily", "EKS has no IPv6 in China.", "Use ipv4.")
    if not (cidr := config.service_cidr):
        return
    network = IPv4Network(cidr)
    if config.ipv6:
        yield CONFIG("serviceCidr", "EKS picks the range of IPv6 services.", "Leave it out.")
    elif network.prefixlen not in SERVICE_PREFIXES:
        yield CONFIG("serviceCidr", f"{cidr} is not a size that EKS takes.", "Use /12 to /24.")
    elif not any(map(network.subnet_of, (*PRIVATE, SHARED))):
        advice = f"Choose one within {listing(map(str, PRIVATE))}."
        yield CONFIG("serviceCidr", f"{cidr} is not a private range.", advice)


def _custom_networking(design: EksDesign) -> Iterator[Problem]:
    config, wish = design.config, design.config.custom_networking
    at = CONFIG.under("customNetworking")
    if wish.on and config.ipv6:
        yield at("", "the CNI has no custom networking with IPv6.", "Leave it out, or use ipv4.")
    if wish.security_groups and not wish.on:
        yield at("", "pods have no subnets of their own.", "Add `cidr` or `subnets`.")
    if wish.cidr and wish.subnets:
        yield at("subnets", "`cidr` makes the subnets for pods.", "Keep one of the two.")
    if (wish.subnets or wish.security_groups) and not config.vpc.existing:
        yield at("", "ids belong to a VPC that exists.", "Give vpc.subnets, or only `cidr` here.")
    if not wish.cidr:
        return
    yield from _size("customNetworking.cidr", wish.cidr)
    try:
        divide(wish.cidr, _zone_count(design))
    except Invalid as error:
        yield error.at((*at.path, "cidr"))
    if not config.vpc.existing and not may_join(config.vpc.cidr or USUAL_VPC_RANGE, wish.cidr):
        message = f"AWS will not add {wish.cidr} to a VPC in another private block."
        yield at("cidr", message, f"Choose a range within {SHARED}.")


def may_join(vpc: str, added: str) -> bool:
    first, second = IPv4Network(vpc), IPv4Network(added)
    return all(first.subnet_of(block) for block in PRIVATE if second.subnet_of(block))
