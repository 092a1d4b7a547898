"""What Auto Mode needs of a cluster, and what leaving it destroys."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from boatyard.plugin import Change, Finding, LiveCluster, Severity, Verb, listing
from boatyard.providers.eks import auto_mode
from boatyard.providers.eks.catalogue import numbers
from boatyard.providers.eks.checks.cni_policy import listed
from boatyard.providers.eks.common import EksSite, Json, aws_of, last_part
from boatyard.providers.eks.config import (
    CNI,
    CORE_ADDONS,
    COREDNS,
    EBS_CSI,
    KUBE_PROXY,
    POD_IDENTITY_AGENT,
    AuthenticationMode,
)
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.rules.auto_mode import in_a_new_vpc
from boatyard.providers.eks.templates.cluster import AUTO_MODE_POLICIES

OLDEST_ADDONS = {
    CNI: "v1.19.0-eksbuild.1",
    EBS_CSI: "v1.37.0-eksbuild.1",
    POD_IDENTITY_AGENT: "v1.3.4-eksbuild.1",
    "snapshot-controller": "v8.1.0-eksbuild.2",
}
OLDEST_KUBE_PROXY = {
    "1.29": "v1.29.10-eksbuild.3",
    "1.30": "v1.30.6-eksbuild.3",
    "1.31": "v1.31.2-eksbuild.3",
}
"""These and `OLDEST_ADDONS` are AWS's minimums for a cluster that turns Auto Mode on."""


