"""Managed node groups and Auto Scaling groups, as pools."""

import asyncio

from boatyard.plugin import CloudMachine, LivePool, Roller
from boatyard.providers.eks.aws.calls import Aws
from boatyard.providers.eks.common import (
    BOUNDS_TAG,
    NODE_TEMPLATE_TAG,
    POOL_TAG,
    EksSite,
    Json,
    as_written,
    aws_of,
    health,
    is_ours,
    member_tag,
    tags_of,
    user_tags,
)
from boatyard.providers.eks.images import newest_image, newest_release
from boatyard.providers.eks.pool_config import EksPoolConfig, LaunchTemplate
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.reading.sizes import size_of, staying
from boatyard.providers.eks.records import PoolRecord
from boatyard.providers.eks.stacks import Stack
from boatyard.providers.eks.templates.pool import LAUNCH_TEMPLATE, LAUNCH_VERSION, NODE_ROLE
from boatyard.spec import Pool, PoolUpgrade, Role, Taint, TaintEffect


async def live_pools(site: EksSite, seen: Seen, rollback_to: str | None) -> list[LivePool]:
    managed = [_managed(site, seen, group, rollback_to) for group in seen.node_groups]
    ours = [
        _self_managed(site, seen, group)
        for group in seen.pool_stacks
        if group not in seen.node_groups and BOUNDS_TAG in tags_of(seen.scaling_group(group) or {})
    ]
    others = [_anothers(site, seen, group) for group in foreign_groups(seen)]
    pools = {pool.name: pool for pool in others}
    pools |= {pool.name: pool for pool in await asyncio.gather(*managed, *ours)}
    return list(pools.values())


def foreign_groups(seen: Seen) -> list[str]:
    """The self-managed groups that other tools made."""
    return [
        name
        for name, group in seen.scaling_groups.items()
        if "eks:nodegroup-name" not in (tags := tags_of(group))
        and tags.get(POOL_TAG) not in seen.pool_stacks
    ]


def template_in_use(seen: Seen, group: str) -> tuple[str | None, str | None]:
    """The id and version that new nodes are launched from."""
    if managed := seen.node_groups.get(group):
        found = managed.get("launchTemplate") or {}
        return found.get("id"), found.get("version")
    scaling = seen.scaling_group(group) or {}
    mixed = scaling.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
    found = scaling.get("LaunchTemplate") or mixed.get("LaunchTemplateSpecification") or {}
    return found.get("LaunchTemplateId"), found.get("Version")


def lags(seen: Seen, group: str) -> bool:
    """Its stack has a newer launch template than the group uses."""
    made = seen.pool_stacks[group].outputs
    template, version = template_in_use(seen, group)
    if template != made.get(LAUNCH_TEMPLATE) or not version or not version.isdecimal():
        return False
    return int(version) < int(made[LAUNCH_VERSION])


def _wish(site: EksSite, group: str) -> Pool:
    name = site.pool_name(group)
    return site.spec.pool(name) or Pool(name=name, roles=[Role.WORKER], count=0)


def _pool(site: EksSite, seen: Seen, group: str, config: Json, **fields: object) -> Pool:
    wish, size = _wish(site, group), size_of(seen, group)
    ids = config["subnets"] or []
    named = seen.subnets_as_written(ids, site.pool_config(wish).subnets)
    config = config | {"name": None if group == wish.name else group, "subnets": named or None}
    return Pool.model_validate(
        {
            "name": wish.name,
            "count": size.count,
            "autoscaling": size.autoscaling(wish.autoscaling),
            "zones": seen.zones(ids) or None,
            "config": EksPoolConfig.model_validate(config),
            **fields,
        }
    )


def _machines(seen: Seen, group: str, *, by_template: bool = False) -> list[CloudMachine]:
    template, version = template_in_use(seen, group)

    def is_outdated(instance: Json) -> bool:
        had = instance.get("LaunchTemplate", {})
        if had.get("LaunchTemplateId") != template:
            return True
        # An instance names a number where its group says $Latest.
        return str(version).isdecimal() and had.get("Version") != version

    return [
        CloudMachine(
            id=instance["InstanceId"],
            provider_id=f"aws:///{instance['AvailabilityZone']}/{instance['InstanceId']}",
            name=instance["InstanceId"],
            zone=instance["AvailabilityZone"],
            outdated=by_template and is_outdated(instance),
        )
        for instance in staying(seen.scaling_group(group))
    ]


async def _managed(site: EksSite, seen: Seen, group: str, rollback_to: str | None) -> LivePool:
    found, stack, aws = seen.node_groups[group], seen.pool_stacks.get(group), aws_of(site)
    wish = _wish(site, group)
    config = await _recorded(aws, seen, group, stack) if stack else {}
    config |= _managed_settings(found, site.pool_config(wish), stack)
    taints = [
        Taint(key=each["key"], value=each.get("value", ""), effect=TaintEffect[each["effect"]])
        for each in found.get("taints") or []
    ]
    custom, version = found.get("amiType") == "CUSTOM", found.get("version", "")
    labels, upgrade = found.get("labels") or {}, _pace(found, wish.upgrade)
    return LivePool(
        spec=_pool(site, seen, group, config, labels=labels, taints=taints, upgrade=upgrade),
        version=None if custom else version,
        machines=_machines(seen, group),
        image=found.get("releaseVersion"),
        latest_image=await newest_release(aws, found.get("amiType", ""), version),
        rollback_to=rollback_to if version == seen.cluster["version"] and not custom else None,
        problem=health(found),
        failed=found["status"] == "CREATE_FAILED",
        repairs_itself=bool(found.get("nodeRepairConfig", {}).get("enabled")),
        ours=is_ours(site, found, group),
    )


