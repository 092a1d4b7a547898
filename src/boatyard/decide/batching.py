"""Which nodes of a pool are taken together, and in what order."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from boatyard.decide.pace import LARGEST_BATCH, Stride
from boatyard.errors import listing
from boatyard.model.plan import Finding, Severity
from boatyard.model.state import Node

ZONE = "topology.kubernetes.io/zone"


@dataclass(frozen=True)
class Batch:
    nodes: Sequence[Node]
    canary: bool
    crowded_by: Sequence[str] = ()
    """If it goes past the limit, the nodes that had used that up."""

    @property
    def names(self) -> list[str]:
        return [node.name for node in self.nodes]


def zone_of(node: Node) -> str:
    return (node.instance and node.instance.zone) or node.labels.get(ZONE, "")


def is_out(node: Node) -> bool:
    """Down, or cordoned by a person. A cordon of ours on a healthy node is about to be lifted."""
    return not node.ready or (node.cordoned and not node.cordoned_by and not node.controls)


def batches(
    due: Sequence[Node],
    peers: Sequence[Node],
    stride: Stride,
    *,
    replacing: bool,
    canary: bool = False,
    lone_first: bool = False,
    last: Collection[str] = (),
) -> Iterator[Batch]:
    """`peers` are all of the pool's nodes. No batch spans zones, and each zone is done in turn.

    Taking a node that is out already costs nothing. Replacing it even makes room, so then it goes
    first. One that an interrupted run left half done comes next.
    """

    def group(node: Node) -> tuple[int, bool, str]:
        turn = (0 if replacing else 3) if is_out(node) else 1 if node.cordoned_by else 2
        return turn, node.name in last and not node.controls, zone_of(node)

    late = {zone_of(node) for node in due if node.controls and node.name in last}
    ordered = sorted(due, key=lambda n: (group(n)[0], zone_of(n) in late, group(n), n.name in last))
    out, alone = [node.name for node in peers if is_out(node)], canary or lone_first
    for _, members in groupby(ordered, group):
        alike, taken = list(members), 0
        while taken < len(alike):
            spent = 0 if is_out(alike[taken]) else min(len(out), stride.unavailable)
            room = stride.surge + stride.unavailable - spent
            count = 1 if alone else min(max(room, 1), LARGEST_BATCH)
            batch = Batch(alike[taken : taken + count], canary, () if room else out)
            taken += count
            yield batch
            canary = alone = False
            if replacing:
                out = [name for name in out if name not in batch.names]


def crowding(pool: str, batch: Batch, stride: Stride) -> Iterator[Finding]:
    """A limit that somebody chose holds until they waive it. The default only warns."""
    if batch.crowded_by:
        yield Finding(
            id=f"unavailable/{pool}",
            severity=Severity.BLOCKER if stride.stated else Severity.WARNING,
            waivable=True,
            evidence=f"Pool {pool} may have {stride.unavailable} out of service, and these are "
            f"cordoned or down already: {listing(batch.crowded_by, 5)}. Going on takes one more.",
            remedy="Uncordon or repair them, or raise maxUnavailable.",
        )
