"""One look at all that AWS holds for a cluster."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from boatyard.plugin import OWNER_TAG
from boatyard.providers.eks.aws.calls import Aws
from boatyard.providers.eks.catalogue import Offer, offer
from boatyard.providers.eks.common import (
    CLUSTER_TAG,
    POOL_TAG,
    EksSite,
    Json,
    aws_of,
    filters,
    is_ours,
    last_part,
    member_tag,
    tags_of,
)
from boatyard.providers.eks.memo import Memo
from boatyard.providers.eks.records import ClusterRecord, PoolRecord
from boatyard.providers.eks.stacks import Stack, open_stack

T = TypeVar("T")
STANDING = ("ACTIVE", "UPDATING")
LASTING = ("pending", "running", "stopping", "stopped")
_ended_updates: Memo[Json] = Memo()
_callers: Memo[str] = Memo(seconds=300)


@dataclass(frozen=True, kw_only=True)
class Seen:
    """AWS's own replies. Each mapping is by name, or by id where there is none."""

    region: str
    named_groups: frozenset[str]
    """Those of the spec as it was written, before any drift was folded in."""
    cluster: Json = field(default_factory=dict)
    stack: Stack[ClusterRecord] | None = None
    pool_stacks: dict[str, Stack[PoolRecord]] = field(default_factory=dict)
    other_stacks: list[Json] = field(default_factory=list)
    subnets: dict[str, Json] = field(default_factory=dict)
    node_groups: dict[str, Json] = field(default_factory=dict)
    scaling_groups: dict[str, Json] = field(default_factory=dict)
    addons: dict[str, Json] = field(default_factory=dict)
    offers: dict[str, Offer] = field(default_factory=dict)
    profiles: dict[str, Json] = field(default_factory=dict)
    associations: dict[str, Json] = field(default_factory=dict)
    """By NAMESPACE/NAME."""
    entries: dict[str, Json] = field(default_factory=dict)
    """Those of users and roles, each with its `policies`."""
    principals: frozenset[str] = frozenset()
    """Of every access entry."""
    caller: str = ""
    oidc: Json | None = None
    log_group: Json | None = None
    updates: list[Json] = field(default_factory=list)
    """The control plane's, the oldest first."""

    @property
    def standing(self) -> bool:
        return self.cluster.get("status") in STANDING

    @property
    def failed(self) -> bool:
        return self.cluster.get("status") == "FAILED"

    @cached_property
    def record(self) -> ClusterRecord:
        return self.stack.record if self.stack and not self.stack.stillborn else ClusterRecord()

    @property
    def outputs(self) -> dict[str, str]:
        return self.stack.outputs if self.stack else {}

    @property
    def wiring(self) -> Json:
        found: Json = self.cluster.get("resourcesVpcConfig", {})
        return found

    @property
    def security_group(self) -> str:
        return str(self.wiring.get("clusterSecurityGroupId", ""))

    @property
    def ipv6(self) -> bool:
        return bool(self.cluster.get("kubernetesNetworkConfig", {}).get("ipFamily") == "ipv6")

    @property
    def authentication_mode(self) -> str:
        return str(self.cluster.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP"))

    @property
    def oidc_provider(self) -> str | None:
        """The ARN that it has, or would have."""
        return _oidc_provider(self.cluster) if self.cluster else self.record.oidc_provider

    def scaling_group(self, group: str) -> Json | None:
        """The Auto Scaling group behind a pool of any kind."""
        names = [group]
        if found := self.node_groups.get(group):
            behind = found.get("resources", {}).get("autoScalingGroups", [])
            names = [each["name"] for each in behind]
        elif stack := self.pool_stacks.get(group):
            names = [stack.outputs.get("Group", "")]
        return next(filter(None, map(self.scaling_groups.get, names)), None)

    def subnets_named(self, names: Iterable[str]) -> list[str]:
        """The ids of all that these ids, ranges and zones fit."""
        wanted = set(names)
        return [key for key, subnet in self.subnets.items() if wanted & names_of(subnet)]

    def subnets_as_written(self, ids: list[str], written: list[str] | None) -> list[str]:
        """As the spec names them, if it names just these."""
        names = [names_of(self.subnets[each]) if each in self.subnets else {each} for each in ids]
        asked = set(written or ())
        agree = all(asked & each for each in names) and asked <= set().union(*names)
        return written if written and agree else ids

    def zones(self, subnets: Iterable[str]) -> list[str]:
        return sorted({self.subnets[s]["AvailabilityZone"] for s in subnets if s in self.subnets})


async def look(site: EksSite) -> Seen:
    aws = aws_of(site)
    reply, stacks = await asyncio.gather(
        aws.find("eks", "describe_cluster", name=site.name),
        aws.pages("cloudformation", "describe_stacks", "Stacks"),
    )
    cluster = reply["cluster"] if reply else {}
    ours = {tags_of(s).get(POOL_TAG): s for s in stacks if _is_our_stack(site, cluster, s)}
    stack = await open_stack(aws, ours[None], ClusterRecord) if None in ours else None
    found: Json = {
        "pool_stacks": {
            group: await open_stack(aws, each, PoolRecord) for group, each in ours.items() if group
        },
        "other_stacks": [each for each in stacks if each not in ours.values()],
    }
    if arn := _oidc_provider(cluster) or (stack and stack.record.oidc_provider):
        found["oidc"] = await aws.find(
            "iam", "get_open_id_connect_provider", OpenIDConnectProviderArn=arn
        )
    if cluster.get("status") in STANDING:
        found |= await _inside(aws, cluster)
    named = frozenset(map(site.cloud_name, site.spec.pools))
    return Seen(region=aws.region, named_groups=named, cluster=cluster, stack=stack, **found)


def names_of(subnet: Json) -> set[str]:
    """All that a spec may call it. One for IPv6 alone has no range."""
    return {subnet[key] for key in ("SubnetId", "CidrBlock", "AvailabilityZone") if key in subnet}


def log_group_name(cluster: str) -> str:
    return f"/aws/eks/{cluster}/cluster"


async def log_group(aws: Aws, cluster: str) -> Json | None:
    name = log_group_name(cluster)
    groups = await aws.pages("logs", "describe_log_groups", "logGroups", logGroupNamePrefix=name)
    return next((group for group in groups if group["logGroupName"] == name), None)


async def scaling_groups(aws: Aws, cluster: str) -> dict[str, Json]:
    groups = await aws.pages(
        "autoscaling",
        "describe_auto_scaling_groups",
        "AutoScalingGroups",
        Filters=filters({"tag-key": member_tag(cluster)}),
    )
    return {group["AutoScalingGroupName"]: group for group in groups}


async def scaling_group(aws: Aws, name: str) -> Json | None:
    groups = await aws.pages(
        "autoscaling",
        "describe_auto_scaling_groups",
        "AutoScalingGroups",
        AutoScalingGroupNames=[name],
    )
    return next(iter(groups), None)


async def subnets_where(aws: Aws, named: Json) -> dict[str, Json]:
    subnets = await aws.pages("ec2", "describe_subnets", "Subnets", Filters=filters(named))
    return {subnet["SubnetId"]: subnet for subnet in subnets}


async def security_groups_where(aws: Aws, named: Json) -> list[Json]:
    return await aws.pages(
        "ec2", "describe_security_groups", "SecurityGroups", Filters=filters(named)
    )


async def instances_where(aws: Aws, named: Json) -> list[Json]:
    """Without those that have ended, or are about to."""
    lasting = filters(named | {"instance-state-name": LASTING})
    found = await aws.pages("ec2", "describe_instances", "Reservations", Filters=lasting)
    return [instance for each in found for instance in each["Instances"]]


def _is_our_stack(site: EksSite, cluster: Json, stack: Json) -> bool:
    tags = tags_of(stack)
    if tags.get(CLUSTER_TAG) != site.name or stack["StackStatus"] == "DELETE_COMPLETE":
        return False
    # A cluster that was released and imported again brings its stacks with it.
    came_with_it = site.imported and tags.get(OWNER_TAG) == tags_of(cluster).get(OWNER_TAG)
    return came_with_it or is_ours(site, stack, stack["StackName"])


def _oidc_provider(cluster: Json) -> str | None:
    if not (issuer := cluster.get("identity", {}).get("oidc", {}).get("issuer")):
        return None
    _, partition, _, _, account, _ = cluster["arn"].split(":", 5)
    return f"arn:{partition}:iam::{account}:oidc-provider/{issuer.removeprefix('https://')}"


async def _inside(aws: Aws, cluster: Json) -> Json:
    name = cluster["name"]
    asked: dict[str, Awaitable[object]] = {
        "subnets": subnets_where(aws, {"vpc-id": cluster["resourcesVpcConfig"]["vpcId"]}),
        "node_groups": _all(aws, name, "nodegroup", "nodegroups", "nodegroupName"),
        "scaling_groups": scaling_groups(aws, name),
        "addons": _all(aws, name, "addon", "addons", "addonName"),
        "profiles": _all(aws, name, "fargate_profile", "fargateProfileNames", "fargateProfileName"),
        "associations": _associations(aws, name),
        "log_group": log_group(aws, name),
        "updates": _updates(aws, cluster),
    }
    found: Json = dict(zip(asked, await asyncio.gather(*asked.values()), strict=True))
    found["offers"] = await _each(found["addons"], lambda a: offer(aws, a, cluster["version"]))
    found["caller"] = await _caller(aws)
    if cluster.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP") != "CONFIG_MAP":
        arns = await aws.pages("eks", "list_access_entries", "accessEntries", clusterName=name)
        nodes = {group["nodeRole"] for group in found["node_groups"].values()}
        others = [arn for arn in arns if arn not in nodes and "/aws-service-role/" not in arn]
        found["entries"] = await _each(others, lambda arn: _entry(aws, name, arn))
        found["principals"] = frozenset(arns)
    return found


async def _caller(aws: Aws) -> str:
    key = aws.account.credential
    if known := _callers.get(key):
        return known
    return _callers.keep(key, (await aws.read("sts", "get_caller_identity"))["Arn"])


async def _each(names: Iterable[str], read: Callable[[str], Awaitable[T | None]]) -> dict[str, T]:
    """Without what went between the listing and the reading."""
    listed = list(names)
    found = await asyncio.gather(*map(read, listed))
    return {name: each for name, each in zip(listed, found, strict=True) if each is not None}


async def _all(aws: Aws, cluster: str, kind: str, listed: str, key: str) -> dict[str, Json]:
    async def read(name: str) -> Json | None:
        reply = await aws.find("eks", f"describe_{kind}", clusterName=cluster, **{key: name})
        return reply[key.removesuffix("Name")] if reply else None

    return await _each(await aws.pages("eks", f"list_{kind}s", listed, clusterName=cluster), read)


async def _associations(aws: Aws, cluster: str) -> dict[str, Json]:
    async def read(key: str) -> Json | None:
        reply = await aws.find(
            "eks", "describe_pod_identity_association", clusterName=cluster, associationId=ids[key]
        )
        return reply["association"] if reply else None

    listed = await aws.pages(
        "eks", "list_pod_identity_associations", "associations", clusterName=cluster
    )
    ids = {f"{one['namespace']}/{one['serviceAccount']}": one["associationId"] for one in listed}
    return await _each(ids, read)


async def _entry(aws: Aws, cluster: str, principal: str) -> Json | None:
    which = {"clusterName": cluster, "principalArn": principal}
    reply = await aws.find("eks", "describe_access_entry", **which)
    if not reply or reply["accessEntry"].get("type", "STANDARD") != "STANDARD":
        return None
    policies = await aws.pages(
        "eks", "list_associated_access_policies", "associatedAccessPolicies", **which
    )
    scopes = {last_part(p["policyArn"]): p["accessScope"].get("namespaces", []) for p in policies}
    return {**reply["accessEntry"], "policies": scopes}


async def _updates(aws: Aws, cluster: Json) -> list[Json]:
    async def read(update_id: str) -> Json:
        key = (cluster["arn"], cluster["createdAt"], update_id)
        if ended := _ended_updates.get(key):
            return ended
        reply = await aws.read("eks", "describe_update", name=cluster["name"], updateId=update_id)
        update: Json = reply["update"]
        return update if update["status"] == "InProgress" else _ended_updates.keep(key, update)

    ids = await aws.pages("eks", "list_updates", "updateIds", name=cluster["name"])
    return sorted((await _each(ids, read)).values(), key=lambda update: update["createdAt"])
