"""What the spec may say, but this cluster cannot do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from boatyard.plugin import Change, Finding, LiveCluster, Severity, Verb, listing
from boatyard.providers.eks import auto_mode
from boatyard.providers.eks.catalogue import known
from boatyard.providers.eks.common import EksSite, minor
from boatyard.providers.eks.config import (
    CNI,
    CORE_ADDONS,
    POD_IDENTITY_AGENT,
    AuthenticationMode,
    EksConfig,
)
from boatyard.providers.eks.network_config import IpFamily
from boatyard.providers.eks.planning import ON_A_MANAGED_GROUP, ON_THE_GROUP
from boatyard.providers.eks.reading.cluster import owns_oidc
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.rules import cluster, pools
from boatyard.spec import Pool, Problem, Taint, TaintEffect
from boatyard.spec.placement import Operator, Toleration

SET_BY_THE_NODE = re.compile(r"(kubernetes\.io|amazonaws\.com)/")


def findings(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> Iterator[Finding]:
    seen: Seen = live.raw
    fields = {change.field or "" for change in changes if change.verb is Verb.CONFIGURE}
    creates = any(change.verb is Verb.CREATE for change in changes)
    if creates:
        yield from map(_broken_rule, cluster.at_creation(site))
        yield from _reach(site.config)
    if isinstance(live.config, EksConfig):
        yield from _one_way(site, seen, live.config, fields)
    yield from _addons(site, seen, fields, creates)
    yield from _left_behind(site, seen, changes)
    for number, pool in enumerate(site.spec.pools):
        mine = [change for change in changes if change.pool == pool.name]
        if any(change.verb is Verb.ADD_POOL for change in mine):
            yield from map(_broken_rule, pools.at_creation(_as_it_is(site, seen), number, pool))
        elif site.cloud_name(pool) not in seen.pool_stacks:
            yield from _without_a_stack(pool, mine)
    if creates or any(c.field in ("taints", "labels", "roles", "template") for c in changes):
        yield from _placement(site)


def _blocker(name: str, evidence: str, remedy: str) -> Finding:
    return Finding(id=name, evidence=evidence, remedy=remedy)


def _warning(name: str, evidence: str, remedy: str) -> Finding:
    return Finding(id=name, severity=Severity.WARNING, evidence=evidence, remedy=remedy)


def _broken_rule(problem: Problem) -> Finding:
    place = ".".join(map(str, problem.path))
    return _blocker("rule", f"{place}: {problem.message}", problem.suggestion)


def _as_it_is(site: EksSite, seen: Seen) -> EksSite:
    """The spec may leave out what the cluster already has."""
    if not seen.standing:
        return site
    mode = site.config.access.authentication_mode or AuthenticationMode(seen.authentication_mode)
    access = site.config.access.model_copy(update={"authentication_mode": mode})
    family = IpFamily.IPV6 if seen.ipv6 else IpFamily.IPV4
    config = site.config.model_copy(update={"access": access, "ip_family": family})
    spec = site.spec.model_copy(update={"config": config.model_dump(mode="json")})
    return replace(site, document=site.document.model_copy(update={"spec": spec}))


def _reach(config: EksConfig) -> Iterator[Finding]:
    endpoint = config.endpoint
    if endpoint.public_access is False:
        evidence = "The Kubernetes API will answer only inside the VPC."
        yield _warning("private-endpoint", evidence, "Run Boatyard where it can reach that.")
    if endpoint.private_access is False and endpoint.public_access_cidrs:
        evidence = "Nodes will reach the Kubernetes API only through publicAccessCidrs."
        yield _warning(
            "endpoint", evidence, "List their public addresses, or turn privateAccess on."
        )
    if config.access.creator_is_admin is False:
        evidence = "The credential will not be an administrator of the cluster."
        yield _warning(
            "no-access", evidence, "Give it an entry in access.entries, or nodes cannot be drained."
        )


def _one_way(site: EksSite, seen: Seen, live: EksConfig, fields: set[str]) -> Iterator[Finding]:
    config, modes = site.config, list(AuthenticationMode)
    has = AuthenticationMode(seen.authentication_mode)
    mode = config.access.authentication_mode or has
    if "kmsKey" in fields and live.kms_key:
        evidence = f"Secrets are encrypted with {live.kms_key}, and EKS cannot change that."
        yield _blocker("fixed-field", evidence, "Put the value back.")
    if modes.index(mode) < modes.index(has):
        evidence = f"EKS cannot go back from the authentication mode {has} to {mode}."
        yield _blocker("fixed-field", evidence, "Put the value back.")
    if mode is AuthenticationMode.CONFIG_MAP and config.access.entries:
        remedy = "Set access.authenticationMode to API_AND_CONFIG_MAP."
        yield _blocker(
            "access", "The cluster has no access entries in the mode CONFIG_MAP.", remedy
        )
    if "endpoint" in fields:
        yield from (each for each in _reach(config) if each.id != "no-access")
    if "iam.withOidc" in fields and not config.iam.with_oidc:
        users = [name for name, addon in seen.addons.items() if addon.get("serviceAccountRoleArn")]
        if users:
            evidence = f"Add-on {listing(users)} takes its role through the OIDC provider."
            yield _blocker("oidc", evidence, "Move it to podIdentity first.")
        elif not owns_oidc(site, seen):
            evidence = "The OIDC provider is not Boatyard's to delete."
            yield _blocker("not-ours", evidence, "Delete it in IAM, or keep iam.withOidc.")


def _addons(site: EksSite, seen: Seen, fields: set[str], creates: bool) -> Iterator[Finding]:
    config, enabled = site.config, site.config.enabled_addons
    built_in = auto_mode.will_be_on(config.auto_mode, seen)
    for name in () if built_in else CORE_ADDONS:
        if name not in enabled and (creates or f"addons.{name}" in fields):
            yield _blocker("addon", f"The cluster cannot work without {name}.", "Leave it enabled.")
    for name, addon in enabled.items():
        # The CNI can use the node's role, since it runs on the node's network.
        calls_aws = known(name).service_account and name != CNI and name not in seen.addons
        if (
            calls_aws
            and f"addons.{name}" in fields
            and not (config.iam.with_oidc or addon.pod_identity)
        ):
            remedy = "Set iam.withOidc or its podIdentity to true, or disable it."
            yield _blocker("addon", f"Add-on {name} needs a role, and could take none.", remedy)
    by_agent = [f"addons.{name}" for name, addon in enabled.items() if addon.pod_identity]
    by_agent += [f"iam.podIdentityAssociations.{n}" for n in config.iam.pod_identity_associations]
    touched = fields & {*by_agent, auto_mode.FIELD, f"addons.{POD_IDENTITY_AGENT}"}
    if by_agent and touched and POD_IDENTITY_AGENT not in enabled and not built_in:
        evidence = f"{listing(by_agent)} needs the Pod Identity agent."
        yield _blocker("addon", evidence, f"Add {POD_IDENTITY_AGENT} to addons.")


def _left_behind(site: EksSite, seen: Seen, changes: Sequence[Change]) -> Iterator[Finding]:
    """A kubelet may lag three minors, but EKS upgrades only from where its node groups are."""
    control = seen.cluster.get("version")
    runs = {site.pool_name(name): group.get("version") for name, group in seen.node_groups.items()}
    for change in changes:
        if change.verb is Verb.UPGRADE_POOL and change.pool in runs:
            runs[change.pool] = minor(change.version)
        elif change.verb is Verb.REMOVE_POOL:
            runs.pop(change.pool or "", None)
        elif change.verb is Verb.UPGRADE:
            if behind := [name for name, version in runs.items() if version != control]:
                yield _blocker(
                    "pool-behind",
                    f"EKS goes to {change.version} only once every managed pool runs {control}, "
                    f"and {listing(behind)} would not.",
                    f"Remove its `version`, or give it an image for {control} first.",
                )
                return
            control = minor(change.version)


def _without_a_stack(pool: Pool, changes: Sequence[Change]) -> Iterator[Finding]:
    for change in changes:
        changeable = change.field in (*ON_THE_GROUP, *ON_A_MANAGED_GROUP)
        if change.verb is Verb.CONFIGURE_POOL and not changeable:
            yield _blocker(
                "fixed-field",
                f"Pool {pool.name} has no launch template of Boatyard's, so its {change.field} "
                "cannot change.",
                "Add a pool with another name, then remove this one.",
            )


def _placement(site: EksSite) -> Iterator[Finding]:
    placement = site.config.system_components_placement
    selector = {k: v for k, v in placement.node_selector.items() if not SET_BY_THE_NODE.search(k)}
    fits = any(
        selector.items() <= pool.labels.items()
        and all(_tolerated(taint, placement.tolerations) for taint in pool.taints)
        for pool in site.spec.pools
    )
    if site.spec.pools and not fits:
        yield _warning(
            "placement",
            "No pool has the labels that systemComponentsPlacement selects and only taints that "
            "it tolerates, so CoreDNS may find no node.",
            "Mend its nodeSelector or its tolerations.",
        )


def _tolerated(taint: Taint, tolerations: Sequence[Toleration]) -> bool:
    by_default = not tolerations and taint.key == "CriticalAddonsOnly"
    return (
        by_default
        or taint.effect is TaintEffect.PREFER_NO_SCHEDULE
        or any(
            each.key in (None, taint.key)
            and each.effect in (None, taint.effect)
            and (each.operator is Operator.EXISTS or (each.value or "") == taint.value)
            for each in tolerations
        )
    )
