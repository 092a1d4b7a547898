"""The hops of a rolling upgrade, and which nodes take each in place or by replacement."""

from collections.abc import Sequence

from boatyard.decide import holds, versions
from boatyard.decide.exchanging import is_outdated
from boatyard.decide.pace import Pace
from boatyard.decide.rollout import Rollout, hosts_the_canary
from boatyard.errors import listing
from boatyard.model.plan import Action, Finding, Plan, Severity, Step
from boatyard.model.state import Machine, Node
from boatyard.spec import Pool
from boatyard.spec.values import Version


def upgrade(rollout: Rollout, wanted: Version, offered: Sequence[Version]) -> None:
    before, earlier = rollout.nodes, list(rollout.steps)
    objections = [*versions.skew_findings(wanted, before), *holds.downgrades(rollout)]
    running = versions.live_versions(before)
    hops = versions.hops(running[0], wanted) if running and not objections else []
    for hop, following in zip(hops, [*hops[1:], None], strict=False):
        if missing := _hop(rollout, hop, following, offered):
            objections.append(versions.unavailable(missing, offered))
            break
    objections = objections or list(holds.stranded(before, rollout.nodes))
    if objections:
        rollout.steps, rollout.nodes = earlier, before
        rollout.findings += objections


def takes_in_place(machine: Machine, pool: Pool, version: Version, pace: Pace) -> bool:
    """Whether a hop is worth staging on it."""
    follows = holds.goal(pool, version).series == version.series
    stays = pool.upgrade.spares(machine.name) or pace.why_replaced(pool)
    return follows and not stays and Version.parse(machine.version) < version


def unguarded(plan: Plan, reason: str) -> Plan:
    warning = Finding(
        id="no-snapshot",
        severity=Severity.WARNING,
        evidence=f"No snapshot is taken before this upgrade: {reason}.",
        remedy="Make a backup first.",
    )
    steps = [s.model_copy(update={"unguarded": s.action is Action.UPGRADE}) for s in plan.steps]
    return plan.model_copy(update={"steps": steps, "findings": [*plan.findings, warning]})


def _hop(
    rollout: Rollout, hop: Version, following: Version | None, offered: Sequence[Version]
) -> Version | None:
    """Returns a version that it needs and cannot have."""
    due = {pool.name: _due(rollout, pool, hop, following) for pool in rollout.pools}
    for pool in rollout.pools:
        if not due[pool.name]:
            continue
        goal = holds.goal(pool, hop)
        if (target := versions.resolve(goal, rollout.nodes, offered)) is None:
            return goal
        if pool.version:
            target = min([target, *versions.control_versions(rollout.nodes)])
        behind = [node for node in due[pool.name] if _is_older(node, target)]
        _move(rollout, pool, behind, target, trial=hosts_the_canary(pool, due.values()))
    return None


def _due(rollout: Rollout, pool: Pool, hop: Version, following: Version | None) -> list[Node]:
    """A node that will be replaced anyway sits out each hop that skew lets it."""

    def can_wait(node: Node) -> bool:
        runs = versions.version_of(node)
        within_skew = following and runs and not versions.is_stranded(runs, following)
        return bool(within_skew and _why_replaced(node, pool, rollout.pace))

    goal = holds.goal(pool, hop)
    behind = (node for node in rollout.peers(pool) if versions.is_behind(node, goal))
    return [node for node in rollout.free(pool, behind) if not can_wait(node)]


def _is_older(node: Node, target: Version) -> bool:
    """A held pool's target may be the control plane's patch, which one of its nodes is past."""
    runs = versions.version_of(node)
    return runs is not None and runs < target and not runs.satisfies(target)


def _move(
    rollout: Rollout, pool: Pool, nodes: Sequence[Node], target: Version, *, trial: bool
) -> None:
    ways: dict[str | None, list[Node]] = {}
    for node in nodes:
        ways.setdefault(_why_replaced(node, pool, rollout.pace), []).append(node)
    for reason, group in sorted(ways.items(), key=lambda way: way[0] or ""):
        old = listing(map(str, sorted(set(filter(None, map(versions.version_of, group))))))
        why = f"Kubernetes changes from {old} to {target}" + (f", and {reason}" if reason else "")
        like = Step(action=Action.UPGRADE, version=str(target), why=why)
        (rollout.replace if reason else rollout.in_place)(like, pool, group, trial=trial)


def _why_replaced(node: Node, pool: Pool, pace: Pace) -> str | None:
    """Where the machine changes as well as the version, one replacement does for both."""
    return f"its machine {node.unwanted}" if is_outdated(node) else pace.why_replaced(pool)
