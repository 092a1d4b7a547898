"""Which versions a cluster passes through, within Kubernetes' version skew policy."""

from collections.abc import Collection, Iterator, Sequence

from boatyard.errors import listing
from boatyard.model.plan import Finding, Severity
from boatyard.model.state import Membership, Node
from boatyard.spec.values import Version

SKEW_RULE = "Nodes may be 3 minors older, or 2 if they are before 1.25."


def most_skew(kubelet: Version) -> int:
    """How many minors it may be older than its API server."""
    return 3 if kubelet.series >= (1, 25) else 2


def is_stranded(kubelet: Version, server: Version) -> bool:
    return server.minor - kubelet.minor > most_skew(kubelet)


def version_of(node: Node) -> Version | None:
    """What the node runs, or else what we last installed on it."""
    installed = Version.parse(node.machine.version) if node.machine else None
    if not node.version:
        return installed
    runs = Version.parse(node.version)
    # A kubelet need not say which build of its patch it is.
    return (
        installed
        if installed and installed.revision and not runs.revision and runs.satisfies(installed)
        else runs
    )


def followed(channel: Version | None, nodes: Sequence[Node]) -> Version | None:
    """For a spec with no version. A channel that falls back, or is silent, changes nothing."""
    ours = (version_of(node) for node in nodes if node.machine)
    return max(filter(None, [channel, *ours]), default=None)


def live_versions(nodes: Sequence[Node]) -> list[Version]:
    """Of our own nodes, the oldest first."""
    settled = (node for node in nodes if node.pool and node.membership is not Membership.JOINING)
    return sorted(version for node in settled if (version := version_of(node)))


def control_versions(nodes: Sequence[Node]) -> list[Version]:
    return live_versions([node for node in nodes if node.controls])


def resolve(wanted: Version, nodes: Sequence[Node], offered: Sequence[Version]) -> Version | None:
    """The exact version for a wish. A patch that the control plane already runs wins."""
    for candidates in (control_versions(nodes), offered):
        if fitting := [version for version in candidates if version.satisfies(wanted)]:
            return max(fitting)
    return None


def joining_version(pool: str, nodes: Sequence[Node], held: Collection[str] = ()) -> Version | None:
    """A new node keeps to its pool's live version, so that it never overtakes a paused upgrade."""
    control = control_versions(nodes)
    peers = [node for node in nodes if node.pool == pool and node.name not in held]
    if not control:
        return None
    # Once a pool's only node has left, its successor's record is all that tells the version.
    reserved = [Version.parse(node.machine.version) for node in peers if node.machine]
    return min(control[0], *(live_versions(peers) or reserved or control))


def is_behind(node: Node, wish: Version) -> bool:
    runs = version_of(node)
    return runs is not None and runs.series <= wish.series and not runs.satisfies(wish)


def hops(oldest: Version, wanted: Version) -> list[Version]:
    """One wish for each minor on the way."""
    between = range(oldest.minor + 1, wanted.minor) if oldest.major == wanted.major else ()
    return [*(Version(wanted.major, minor) for minor in between), wanted]


def unavailable(wanted: Version, offered: Sequence[Version]) -> Finding:
    return Finding(
        id="version-unavailable",
        evidence=f"Kubernetes {wanted} is needed, and is not to be had.",
        remedy=f"The versions on offer are {listing(map(str, sorted(offered)))}.",
    )


def skew_findings(wanted: Version, nodes: Sequence[Node]) -> Iterator[Finding]:
    control = control_versions(nodes)
    if not control:
        return
    oldest, newest = control[0], control[-1]
    latest = live_versions(nodes)[-1]
    overshot = wanted.patch is not None and latest > wanted and not latest.satisfies(wanted)
    if latest.series > wanted.series or overshot:
        where = "The control plane" if latest == newest else "A worker"
        yield Finding(
            id="downgrade",
            evidence=f"{where} runs {latest}, which is newer than {wanted}.",
            remedy=f"Boatyard never downgrades: ask for {latest} or later, or use "
            "`boatyard rollback`.",
        )
    if newest.minor - oldest.minor > 1:
        yield Finding(
            id="control-plane-skew",
            evidence=f"The control plane runs both {oldest} and {newest}.",
            remedy="API servers may differ by one minor at most; replace the oldest nodes.",
        )
    ahead = [
        node.name
        for node in nodes
        if not node.controls and (runs := version_of(node)) and runs.series > oldest.series
    ]
    if ahead:
        yield Finding(
            id="kubelet-skew",
            evidence=f"These nodes are newer than the {oldest} API server: {listing(ahead)}.",
            remedy="A kubelet may not be newer than its API server; replace those nodes.",
        )


def outsider_findings(
    target: Version, outsiders: Sequence[Node], nodes: Sequence[Node]
) -> Iterator[Finding]:
    """Of the nodes that Boatyard did not make, which an upgrade of `nodes` leaves as they are."""
    behind = {n.name: runs for n in outsiders if (runs := version_of(n)) and runs < target}
    stranded = [name for name, runs in behind.items() if is_stranded(runs, target)]
    # Once the control plane has moved, refusing the rest would mend nothing.
    if stranded and any(runs.series < target.series for runs in control_versions(nodes)):
        yield Finding(
            id="kubelet-skew",
            evidence=f"Too old for a {target} control plane, and not Boatyard's to upgrade: "
            f"{listing(f'{name} ({behind[name]})' for name in stranded)}.",
            remedy=f"{SKEW_RULE} Upgrade in smaller steps and replace these on the way, "
            "or remove them with `kubectl delete node`.",
        )
    elif behind:
        yield Finding(
            id="outside-pools",
            severity=Severity.WARNING,
            evidence=f"Not made by Boatyard, and so not upgraded: {listing(behind)}.",
            remedy="Afterwards, replace them from new `boatyard machine bootstrap` data.",
        )
