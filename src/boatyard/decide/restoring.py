"""The plan of a restore or a rollback on machines, and what it loses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC

from boatyard.decide import quorum
from boatyard.decide.returning import older_versions
from boatyard.decide.versions import version_of
from boatyard.errors import listing
from boatyard.model.plan import Action, Finding, Plan, Severity, Step
from boatyard.model.records import Snapshot
from boatyard.model.returning import Rolled, StoredObject
from boatyard.model.state import ClusterState, Membership, Node
from boatyard.spec import Role
from boatyard.spec.values import Version

NAMES_SHOWN = 20


def restoring_plan(
    snapshot: Snapshot, nodes: Sequence[Node], shelf: Sequence[Snapshot], *, with_version: bool
) -> Plan:
    """`shelf` has all of the cluster's snapshots, the oldest first."""
    moves = older_versions(snapshot, nodes) if with_version else {}
    step = Step(
        action=Action.ROLL_BACK,
        snapshot=snapshot.name,
        nodes=list(moves),
        version=snapshot.version if moves else None,
        no_return="The Kubernetes API is down for a while, and a cancel no longer stops this."
        + " Pods may restart, whatever their budgets say." * bool(moves),
    )
    findings = [
        *_version_findings(snapshot, nodes, moves if with_version else None, shelf),
        *(_node_findings(snapshot, nodes, moves) if with_version else ()),
    ]
    return Plan(steps=[step], findings=findings, losses=list(_outline(snapshot, nodes)))


def survivor_plan(node: Node, state: ClusterState) -> Plan:
    """For going on with the data of one member."""
    others = [n for n in state.nodes if n.machine and Role.ETCD in n.roles and n.name != node.name]
    step = Step(
        action=Action.ROLL_BACK,
        snapshot=f"the data on {node.name}",
        no_return="Every other member's data is replaced, and a cancel no longer stops this.",
    )
    losses = [
        f"Any write that the other members took while {node.name} was behind, or cut off from them."
    ]
    if down := [other.name for other in others if not answers(other)]:
        losses.append(f"The data of the members that are down: {listing(down)}.")
    if objection := _objection_to(node, state):
        return Plan(findings=[objection])
    return Plan(steps=[step], losses=losses)


def survivors(state: ClusterState) -> list[Node]:
    """Once quorum is lost, the nodes whose data can still be copied; the likeliest first."""
    able = [node for node in state.nodes if not _objection_to(node, state)]
    return sorted(able, key=lambda node: node.name in quorum.ailing(state.members))


def _objection_to(node: Node, state: ClusterState) -> Finding | None:
    learners = [member.name for member in state.members if member.learner]
    if quorum.has_quorum(state.members) or not (state.members or state.unreachable):
        return Finding(
            id="etcd-has-quorum",
            evidence="etcd has its quorum, so no single member's data needs to be chosen.",
            remedy="`boatyard remediate` mends members, and a snapshot takes the data back.",
        )
    is_member = Role.ETCD in node.roles and node.membership is Membership.JOINED
    if not is_member or node.name in learners:
        evidence = f"{node.name} is not a voting member of etcd."
        return Finding(id="no-member", evidence=evidence, remedy="Name one that is.")
    if not answers(node):
        return Finding(
            id="member-down",
            evidence=f"The machine of {node.name} is off, or does not answer.",
            remedy="Bring it back, or name another member.",
        )
    return None


def lost_objects(then: Iterable[StoredObject], now: Iterable[StoredObject]) -> list[str]:
    before, after = ({(o.kind, o.name): o.digest for o in each} for each in (then, now))
    changed = {key for key in before.keys() & after.keys() if before[key] != after[key]}
    # Nodes come and go with their machines, which the plan's outline tells of.
    created = {key for key in after.keys() - before.keys() if key[0] != "Node"}
    deleted = {key for key in before.keys() - after.keys() if key[0] != "Node"}
    return [
        *_by_kind("Created since, and will be gone", created),
        *_by_kind("Changed since, and will be as before", changed),
        *_by_kind("Deleted since, and will be back", deleted),
    ] or ["No object has been created, changed or deleted since."]


def _by_kind(fate: str, objects: Iterable[tuple[str, str]]) -> Iterator[str]:
    names = defaultdict(list)
    # What an upgrade itself rewrites must not crowd out what people made.
    for kind, name in sorted(objects, key=lambda each: (_is_system(each[1]), each)):
        names[kind].append(name)
    for kind, some in names.items():
        yield f"{fate}: {len(some)} {kind} ({listing(some, most=NAMES_SHOWN)})."


