"""The changes that bring a cluster to its spec, in an order that keeps it working throughout."""

from collections.abc import AsyncIterator, Iterator, Sequence

from boatyard.plugin import Change, LiveCluster, LivePool, Roller, Verb, differing
from boatyard.providers.eks import auto_mode
from boatyard.providers.eks.catalogue import BEFORE_NODES
from boatyard.providers.eks.changing.addons import is_due
from boatyard.providers.eks.common import EksSite
from boatyard.providers.eks.config import POD_IDENTITY_AGENT, EksConfig, Iam
from boatyard.providers.eks.reading.pools import lags
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.reading.settings import STILLBORN
from boatyard.providers.eks.reading.sizes import saved_bounds
from boatyard.providers.eks.recording.cluster import cluster_record, departing_roles, stack_is_due
from boatyard.providers.eks.recording.pool import pool_record, recorded_config, replaces_nodes
from boatyard.providers.eks.records import ASSOCIATION, ClusterRecord, role_key
from boatyard.providers.eks.teardown import stack_removal
from boatyard.providers.eks.templates.cluster import pod_role_name
from boatyard.spec import Pool

NETWORK, ROLES, POOL_STACK, TEMPLATE, BOUNDS = "network", "roles", "stack", "template", "bounds"
OLD_ROLES = "old roles"
SETTINGS = {
    "tags": "the tags",
    "access.authenticationMode": "the authentication mode",
    "endpoint": "the access to the endpoint",
    "vpc.controlPlaneSubnets": "the control plane's subnets",
    "vpc.securityGroups": "the control plane's security groups",
    "logging.retentionDays": "how long logs are kept",
    "logging.types": "the logging",
    "kmsKey": "the encryption of secrets",
    "upgrades.supportType": "the support type",
}
"""Each is one call, since EKS takes one kind of change at a time."""
ON_THE_GROUP = ("autoscaling", "config.tags")
ON_A_MANAGED_GROUP = ("labels", "taints", "upgrade", "config.nodeRepair", "config.launchTemplate")


async def changes(site: EksSite, live: LiveCluster, standard: Sequence[Change]) -> list[Change]:
    """`standard` gives what differs in the pools."""
    seen: Seen = live.raw
    if seen.failed and not live.failed:
        # It has worked before, so it is never cleared away as a failed attempt.
        return []
    record = await cluster_record(site, seen)
    if not isinstance(live.config, EksConfig):
        return list(_creation(site, seen, record))
    found = list(_settings(site.config, live.config))
    if stack_is_due(seen, record):
        found.append(_prepare(ROLES, "Update the cluster's stack"))
    addons = list(_addons(site, seen, record))
    early = [each for each in addons if _addon_name(each) in BEFORE_NODES]
    found += [*early, *_entries(site.config, live.config)]
    edits: list[Change] = []
    for pool in site.spec.pools:
        asked = [change for change in standard if change.pool == pool.name]
        if (present := live.pool(pool.name)) and not present.failed:
            edits += [each async for each in _pool_changes(site, seen, pool, present, asked)]
        else:
            found += await _addition(site, seen, pool)
    found += _profiles(site.config, live.config)
    # Labels before the add-ons that select them, and tolerations before the taints.
    labels = [change for change in edits if change.field == "labels"]
    found += [*labels, *(each for each in addons if each not in early)]
    found += _associations(site.config.iam, live.config.iam, seen)
    if departing_roles(site, seen):
        found.append(_prepare(OLD_ROLES, "Delete the roles that are no longer used"))
    found += [change for change in edits if change not in labels]
    # After the pools that take over from it, and before those that it takes over from go.
    found += _auto_mode(site.config, live.config, seen)
    found += [change for change in standard if change.verb is Verb.REMOVE_POOL]
    return [*found, *_orphans(site, live)]


def _prepare(field: str, summary: str, pool: str | None = None) -> Change:
    return Change(verb=Verb.PREPARE, field=field, pool=pool, summary=summary)


def _configure(field: str, summary: str) -> Change:
    return Change(verb=Verb.CONFIGURE, field=field, summary=summary)


