"""What the cluster's stack is to be made from."""

from boatyard.plugin import Refused, listing
from boatyard.providers.eks import auto_mode, subnets
from boatyard.providers.eks.addressing import USUAL_ZONE_COUNT, layout
from boatyard.providers.eks.catalogue import known, service_account
from boatyard.providers.eks.common import EksSite, aws_of, minor
from boatyard.providers.eks.config import Addon, Grant
from boatyard.providers.eks.network_config import USUAL_VPC_RANGE, Nat, Vpc
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.reading.settings import STILLBORN, addon_role
from boatyard.providers.eks.records import (
    ADDON,
    ASSOCIATION,
    SERVICE_ACCOUNT,
    ClusterRecord,
    PodRole,
    role_key,
)
from boatyard.providers.eks.templates.cluster import pod_role_name

NO_CONTROL_PLANE = ("use1-az3", "usw1-az2", "cac1-az3")
"""The ids of zones that EKS refuses."""


async def cluster_record(site: EksSite, seen: Seen) -> ClusterRecord:
    config, was = site.config, seen.record
    base = was if seen.standing else await _beginning(site, seen)
    network = base.network
    if network and config.vpc.nat:
        network = network.model_copy(update={"nat": config.vpc.nat})
    roles = await _pod_roles(site, seen) | departing_roles(site, seen)
    issuer = seen.oidc_provider if seen.standing and config.iam.with_oidc else None
    placement = config.system_components_placement
    profiles = config.fargate_profiles.values()
    goes_automatic = bool(config.auto_mode.enabled) and not auto_mode.is_on(seen)
    return base.model_copy(
        update={
            "tags": config.tags,
            "boundary": config.iam.permissions_boundary,
            "proxy": config.proxy,
            "network": network,
            "node_subnets": config.vpc.subnets,
            "kms_key": (config.kms_key or was.kms_key) if base.makes_service_role else None,
            # A profile that is about to go still needs its role.
            "makes_fargate_role": any(not profile.pod_execution_role for profile in profiles)
            or (was.makes_fargate_role and bool(seen.profiles)),
            # These outlast Auto Mode, since EKS clears up with them and a NodeClass may use one.
            "allows_auto_mode": base.allows_auto_mode
            or (goes_automatic and base.makes_service_role),
            "makes_auto_node_role": base.makes_auto_node_role
            or auto_mode.needs_a_role(config.auto_mode, seen),
            "oidc_provider": issuer,
            "roles": {key: role for key, role in roles.items() if issuer or role.pod_identity},
            "placement": placement,
            "earlier_placement": was.placement
            if placement != was.placement
            else was.earlier_placement,
        }
    )


def stack_is_due(seen: Seen, record: ClusterRecord) -> bool:
    if seen.stack:
        return not seen.stack.holds(record)
    # An imported cluster gets a stack only once there is something to put in it.
    return record.model_copy(update={"tags": {}, "oidc_provider": None}) != ClusterRecord()


async def _beginning(site: EksSite, seen: Seen) -> ClusterRecord:
    """What can never change once the cluster stands."""
    config, vpc_id, network = site.config, None, None
    if config.vpc.existing:
        ids = config.vpc.subnets or config.vpc.control_plane_subnets or []
        found = await subnets.described(site, seen, ids)
        vpc_id, zones = found[0]["VpcId"], sorted({each["AvailabilityZone"] for each in found})
    else:
        zones = await _zones(site, seen)
        ranges = layout(config.vpc, zones)
        network = Vpc(
            cidr=config.vpc.cidr or USUAL_VPC_RANGE,
            zones=zones,
            ranges=ranges,
            separate_control_plane=any(each.control_plane for each in ranges.values()),
            nat=config.vpc.nat or Nat.SINGLE,
        )
    return ClusterRecord(
        network=network,
        vpc_id=vpc_id,
        ipv6=config.ipv6,
        custom_networking=config.custom_networking,
        pod_zones=zones if config.custom_networking.cidr else [],
        makes_service_role=not config.iam.service_role,
    )