def _managed_settings(found: Json, wish: EksPoolConfig, stack: Stack[PoolRecord] | None) -> Json:
    made = stack.outputs if stack else {}
    role, template = found["nodeRole"], found.get("launchTemplate")
    settings = {
        "self_managed": False,
        "instance_types": found.get("instanceTypes") or None,
        "spot": found.get("capacityType") == "SPOT",
        "subnets": found.get("subnets"),
        "node_role": None if role == made.get(NODE_ROLE) else as_written(role, wish.node_role),
        "node_repair": found.get("nodeRepairConfig", {}).get("enabled"),
        "tags": user_tags(found),
    }
    if found.get("amiType") != "CUSTOM":
        settings["ami_type"] = found.get("amiType")
    if not stack:
        settings["private_networking"] = wish.private_networking
    if not template:
        settings["volume_size"] = found.get("diskSize")
        settings["ssh_key"] = found.get("remoteAccess", {}).get("ec2SshKey")
    elif template.get("id") != made.get(LAUNCH_TEMPLATE):
        version = str(template.get("version"))
        settings["launch_template"] = LaunchTemplate(
            id=template.get("id"),
            name=template.get("name"),
            version=int(version) if version.isdecimal() else None,
        )
    return settings


def _pace(found: Json, wish: PoolUpgrade) -> PoolUpgrade:
    """EKS decides how many nodes to add, so any surge is met unless it adds none."""
    config = found.get("updateConfig", {})
    share = config.get("maxUnavailablePercentage")
    unavailable = f"{share}%" if share else config.get("maxUnavailable", 1)
    if config.get("updateStrategy") == "MINIMAL":
        return PoolUpgrade(max_surge=0, max_unavailable=unavailable)
    met = wish.max_unavailable == 0 and unavailable == 1
    return PoolUpgrade(max_surge=wish.max_surge or None, max_unavailable=0 if met else unavailable)


async def _self_managed(site: EksSite, seen: Seen, group: str) -> LivePool:
    stack, scaling, aws = seen.pool_stacks[group], seen.scaling_group(group) or {}, aws_of(site)
    record = stack.record
    config = await _recorded(aws, seen, group, stack)
    config |= {"subnets": _subnets(scaling), "tags": group_tags(site.name, scaling, record)}
    config |= {"ami_type": record.ami_type if record.version else None}
    marks = {"labels": record.labels, "taints": record.taints}
    latest = record.version and await newest_image(aws, record.ami_type or "", record.version)
    return LivePool(
        spec=_pool(site, seen, group, config, upgrade=_wish(site, group).upgrade, **marks),
        version=record.version,
        machines=_machines(seen, group, by_template=True),
        rolled_by=Roller.BOATYARD,
        image=record.image,
        latest_image=latest,
        problem=f"stack {stack.name} is {stack.status}" if "FAILED" in stack.status else None,
    )


def _anothers(site: EksSite, seen: Seen, group: str) -> LivePool:
    scaling, wish = seen.scaling_groups[group], _wish(site, group)
    config = {"self_managed": True, "subnets": _subnets(scaling)}
    return LivePool(
        spec=_pool(site, seen, group, config, upgrade=wish.upgrade),
        version=None,
        machines=_machines(seen, group),
        rolled_by=Roller.OTHER,
        ours=False,
    )


def _subnets(scaling: Json) -> list[str] | None:
    return [each for each in scaling.get("VPCZoneIdentifier", "").split(",") if each] or None


def group_tags(cluster: str, scaling: Json, record: PoolRecord) -> dict[str, str]:
    """Without those that come from its stack."""
    return {
        key: value
        for key, value in user_tags(scaling).items()
        if key != member_tag(cluster)
        and not key.startswith((f"{NODE_TEMPLATE_TAG}label/", f"{NODE_TEMPLATE_TAG}taint/"))
        and key not in record.tags
    }


async def _recorded(aws: Aws, seen: Seen, group: str, stack: Stack[PoolRecord]) -> Json:
    """What the stack was made from, unless somebody has given the group a later template."""
    config = dict(stack.record.config)
    template, version = template_in_use(seen, group)
    made = (stack.outputs.get(LAUNCH_TEMPLATE), stack.outputs.get(LAUNCH_VERSION))
    if not template or template != made[0] or version == made[1] or lags(seen, group):
        return config
    reply = await aws.read(
        "ec2", "describe_launch_template_versions", LaunchTemplateId=template, Versions=[version]
    )
    data = reply["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    disk = (data.get("BlockDeviceMappings") or [{}])[0].get("Ebs", {})
    actual = {
        "volume_size": disk.get("VolumeSize"),
        "volume_type": disk.get("VolumeType"),
        "volume_iops": disk.get("Iops"),
        "volume_throughput": disk.get("Throughput"),
        "volume_encrypted": disk.get("Encrypted"),
        "ssh_key": data.get("KeyName"),
        "ami": data.get("ImageId"),
        "disable_imds_v1": data.get("MetadataOptions", {}).get("HttpTokens") == "required",
    }
    return config | {key: value for key, value in actual.items() if config[key] is not None}