def _creation(site: EksSite, seen: Seen, record: ClusterRecord) -> Iterator[Change]:
    config = site.config
    automatic = bool(config.auto_mode.enabled)
    if stack_is_due(seen, record):
        made = "the network and roles" if record.network else "the roles"
        yield _prepare(NETWORK, f"Create the cluster's stack, with {made}")
    yield Change(verb=Verb.CREATE, summary="Create the cluster" + ", in Auto Mode" * automatic)
    if config.iam.with_oidc:
        yield _oidc(True)
        yield _prepare(ROLES, "Update the cluster's stack")
    yield from (_installation(name) for name in BEFORE_NODES if name in config.enabled_addons)
    yield from _entries(config, EksConfig(region=config.region))
    for pool in site.spec.pools:
        yield from (_pool_stack(pool, "Create"), _add(pool))
    yield from _profiles(config, EksConfig(region=config.region))
    yield from (_installation(name) for name in config.enabled_addons if name not in BEFORE_NODES)
    yield from _associations(config.iam, Iam(), seen)


def _oidc(wanted: bool) -> Change:
    return _configure("iam.withOidc", f"{'Create' if wanted else 'Delete'} the OIDC provider")


def _settings(wanted: EksConfig, live: EksConfig) -> Iterator[Change]:
    paths = differing(wanted, live)
    for field, what in SETTINGS.items():
        if any(f"{path}.".startswith(f"{field}.") for path in paths):
            yield _configure(field, f"Change {what}")
    if wanted.iam.with_oidc != live.iam.with_oidc:
        yield _oidc(wanted.iam.with_oidc)


def _auto_mode(wanted: EksConfig, live: EksConfig, seen: Seen) -> Iterator[Change]:
    wish = wanted.auto_mode
    if not differing(wish, live.auto_mode):
        return
    if not auto_mode.is_on(seen):
        summary = "Turn Auto Mode on"
    elif wish.enabled is False:
        summary = "Turn Auto Mode off, which ends its nodes and load balancers"
    else:
        summary = "Change the built-in pools of Auto Mode"
    kept = auto_mode.pools_wanted(wish, seen)
    ends_nodes = wish.enabled is False or not set(auto_mode.pools_now(seen)) <= set(kept)
    yield Change(verb=Verb.CONFIGURE, field=auto_mode.FIELD, summary=summary, disrupts=ends_nodes)


def _installation(name: str) -> Change:
    return _configure(f"addons.{name}", f"Install the add-on {name}")


def _addon_name(change: Change) -> str:
    return (change.field or "").removeprefix("addons.")


def _addons(site: EksSite, seen: Seen, record: ClusterRecord) -> Iterator[Change]:
    wanted = site.config.enabled_addons
    for name in sorted(wanted, key=lambda name: name != POD_IDENTITY_AGENT):
        if seen.addons.get(name, {}).get("status", STILLBORN) == STILLBORN:
            yield _installation(name)
        elif is_due(site, seen, name, record):
            yield _configure(f"addons.{name}", f"Update the add-on {name}")
    for name, addon in seen.addons.items():
        if name not in wanted and addon["status"] != STILLBORN:
            yield _configure(f"addons.{name}", f"Remove the add-on {name}")


def _entries(wanted: EksConfig, live: EksConfig) -> Iterator[Change]:
    mine, theirs = wanted.access.entries, live.access.entries
    for arn in mine | theirs:
        if arn not in mine or arn not in theirs or differing(mine[arn], theirs[arn]):
            order = "Set" if arn in mine else "Remove"
            yield _configure(f"access.entries.{arn}", f"{order} the access of {arn}")


def _profiles(wanted: EksConfig, live: EksConfig) -> Iterator[Change]:
    mine, theirs = wanted.fargate_profiles, live.fargate_profiles
    for name in mine | theirs:
        if name not in mine or name not in theirs or differing(mine[name], theirs[name]):
            order = "Delete" if name not in mine else "Replace" if name in theirs else "Create"
            yield _configure(f"fargateProfiles.{name}", f"{order} the Fargate profile {name}")


