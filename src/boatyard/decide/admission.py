"""Which operation may work on a cluster now."""

from collections.abc import Sequence

from boatyard.model.progress import State
from boatyard.model.records import OperationRecord
from boatyard.model.requests import Kind

LEASE_FREE = frozenset({Kind.SNAPSHOT, Kind.VERIFY_SNAPSHOT, Kind.POWER})
OVERRIDING = frozenset({Kind.RESTORE, Kind.RECOVER, Kind.ROLLBACK, Kind.DELETE})
"""These cancel the operations that are open."""
BESIDE_PARKED = frozenset(
    {Kind.REMEDIATE, Kind.DRAIN, Kind.UNCORDON, Kind.SCALE, Kind.AUTOSCALE, Kind.REMOVE_MACHINE}
    | {Kind.SYNC_ADDONS}
)
"""These may run while another operation is parked at a pause or a gate."""


def obstacle(
    kind: Kind, me: OperationRecord | None, others: Sequence[OperationRecord], holder: str | None
) -> OperationRecord | None:
    """The open operation that must go first. `me` is None for one that is not yet recorded."""
    if kind in LEASE_FREE:
        excluding = {*OVERRIDING, Kind.ROTATE_ENCRYPTION_KEY} if kind is Kind.SNAPSHOT else ()
        return next((o for o in others if o.kind in excluding and o.uid == holder), None)
    if holding := next((other for other in others if other.uid == holder), None):
        return holding
    saving = (other for other in others if other.kind is Kind.SNAPSHOT and other.admitted)
    # A snapshot must carry the keys that its data is under.
    if kind is Kind.ROTATE_ENCRYPTION_KEY and (snapshot := next(saving, None)):
        return snapshot
    if parked := _parked_before(kind, me, others):
        return parked
    mine = _rank(kind, me)
    ahead = [
        other
        for other in others
        if other.queued
        and other.kind not in LEASE_FREE
        and _rank(other.kind, other) < mine
        and not _parked_before(other.kind, other, [*others, *([me] if me else [])])
    ]
    return min(ahead, key=lambda other: _rank(other.kind, other), default=None)


def is_waited_for(obstacle: OperationRecord) -> bool:
    """Nobody can foresee what Boatyard starts by itself, so none of that refuses a person."""
    is_automatic = obstacle.kind in (Kind.AUTOSCALE, Kind.SNAPSHOT, Kind.SETTLE)
    is_unasked = "referral" in obstacle.arguments or "automatic" in obstacle.arguments
    return (is_automatic or is_unasked) and obstacle.state is State.RUNNING


def busy_message(cluster: str, obstacle: OperationRecord) -> str:
    return (
        f"Cluster {cluster} is busy: {obstacle.workflow_id} ({obstacle.title}, by "
        f"{obstacle.actor}) is {obstacle.state}. Add --queue to run after it, or end it with "
        f"`boatyard cancel {cluster}`."
    )


def _parked_before(
    kind: Kind, me: OperationRecord | None, others: Sequence[OperationRecord]
) -> OperationRecord | None:
    if kind in BESIDE_PARKED or (me and me.admitted):
        return None
    # A snapshot being saved keeps a restore or a delete out, as a parked operation does.
    return next(
        (
            other
            for other in others
            if other.admitted and (other.kind not in LEASE_FREE or kind in OVERRIDING)
        ),
        None,
    )


def _rank(kind: Kind, operation: OperationRecord | None) -> tuple[bool, float]:
    """Repairs first, then the oldest."""
    return (kind is not Kind.REMEDIATE, operation.number if operation else float("inf"))
