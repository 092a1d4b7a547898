"""What one look at a cluster comes to, as `status` and `list` show it."""

from collections.abc import Collection
from datetime import datetime

from boatyard.decide.checkups import is_stale
from boatyard.decide.cloud import versions
from boatyard.decide.quorum import ailing
from boatyard.decide.versions import version_of
from boatyard.model.health import Health, Sighting
from boatyard.model.live import LiveCluster, LivePool
from boatyard.model.records import ClusterRecord, OperationRecord
from boatyard.model.state import ClusterState, Node
from boatyard.model.views import NodeView, PoolView
from boatyard.spec import Pool


def sighting(
    record: ClusterRecord, state: ClusterState, live: LiveCluster | None, running: Collection[str]
) -> Sighting:
    """`running` has the UIDs of the open operations."""
    others = (p.spec for p in live.pools if not record.spec.pool(p.name)) if live else ()
    return Sighting(
        revision=record.revision,
        version=state.version,
        problem=" ".join(filter(None, [live.problem if live else None, state.unreachable])) or None,
        reachable=not state.unreachable,
        nodes=[_node_view(node, state, running) for node in state.nodes],
        pools=[
            _pool_view(pool, live.pool(pool.name) if live else None, record, state)
            for pool in (*record.spec.pools, *others)
        ],
        etcd=state.members,
    )


def still_standing(
    record: ClusterRecord, health: Health, last_ended: OperationRecord | None, now: datetime
) -> Sighting | None:
    """What the last check saw, unless checks have stopped or Boatyard has changed things since."""
    seen, at = health.sighting, health.checked_at
    if not (seen and at) or is_stale(health, now) or seen.revision != record.revision:
        return None
    return None if last_ended and last_ended.ended_at and last_ended.ended_at >= at else seen


def _node_view(node: Node, state: ClusterState, running: Collection[str]) -> NodeView:
    note = None
    if node.cordoned_by and node.cordoned_by not in running:
        note = "an operation that ended left it cordoned; the next lifts that if it is healthy"
    elif node.ready and node.name in ailing(state.members):
        note = "its etcd member does not answer"
    elif node.ready and node.instance and node.instance.silent:
        note = f"its machine {node.instance.silent}"
    return NodeView(**dict(node), ready=node.ready, note=note)


def _pool_view(
    pool: Pool, live: LivePool | None, record: ClusterRecord, state: ClusterState
) -> PoolView:
    nodes, wanted = state.pool(pool.name), pool.version or record.spec.version
    outdated = {machine.id for machine in live.machines if machine.outdated} if live else set()
    runs = filter(None, (version_of(n) for n in nodes if n.uid and n.cloud_id not in outdated))
    autoscaling = (live.spec if live else pool).autoscaling
    return PoolView(
        name=pool.name,
        desired=live.spec.count if live and autoscaling else pool.count,
        ready=sum(node.ready for node in nodes),
        up_to_date=sum(not wanted or not versions.older(str(v), wanted) for v in runs),
        autoscaling=autoscaling,
        problem=live.problem if live else None,
    )