def _is_system(name: str) -> bool:
    return name.startswith(("kube-system/", "kube-public/", "system:", "kubeadm:"))


def _outline(snapshot: Snapshot, nodes: Sequence[Node]) -> Iterator[str]:
    taken = f"{snapshot.taken_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    yield (
        f"All that was written to Kubernetes since {taken}, when {snapshot.name} was saved, is "
        "lost. The contents of volumes stay as they are."
    )
    ours, then = [node.name for node in nodes if node.machine], snapshot.origin.nodes
    if snapshot.on_host:
        yield "It does not say which version and nodes it had, so neither is checked."
    elif added := [name for name in ours if name not in then]:
        yield f"Nodes added since, which register again without their pods: {listing(added)}."
    if gone := [name for name in then if name not in ours]:
        yield f"Nodes removed since, which are dropped again: {listing(gone)}."


def _version_findings(
    snapshot: Snapshot,
    nodes: Sequence[Node],
    moves: Mapping[str, str] | None,
    shelf: Sequence[Snapshot],
) -> Iterator[Finding]:
    """`moves` is None if the programs stay."""
    control = [
        Version.parse(moves[node.name]) if moves and node.name in moves else runs
        for node in nodes
        if node.machine and node.controls and (runs := version_of(node))
    ]
    if snapshot.version is None or not control:
        return
    saved = Version.parse(snapshot.version)
    # Such a rollback may have put older programs on hosts whose records do not say so yet.
    begun = [each for each in shelf if each.origin.hop or each.origin.rolled is Rolled.PARTLY]
    unfinished = _unfinished(begun)
    oldest, newest = min(control), max(control)
    was = f"Snapshot {snapshot.name} is of Kubernetes {saved}"
    if unfinished and Version.parse(unfinished).series < saved.series:
        evidence = f"{was}, and a return to {unfinished} has begun and not finished."
        yield Finding(id="snapshot-version", evidence=evidence, remedy="Run that again first.")
    elif oldest.series < saved.series:
        yield Finding(
            id="snapshot-version",
            evidence=f"{was}, whose data the {oldest} control plane may not be able to read.",
            remedy=f"Upgrade to {saved.major}.{saved.minor} first, then restore it.",
        )
    elif moves is not None and oldest < saved:
        evidence = f"{was}, and --with-version takes no node forward from {oldest}."
        yield Finding(id="snapshot-version", evidence=evidence, remedy="Restore it without.")
    elif newest.series > saved.series:
        # Reading the data of the minor before is what every upgrade does.
        one_minor = newest.minor - saved.minor == 1
        yield Finding(
            id="snapshot-version",
            severity=Severity.WARNING if one_minor else Severity.BLOCKER,
            evidence=f"{was}, and the control plane runs {newest}"
            + (", which it keeps." if one_minor else ", which is over one minor newer."),
            remedy=f"Add --with-version to take the programs back to {saved} too.",
        )


def _unfinished(snapshots: Sequence[Snapshot]) -> str | None:
    """The version of a return that broke off, unless another upgrade has begun since."""
    for snapshot in reversed(snapshots):
        if snapshot.origin.rolled is Rolled.PARTLY:
            return snapshot.version
        if snapshot.origin.rolled is None:
            break
    return None


def _node_findings(
    snapshot: Snapshot, nodes: Sequence[Node], moves: Mapping[str, str]
) -> Iterator[Finding]:
    if down := [n.name for n in nodes if n.name in moves and not answers(n)]:
        yield Finding(
            id="nodes-down",
            severity=Severity.WARNING,
            evidence=f"These do not answer, and may keep their newer programs: {listing(down)}.",
            remedy="Bring them back first, or replace them afterwards.",
        )
    saved = Version.parse(snapshot.version or "0.0")
    outsiders = (node for node in nodes if node.machine is None and node.version)
    if newer := [
        n.name for n in outsiders if (runs := version_of(n)) and runs.series > saved.series
    ]:
        yield Finding(
            id="outside-pools",
            severity=Severity.WARNING,
            evidence=f"Not made by Boatyard, and so left newer than {saved}: {listing(newer)}.",
            remedy="Afterwards, replace them from new `boatyard machine bootstrap` data.",
        )


def answers(node: Node) -> bool:
    return bool(node.instance and node.instance.answers)