def _associations(wanted: Iam, live: Iam, seen: Seen) -> Iterator[Change]:
    mine, theirs = wanted.pod_identity_associations, live.pod_identity_associations
    for name in mine | theirs:
        if name in mine and name in theirs and mine[name].role_arn == theirs[name].role_arn:
            made = seen.outputs.get(pod_role_name(role_key(ASSOCIATION, name)))
            if mine[name].role_arn or seen.associations[name]["roleArn"] == made:
                continue
        order = "Set" if name in mine else "Remove"
        yield _configure(
            f"iam.podIdentityAssociations.{name}", f"{order} the pod identity of {name}"
        )


def _pool_stack(pool: Pool, order: str) -> Change:
    return _prepare(POOL_STACK, f"{order} the stack of pool {pool.name}", pool.name)


def _add(pool: Pool) -> Change:
    return Change(verb=Verb.ADD_POOL, pool=pool.name, summary=f"Add pool {pool.name}")


async def _addition(site: EksSite, seen: Seen, pool: Pool) -> list[Change]:
    stack = seen.pool_stacks.get(site.cloud_name(pool))
    if stack and stack.holds(await pool_record(site, seen, pool, None)):
        return [_add(pool)]
    return [_pool_stack(pool, "Update" if stack and not stack.stillborn else "Create"), _add(pool)]


async def _pool_changes(
    site: EksSite, seen: Seen, pool: Pool, live: LivePool, asked: Sequence[Change]
) -> AsyncIterator[Change]:
    group, managed = site.cloud_name(pool), live.rolled_by is Roller.CLOUD
    if live.rolled_by is Roller.OTHER:
        return
    if not managed and saved_bounds(seen.scaling_group(group) or {}):
        yield _of_pool(pool, BOUNDS, f"Restore the bounds of pool {pool.name}")
    direct = (*ON_THE_GROUP, *ON_A_MANAGED_GROUP) if managed else (*ON_THE_GROUP, "upgrade")
    for change in asked:
        if change.verb is Verb.CONFIGURE_POOL and change.field in direct:
            if managed or change.field != "upgrade":
                yield change.model_copy(
                    update={"disrupts": change.field == "config.launchTemplate"}
                )
        elif change.verb is Verb.CONFIGURE_POOL and group not in seen.pool_stacks:
            # `check` says why this cannot be done.
            yield change
    if group in seen.pool_stacks:
        async for change in _template_changes(site, seen, pool, live):
            yield change
    for change in asked:
        if change.verb is Verb.SCALE_POOL:
            yield change


async def _template_changes(
    site: EksSite, seen: Seen, pool: Pool, live: LivePool
) -> AsyncIterator[Change]:
    group = site.cloud_name(pool)
    was = seen.pool_stacks[group].record
    now = await pool_record(site, seen, pool, was)
    # What the group launches, which is not its stack's if it was changed in the console.
    in_use = recorded_config(site.pool_config(live.spec))
    actual = was.model_copy(update={"config": in_use})
    if now.model_copy(update={"tags": was.tags}) == actual and not lags(seen, group):
        return
    disrupts = replaces_nodes(actual, now) or lags(seen, group)
    summary = f"Change the launch template of pool {pool.name}"
    if live.rolled_by is Roller.BOATYARD:
        yield (
            _of_pool(pool, TEMPLATE, summary, disrupts) if disrupts else _pool_stack(pool, "Update")
        )
        return
    if now != was:
        yield _pool_stack(pool, "Update")
    if disrupts:
        yield _of_pool(pool, TEMPLATE, summary, disrupts)


def _of_pool(pool: Pool, field: str, summary: str, disrupts: bool = False) -> Change:
    return Change(
        verb=Verb.CONFIGURE_POOL, pool=pool.name, field=field, summary=summary, disrupts=disrupts
    )


def _orphans(site: EksSite, live: LiveCluster) -> Iterator[Change]:
    """A pool that was deleted in the console keeps its stack until that drift is adopted."""
    seen: Seen = live.raw
    wanted = set(map(site.cloud_name, site.spec.pools))
    for group in sorted(seen.pool_stacks.keys() - wanted):
        present = live.pool(site.pool_name(group))
        if group in seen.node_groups or (not present and group not in seen.named_groups):
            yield stack_removal(group)
