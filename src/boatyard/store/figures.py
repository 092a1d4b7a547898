"""The installation in brief. The queries are the same few for any number of clusters."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from boatyard.model.figures import ClusterFigures, Figures, OperationFigures
from boatyard.model.notices import DeliveryState
from boatyard.model.progress import EventKind, State
from boatyard.model.sites import Purpose
from boatyard.store import tables as t
from boatyard.store.database import Shelf, fetch, now, reads
from boatyard.store.deliveries import IS_PENDING
from boatyard.store.operations import IS_OPEN

LATELY = timedelta(hours=1)
NAMES = (t.clusters.c.project, t.clusters.c.name)


class Census(Shelf):
    @reads
    def take(self, db: sa.Connection) -> Figures:
        at = now(db)
        failed = (t.operations.c.ended_at > at - LATELY, t.operations.c.state == State.FAILED)
        failures = sa.select(*NAMES, t.operations.c.kind).join_from(t.operations, t.clusters)
        running = sa.select(t.processes.c.role).where(t.processes.c.expires_at > at)
        return Figures(
            at=at,
            clusters=_clusters(db),
            operations=fetch(db, OperationFigures, _open_operations()),
            failures=_counts(db, failures.where(*failed)),
            undelivered=_counts(db, _undelivered(at)),
            tunnels=_tunnels(db, at),
            processes=_counts(db, running),
        )


def _clusters(db: sa.Connection) -> list[ClusterFigures]:
    newest = sa.select(sa.func.max(t.snapshots.c.taken_at)).where(
        t.snapshots.c.cluster_uid == t.clusters.c.uid, t.snapshots.c.failure.is_(None)
    )
    query = (
        sa.select(*NAMES, *t.clusters.c["uid", "life", "holder"], t.health.c.report)
        .add_columns(newest.scalar_subquery().label("snapshot_at"))
        .outerjoin_from(t.clusters, t.health)
        .where(t.clusters.c.live_name.is_not(None))
        .order_by(*NAMES)
    )
    return [
        ClusterFigures.model_validate({**row, "health": row["report"] or {}})
        for row in db.execute(query).mappings()
    ]


def _open_operations() -> sa.Executable:
    last = (
        sa.select(t.events.c.at)
        .where(t.events.c.operation_uid == t.operations.c.uid)
        .order_by(t.events.c.number.desc())
        .limit(1)
    )
    halts = last.where(t.events.c.kind == EventKind.WAIT)
    return (
        sa.select(*t.operations.c["uid", "cluster_uid", "kind", "state", "queued", "admitted"])
        .add_columns(
            t.operations.c.started_at,
            last.scalar_subquery().label("stepped_at"),
            halts.scalar_subquery().label("halted_at"),
        )
        .where(IS_OPEN)
        .order_by(t.operations.c.number)
    )


def _undelivered(at: datetime) -> sa.Select[Any, Any, Any]:
    # Its last try comes long after the notice, whose time is text that sorts.
    recent = (at - timedelta(days=7)).astimezone(UTC).isoformat()
    given_up = (t.deliveries.c.state == DeliveryState.GIVEN_UP) & (
        t.deliveries.c.notice["at"].as_string() > recent
    )
    query = sa.select(*NAMES, t.deliveries.c.state).join_from(t.deliveries, t.clusters)
    return query.where(IS_PENDING | given_up)


def _tunnels(db: sa.Connection, at: datetime) -> dict[tuple[str, ...], int]:
    """A bootstrap node comes and goes with an operation, so it is no agent to be missed."""
    agent, names = t.site_agents.c, (t.sites.c.project, t.sites.c.name)
    is_live = (t.tunnels.c.agent_id == agent.id) & (t.tunnels.c.expires_at > at)
    query = (
        sa.select(*names, sa.func.count(t.tunnels.c.id))
        .select_from(t.sites.join(t.site_agents).outerjoin(t.tunnels, is_live))
        .where(agent.enrolled_at.is_not(None), agent.revoked_at.is_(None))
        .where(agent.purpose.in_([Purpose.HOST, Purpose.IN_CLUSTER]))
        .group_by(*names)
    )
    return {(project, site): count for project, site, count in db.execute(query)}


def _counts(db: sa.Connection, query: "sa.Select[*tuple[Any, ...]]") -> dict[tuple[str, ...], int]:
    counting = query.add_columns(sa.func.count()).group_by(*query.selected_columns)
    return {tuple(row[:-1]): row[-1] for row in db.execute(counting)}
