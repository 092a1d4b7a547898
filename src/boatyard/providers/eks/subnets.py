"""Which subnets the control plane, a pool or a Fargate profile goes in."""

from collections.abc import Iterable

from boatyard.plugin import Refused, listing
from boatyard.providers.eks.aws.calls import Aws
from boatyard.providers.eks.common import EksSite, Json, aws_of, filters
from boatyard.providers.eks.network_config import Nat
from boatyard.providers.eks.reading.seen import Seen, names_of, subnets_where
from boatyard.providers.eks.templates.network import (
    CONTROL_PLANE,
    PODS,
    PRIVATE,
    PUBLIC,
    subnet_name,
)
from boatyard.providers.eks.values import is_subnet_id
from boatyard.spec import Pool


async def described(site: EksSite, seen: Seen, names: Iterable[str]) -> list[Json]:
    """Each is an id, or else a range or a zone in the cluster's VPC."""
    wanted = list(names)
    found = await _by_id(aws_of(site), seen, list(filter(is_subnet_id, wanted)))
    if others := [name for name in wanted if not is_subnet_id(name)]:
        found |= await _in_the_vpc(site, seen, others)
    return list({found[name]["SubnetId"]: found[name] for name in wanted}.values())


async def _by_id(aws: Aws, seen: Seen, ids: list[str]) -> dict[str, Json]:
    found = seen.subnets
    if not found.keys() >= set(ids):
        found = await subnets_where(aws, {"subnet-id": sorted(set(ids))})
    if missing := [each for each in dict.fromkeys(ids) if each not in found]:
        raise Refused(
            f"The account has no subnet {listing(missing)} in {aws.region}. "
            "Check the ids, the region and the credential."
        )
    return {each: found[each] for each in ids}


async def _in_the_vpc(site: EksSite, seen: Seen, names: list[str]) -> dict[str, Json]:
    aws, vpc = aws_of(site), site.config.vpc
    if not (vpc_id := vpc.id or seen.wiring.get("vpcId")):
        ids = list(filter(is_subnet_id, [*(vpc.subnets or ()), *(vpc.control_plane_subnets or ())]))
        if not ids:
            raise Refused(f"Nothing says which VPC has {listing(names)}. Add vpc.id.")
        vpc_id = (await _by_id(aws, seen, ids))[ids[0]]["VpcId"]
    every, found = seen.subnets or await subnets_where(aws, {"vpc-id": vpc_id}), {}
    for name in names:
        fitting = sorted(key for key, subnet in every.items() if name in names_of(subnet))
        if not fitting:
            raise Refused(f"{vpc_id} has no subnet that fits {name}. Check that, or give an id.")
        if len(fitting) > 1:
            raise Refused(
                f"In {vpc_id}, {name} fits {listing(fitting)}. Give the id or range of each "
                "that you mean."
            )
        found[name] = every[fitting[0]]
    return found


async def for_control_plane(site: EksSite, seen: Seen) -> list[str]:
    if seen.record.network:
        return _made(seen, CONTROL_PLANE) or _made(seen, PRIVATE)
    names = site.config.vpc.control_plane_subnets or site.config.vpc.subnets or []
    return [each["SubnetId"] for each in await described(site, seen, names)]


async def for_pool(site: EksSite, seen: Seen, pool: Pool) -> list[str]:
    config = site.pool_config(pool)
    if config.subnets:
        chosen = await described(site, seen, config.subnets)
    else:
        chosen = await for_nodes(site, seen, config.private_networking, pool.zones)
    zones = {subnet["AvailabilityZone"] for subnet in chosen}
    if not chosen or (pool.zones and zones != set(pool.zones)):
        kind = {None: "", True: "private ", False: "public "}[config.private_networking]
        raise Refused(
            f"Pool {pool.name} needs {kind}subnets in {listing(pool.zones or ['some zone'])}, "
            f"and has them in {listing(sorted(zones) or ['none'])}. Mend its zones or its subnets."
        )
    return [subnet["SubnetId"] for subnet in chosen]


async def for_fargate(site: EksSite, seen: Seen, name: str) -> list[str]:
    if subnets := site.config.fargate_profiles[name].subnets:
        return subnets
    if chosen := await for_nodes(site, seen, True, None):
        return [subnet["SubnetId"] for subnet in chosen]
    raise Refused(f"Fargate profile {name} needs private subnets. Name some under its `subnets`.")


def behind_nat(seen: Seen) -> set[str]:
    """Those of the cluster's stack whose way out is its NAT gateways."""
    return {each for tier in (PRIVATE, CONTROL_PLANE, PODS) for each in _made(seen, tier)}


async def public_among(aws: Aws, subnets: list[Json]) -> list[Json]:
    """Those that are routed to an internet gateway."""
    vpcs = filters({"vpc-id": {subnet["VpcId"] for subnet in subnets}})
    tables = await aws.pages("ec2", "describe_route_tables", "RouteTables", Filters=vpcs)
    is_open = {
        link.get("SubnetId") or ("main" if link.get("Main") else None): any(
            route.get("GatewayId", "").startswith("igw-") for route in table.get("Routes", [])
        )
        for table in tables
        for link in table.get("Associations", [])
    }
    return [each for each in subnets if is_open.get(each["SubnetId"], is_open.get("main"))]


def _made(seen: Seen, tier: str) -> list[str]:
    return [made for name, made in seen.outputs.items() if name.startswith(subnet_name(tier, ""))]


async def for_nodes(
    site: EksSite, seen: Seen, private: bool | None, zones: list[str] | None
) -> list[Json]:
    aws, vpc = aws_of(site), site.config.vpc
    if made := seen.record.network:
        private = made.nat is not Nat.DISABLE if private is None else private
        ids = _made(seen, PRIVATE if private else PUBLIC)
    else:
        ids = vpc.subnets or vpc.control_plane_subnets or seen.wiring.get("subnetIds", [])
    found = await described(site, seen, ids)
    found = [each for each in found if not zones or each["AvailabilityZone"] in zones]
    if made or not found:
        return found
    public = await public_among(aws, found)
    closed = [subnet for subnet in found if subnet not in public]
    if private is None:
        private = bool(closed) and {each["AvailabilityZone"] for each in closed} >= set(zones or ())
    return closed if private else public
