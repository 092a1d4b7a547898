"""Pools that are paused or held at a version, and nodes that are held as they are."""

from collections.abc import Iterator, Mapping, Sequence

from boatyard.decide import versions
from boatyard.decide.rollout import Rollout
from boatyard.errors import NotFound, listing
from boatyard.model.plan import Action, Finding, Severity, Step
from boatyard.model.state import ClusterState, Node
from boatyard.spec import Cluster, Pool
from boatyard.spec.values import Version

STAYS = "pool-stays"


def goal(pool: Pool, hop: Version) -> Version:
    held = Version.parse(pool.version) if pool.version else hop
    return held if held.series <= hop.series else hop


def ceilings(
    cluster: Cluster, nodes: Sequence[Node], offered: Sequence[Version]
) -> dict[str, Version]:
    """For each held pool whose version is to be had, the exact one."""
    return {
        pool.name: exact
        for pool in cluster.spec.pools
        if pool.version and (exact := versions.resolve(Version.parse(pool.version), nodes, offered))
    }


def unmet(
    cluster: Cluster,
    state: ClusterState,
    steps: Sequence[Step],
    known: Mapping[str, Version],
    offered: Sequence[Version],
) -> Iterator[Finding]:
    """Of the held pools that get their first nodes."""
    growing = {step.pool for step in steps if step.action is Action.ADD}
    for pool in cluster.spec.pools:
        is_new = pool.name in growing and not versions.live_versions(state.pool(pool.name))
        if pool.version and is_new and pool.name not in known:
            yield versions.unavailable(Version.parse(pool.version), offered)


def downgrades(rollout: Rollout) -> Iterator[Finding]:
    for pool in rollout.pools:
        running = versions.live_versions(rollout.peers(pool))
        if not (pool.version and running) or running[-1].satisfies(Version.parse(pool.version)):
            continue
        held, runs = Version.parse(pool.version), running[-1]
        if runs.series > held.series or (runs.series == held.series and runs > held):
            yield Finding(
                id="downgrade",
                evidence=f"Pool {pool.name} runs {runs}, newer than its `version`, {held}.",
                remedy=f"Boatyard never downgrades: hold it at {runs}, or pause it.",
            )


def stranded(before: Sequence[Node], after: Sequence[Node]) -> Iterator[Finding]:
    """The nodes that would be left too far behind the control plane."""
    was, will_be = versions.control_versions(before), versions.control_versions(after)
    if not was or was[0].series == will_be[-1].series:
        return
    target = will_be[-1]
    if strays := [
        f"{node.name} ({runs})"
        for node in after
        if (runs := versions.version_of(node)) and versions.is_stranded(runs, target)
    ]:
        yield Finding(
            id="kubelet-skew",
            evidence=f"Paused or held, and too old for a {target} control plane: "
            f"{listing(strays)}.",
            remedy=f"{versions.SKEW_RULE} Release them, or aim lower.",
        )


def misnamed(rollout: Rollout) -> Iterator[Finding]:
    """A slip in `hold` would let the very node be changed that was meant to stay."""
    for pool in rollout.pools:
        known = {machine.name for machine in rollout.ever if machine.pool == pool.name}
        present = [node.name for node in rollout.peers(pool)]
        for name in pool.upgrade.hold:
            if name not in known and name not in present:
                yield Finding(
                    id="hold-unknown",
                    evidence=str(NotFound.among("node", name, present, f"pool {pool.name}")),
                    remedy="Correct the pool's `upgrade.hold`.",
                )


def notes(rollout: Rollout, wanted: Version | None = None) -> Iterator[Finding]:
    for pool in rollout.pools:
        peers = rollout.peers(pool)
        spared = [node.name for node in peers if node.name in rollout.spared]
        if spared and pool.upgrade.paused:
            yield paused(pool)
        elif spared:
            yield held_nodes(pool, spared)
        if pool.version and wanted and any(versions.is_behind(node, wanted) for node in peers):
            evidence = f"Pool {pool.name} is held at {pool.version}."
            yield _note(evidence, "Remove its `version` to let it follow.")


def paused(pool: Pool) -> Finding:
    evidence = f"Pool {pool.name} is paused, so its nodes stay as they are."
    return _note(evidence, "Remove its `upgrade.paused` to let it follow.")


def held_nodes(pool: Pool, names: Sequence[str]) -> Finding:
    remedy = f"Take them out of the `upgrade.hold` of pool {pool.name} to let them follow."
    return _note(f"Held, and left as they are: {listing(names)}.", remedy)


def whole_pool(pool: Pool, names: Sequence[str], cloud: str) -> Finding:
    evidence = (
        f"Pool {pool.name} stays as it is, since {cloud} cannot roll it around {listing(names)}."
    )
    return _note(evidence, "Empty its `upgrade.hold` to let it follow.")


def _note(evidence: str, remedy: str) -> Finding:
    return Finding(id=STAYS, severity=Severity.NOTE, evidence=evidence, remedy=remedy)
