"""What a delete leaves, since it is not provably the cluster's or something else still needs it."""

from boatyard.plugin import Holding
from boatyard.providers.eks import balancers
from boatyard.providers.eks.aws.calls import Aws
from boatyard.providers.eks.common import (
    CONTROLLER_TAGS,
    EksSite,
    Json,
    aws_of,
    filters,
    member_tag,
    tags_of,
)
from boatyard.providers.eks.reading.seen import (
    instances_where,
    log_group,
    scaling_groups,
    security_groups_where,
)


async def of_cluster(site: EksSite) -> list[Holding]:
    aws, member = aws_of(site), member_tag(site.name)
    claimed = {"tag-key": member}
    markings = [claimed, *({f"tag:{key}": site.name} for key in CONTROLLER_TAGS)]
    left = [
        Holding(kind="EBS volume", id=volume["VolumeId"])
        for named in markings
        for volume in await aws.pages("ec2", "describe_volumes", "Volumes", Filters=filters(named))
    ]
    scaling = await scaling_groups(aws, site.name)
    left += [Holding(kind="Auto Scaling group", id=name) for name in scaling]
    left += [
        _instance(each)
        for each in await instances_where(aws, claimed)
        if tags_of(each).get("aws:autoscaling:groupName") not in scaling
    ]
    left += [
        Holding(kind=each.kind, id=each.id)
        for each in await balancers.find(aws)
        if member in each.tags or each.made_for(site.name)
    ]
    for named in markings:
        left += map(_security_group, await security_groups_where(aws, named))
    if logs := await log_group(aws, site.name):
        left.append(Holding(kind="log group", id=logs["logGroupName"]))
    listed = {holding.id: holding for holding in left}
    held = [each for each in site.holdings if not each.may_delete and each.id not in listed]
    return [*listed.values(), *held]


async def in_vpc(aws: Aws, vpc: str) -> list[Holding]:
    """What would keep it from being deleted, whoever made it."""
    here = {"vpc-id": vpc}
    groups = await security_groups_where(aws, here)
    found = await balancers.find(aws, vpc)
    return [
        *map(_instance, await instances_where(aws, here)),
        *(Holding(kind=each.kind, id=each.id) for each in found if each.kind == balancers.BALANCER),
        *(_security_group(each) for each in groups if each["GroupName"] != "default"),
    ]


def _instance(found: Json) -> Holding:
    by_karpenter = any(key.startswith("karpenter.sh/") for key in tags_of(found))
    owner = "Karpenter" if by_karpenter else None
    return Holding(kind="instance", id=found["InstanceId"], owner=owner)


def _security_group(found: Json) -> Holding:
    return Holding(kind="security group", id=found["GroupId"])
