"""From v1.22.1 the CNI does not start without two permissions that older policies lack."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from boatyard.plugin import Change, Finding, Verb, listing
from boatyard.providers.eks.aws.calls import Aws
from boatyard.providers.eks.catalogue import known, numbers, offer
from boatyard.providers.eks.common import EksSite, Json, aws_of, last_part, member_tag, minor
from boatyard.providers.eks.config import CNI
from boatyard.providers.eks.reading.seen import Seen, instances_where
from boatyard.providers.eks.reading.settings import addon_role
from boatyard.providers.eks.recording.cluster import makes_role
from boatyard.providers.eks.records import ADDON, role_key
from boatyard.providers.eks.templates.pool import NODE_ROLE
from boatyard.providers.eks.values import mapping

NEEDED_FROM = (1, 22, 1)
NEEDED = ("ec2:DescribeSubnets", "ec2:DescribeSecurityGroups")
AWS_OWN = ":iam::aws:policy/AmazonEKS_CNI_Policy"
"""AWS keeps it up to date."""


def remedy(version: str) -> str:
    return (
        f"Add that: without it, aws-node {version} does not start, and no new pod gets an address."
    )


def lacking(policies: Iterable[Json]) -> list[str]:
    statements = [each for policy in policies for each in listed(policy.get("Statement"))]

    def covers(effect: str, action: str) -> bool:
        return any(
            each.get("Effect") == effect
            and _names(each, action)
            # A condition may or may not hold, so it gets the benefit of the doubt.
            and (effect == "Allow" or "Condition" not in each)
            # These actions know no single resources.
            and ("*" in listed(each.get("Resource")) or "NotResource" in each)
            for each in statements
        )

    return [action for action in NEEDED if not covers("Allow", action) or covers("Deny", action)]


async def findings(site: EksSite, seen: Seen, changes: Sequence[Change]) -> list[Finding]:
    wish, aws = site.config.addons[CNI], aws_of(site)
    is_made = makes_role(seen, CNI, wish) and (site.config.iam.with_oidc or wish.pod_identity)
    if not wish.enabled or (is_made and not wish.has_policies):
        return []
    association = seen.associations.get(known(CNI).service_account or "", {})
    own = wish.role_arn or addon_role(seen, CNI)[0] or association.get("roleArn")
    coming = await _coming_version(site, seen, changes)
    version = coming or seen.addons.get(CNI, {}).get("addonVersion")
    if not version or numbers(version) < NEEDED_FROM:
        return []
    grants: dict[str, tuple[list[str], list[Json]]] = {}
    if wish.has_policies and coming:
        grants["add-on vpc-cni"] = wish.attach_policy_arns, [mapping(wish.attach_policy)]
    elif own and coming:
        grants[own] = await _of_role(aws, last_part(own))
    elif not (own or wish.has_policies):
        added = [site.pool(change.pool) for change in changes if change.verb is Verb.ADD_POOL]
        roles = [site.pool_config(pool).node_role for pool in added]
        roles += await _node_roles(site, seen) if coming else []
        for role in sorted({last_part(each) for each in roles if each}):
            whose = f"node role {role}, which vpc-cni uses since it has no `roleArn`,"
            grants[whose] = await _of_role(aws, role)
    found = []
    for whose, (arns, inline) in grants.items():
        if any(arn.endswith(AWS_OWN) for arn in arns):
            continue
        if missing := lacking([*inline, *[await _document(aws, arn) for arn in arns]]):
            evidence = f"The policies of {whose} do not allow {listing(missing)}."
            found.append(Finding(id="cni-policy", evidence=evidence, remedy=remedy(version)))
    return found


async def _node_roles(site: EksSite, seen: Seen) -> list[str]:
    """Of every pool, even an empty one, and of the nodes that other tools launched."""
    aws = aws_of(site)
    roles = [group["nodeRole"] for group in seen.node_groups.values()]
    for stack in seen.pool_stacks.values():
        roles.append(stack.record.config.node_role or stack.outputs.get(NODE_ROLE))
    if seen.standing:
        here = {"tag-key": member_tag(site.name), "vpc-id": seen.wiring["vpcId"]}
        profiles = [each.get("IamInstanceProfile") for each in await instances_where(aws, here)]
        for name in {last_part(each["Arn"]) for each in profiles if each}:
            if reply := await aws.find("iam", "get_instance_profile", InstanceProfileName=name):
                roles += [each["Arn"] for each in reply["InstanceProfile"]["Roles"]]
    return [role for role in roles if role]


async def _coming_version(site: EksSite, seen: Seen, changes: Sequence[Change]) -> str | None:
    """None if the changes touch neither the add-on nor its role."""
    wish, installed = site.config.addons[CNI], seen.addons.get(CNI, {}).get("addonVersion")
    made = seen.record.roles.get(role_key(ADDON, CNI))
    had = made and (made.grant.attach_policy, made.grant.attach_policy_arns)
    edited = wish.has_policies and had != (wish.attach_policy, wish.attach_policy_arns)
    hops = [c.version for c in changes if c.verb is Verb.UPGRADE and c.version]
    if not (hops or any(change.field in (CNI, f"addons.{CNI}") for change in changes)):
        return installed if edited else None
    kubernetes = minor(hops[-1] if hops else seen.cluster.get("version") or site.spec.version)
    return (await offer(aws_of(site), CNI, kubernetes)).resolve(wish.version, installed)


async def _of_role(aws: Aws, role: str) -> tuple[list[str], list[Json]]:
    attached = await aws.pages(
        "iam", "list_attached_role_policies", "AttachedPolicies", RoleName=role
    )
    inline = [
        (await aws.read("iam", "get_role_policy", RoleName=role, PolicyName=name))["PolicyDocument"]
        for name in await aws.pages("iam", "list_role_policies", "PolicyNames", RoleName=role)
    ]
    return [each["PolicyArn"] for each in attached], inline


async def _document(aws: Aws, arn: str) -> Json:
    version = (await aws.read("iam", "get_policy", PolicyArn=arn))["Policy"]["DefaultVersionId"]
    reply = await aws.read("iam", "get_policy_version", PolicyArn=arn, VersionId=version)
    document: Json = reply["PolicyVersion"]["Document"]
    return document


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _names(statement: Json, action: str) -> bool:
    patterns = listed(statement.get("Action") or statement.get("NotAction"))
    matches = any(fnmatchcase(action.lower(), str(each).lower()) for each in patterns)
    return matches != ("NotAction" in statement)