async def _zones(site: EksSite, seen: Seen) -> list[str]:
    vpc, made = site.config.vpc, seen.record.network
    named = {zone for pool in site.spec.pools for zone in pool.zones or ()}
    chosen = sorted(vpc.ranges or vpc.zones or ())
    if made and made.zones and named <= set(made.zones) and chosen in ([], made.zones):
        return made.zones
    reply = await aws_of(site).read("ec2", "describe_availability_zones")
    usable = sorted(
        zone["ZoneName"]
        for zone in reply["AvailabilityZones"]
        if zone.get("ZoneType", "availability-zone") == "availability-zone"
        and zone.get("State") == "available"
        and zone.get("ZoneId") not in NO_CONTROL_PLANE
    )
    if unknown := sorted({*named, *chosen} - set(usable)):
        raise Refused(
            f"A new cluster cannot use the zone {listing(unknown)}. Choose among {listing(usable)}."
        )
    spare = [zone for zone in usable if zone not in named]
    return chosen or sorted([*named, *spare][: max(USUAL_ZONE_COUNT, len(named))])


async def _pod_roles(site: EksSite, seen: Seen) -> dict[str, PodRole]:
    iam = site.config.iam
    roles = {
        role_key(kind, name): PodRole(grant=grant, service_account=name, pod_identity=through_agent)
        for kind, grants, through_agent in (
            (SERVICE_ACCOUNT, iam.service_accounts, False),
            (ASSOCIATION, iam.pod_identity_associations, True),
        )
        for name, grant in grants.items()
        if not grant.role_arn
    }
    for name, addon in site.config.enabled_addons.items():
        if makes_role(seen, name, addon):
            roles[role_key(ADDON, name)] = PodRole(
                grant=Grant(**{key: getattr(addon, key) for key in Grant.model_fields}),
                service_account=await addon_account(site, seen, name),
                pod_identity=addon.pod_identity,
            )
    return roles


def departing_roles(site: EksSite, seen: Seen) -> dict[str, PodRole]:
    """Those that the stack keeps until their add-on or association is removed, or has another."""
    config = site.config
    users: list[tuple[str, Grant | None, str | None]] = [
        (role_key(ADDON, name), config.enabled_addons.get(name), addon_role(seen, name)[0])
        for name, addon in seen.addons.items()
        if addon["status"] != STILLBORN
    ]
    users += [
        (role_key(ASSOCIATION, name), config.iam.pod_identity_associations.get(name), it["roleArn"])
        for name, it in seen.associations.items()
        if not it.get("ownerArn")
    ]
    return {
        key: seen.record.roles[key]
        for key, wish, has in users
        if key in seen.record.roles
        and has == seen.outputs.get(pod_role_name(key))
        and (wish is None or wish.role_arn)
    }


def makes_role(seen: Seen, name: str, addon: Addon) -> bool:
    if addon.role_arn or addon.has_policies:
        return not addon.role_arn
    # One that was installed by others keeps whatever access it has.
    is_new = seen.addons.get(name, {}).get("status", STILLBORN) == STILLBORN
    is_ours = is_new or role_key(ADDON, name) in seen.record.roles
    moves = addon.pod_identity and not addon_role(seen, name)[1]
    return bool(known(name).service_account) and (is_ours or moves)


async def addon_account(site: EksSite, seen: Seen, name: str) -> str:
    if made := seen.record.roles.get(role_key(ADDON, name)):
        return made.service_account
    version = seen.cluster.get("version") or minor(site.spec.version)
    if account := await service_account(aws_of(site), name, version):
        return account
    raise Refused(
        f"EKS names no service account for an add-on {name} on {version}, so no role can be made "
        "for it. Check its name, or give it a `roleArn` in place of policies."
    )