async def findings(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> list[Finding]:
    seen: Seen = live.raw
    wish = site.config.auto_mode
    was_on, stays_on = auto_mode.is_on(seen), auto_mode.will_be_on(wish, seen)
    is_changed = any(c.verb is Verb.CREATE or c.field == auto_mode.FIELD for c in changes)
    found = list(_core_addons(site, live, changes)) if was_on or stays_on else []
    if is_changed or any(c.verb is Verb.PREPARE and not c.pool for c in changes):
        found += _network(site, seen)
    if is_changed and was_on:
        found += _losses(site, seen)
    if is_changed and stays_on and not was_on:
        found += [*_readiness(site, seen, changes), *await _service_role(site, seen)]
    return found


def _blocker(evidence: str, remedy: str) -> Finding:
    return Finding(id="auto-mode", evidence=evidence, remedy=remedy)


def _warning(evidence: str, remedy: str) -> Finding:
    return Finding(id="auto-mode", severity=Severity.WARNING, evidence=evidence, remedy=remedy)


def _core_addons(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> Iterator[Finding]:
    """Auto Mode's own nodes have these built in, and serve no other node."""
    config, fields = site.config, {change.field for change in changes}
    stays_on = auto_mode.will_be_on(config.auto_mode, live.raw)
    absent = [name for name in CORE_ADDONS if name not in config.enabled_addons]
    if live.pools:
        # Those that are absent already may be there as copies that EKS does not manage.
        if going := [name for name in absent if f"addons.{name}" in fields]:
            evidence = f"Pool {listing(p.name for p in live.pools)} needs {listing(going)}."
            yield _blocker(evidence, "Remove the pools in one apply, and the add-ons in the next.")
    elif absent and (any(c.verb is Verb.ADD_POOL for c in changes) or not stays_on):
        evidence = f"Nodes that are not Auto Mode's cannot work without {listing(absent)}."
        yield _blocker(evidence, "Enable that under addons.")
    touched = fields & {
        f"addons.{COREDNS}",
        *(f"fargateProfiles.{n}" for n in config.fargate_profiles),
    }
    if config.fargate_profiles and COREDNS in absent and touched:
        yield _warning("Without coredns, Fargate pods find no Service.", "Enable it under addons.")


def _network(site: EksSite, seen: Seen) -> Iterator[Finding]:
    """The spec may leave out what the cluster already has."""
    made = seen.record.network
    if seen.standing and made and auto_mode.pools_wanted(site.config.auto_mode, seen):
        for problem in in_a_new_vpc(
            made.model_copy(update={"nat": site.config.vpc.nat or made.nat})
        ):
            yield _blocker(f"In this VPC, {problem.message}", problem.suggestion)


def _losses(site: EksSite, seen: Seen) -> Iterator[Finding]:
    wish, role = site.config.auto_mode, auto_mode.role_now(seen)
    if wish.enabled is False:
        yield _warning(
            "EKS will end every node of Auto Mode and delete its load balancers. Its volumes stay.",
            "Move the workloads to pools first.",
        )
    elif gone := sorted({*auto_mode.pools_now(seen)} - {*auto_mode.pools_wanted(wish, seen)}):
        evidence = f"EKS will end the nodes of the built-in pool {listing(gone)}."
        yield _warning(evidence, "See that their pods fit elsewhere.")
    if role and wish.node_role and wish.node_role not in (role, last_part(role)):
        evidence = f"Auto Mode's nodes have the role {role}, and EKS cannot change that."
        yield Finding(id="fixed-field", evidence=evidence, remedy="Put the value back.")


def _readiness(site: EksSite, seen: Seen, changes: Sequence[Change]) -> Iterator[Finding]:
    config, fields = site.config, {change.field for change in changes}
    if config.proxy.on or config.custom_networking.on:
        evidence = "Auto Mode's nodes take neither `proxy` nor `customNetworking` from the spec."
        yield _warning(evidence, "Set them in a NodeClass.")
    if not seen.standing:
        return
    mode = config.access.authentication_mode or AuthenticationMode(seen.authentication_mode)
    if mode is AuthenticationMode.CONFIG_MAP:
        remedy = "Set access.authenticationMode to API_AND_CONFIG_MAP."
        yield _blocker("Auto Mode needs access entries, which CONFIG_MAP lacks.", remedy)
    oldest = {**OLDEST_ADDONS, KUBE_PROXY: OLDEST_KUBE_PROXY.get(seen.cluster["version"], "")}
    for name, addon in seen.addons.items():
        has, least = addon["addonVersion"], oldest.get(name, "")
        if numbers(has) < numbers(least) and f"addons.{name}" not in fields:
            evidence = f"Auto Mode needs {name} {least} or later, and the cluster has {has}."
            yield _blocker(evidence, f"Raise addons.{name}.version.")


async def _service_role(site: EksSite, seen: Seen) -> list[Finding]:
    """Boatyard changes only a role that its stack made."""
    role = seen.cluster["roleArn"] if seen.standing else site.config.iam.service_role
    if not role or (seen.standing and seen.record.makes_service_role):
        return []
    aws, name, found = aws_of(site), last_part(role), []
    trust = (await aws.read("iam", "get_role", RoleName=name))["Role"]["AssumeRolePolicyDocument"]
    if not any(map(_lets_eks_tag, listed(trust.get("Statement")))):
        evidence = f"The cluster's role {name} does not trust EKS with sts:TagSession."
        found.append(_blocker(evidence, "Add that action to its trust policy."))
    attached = await aws.pages(
        "iam", "list_attached_role_policies", "AttachedPolicies", RoleName=name
    )
    has = [last_part(each["PolicyArn"]) for each in attached]
    # AWS names a policy's successor with V2 after it.
    if absent := [p for p in AUTO_MODE_POLICIES if not any(each.startswith(p) for each in has)]:
        evidence = f"The cluster's role {name} lacks {listing(absent)}."
        found.append(_warning(evidence, "Attach that, unless your own policies allow the same."))
    return found


def _lets_eks_tag(statement: Json) -> bool:
    principal = statement.get("Principal")
    services = listed(principal.get("Service")) if isinstance(principal, dict) else []
    actions = listed(statement.get("Action"))
    return (
        statement.get("Effect") == "Allow"
        and "eks.amazonaws.com" in services
        and any(fnmatchcase("sts:tagsession", each.lower()) for each in actions)
    )
