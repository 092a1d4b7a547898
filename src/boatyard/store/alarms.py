"""A cluster's health row and its notifications, inside another's transaction."""

from collections.abc import Iterable

import sqlalchemy as sa

from boatyard.decide.alarms import Message, resolutions
from boatyard.model.health import Health
from boatyard.model.records import ClusterRecord
from boatyard.store.database import now
from boatyard.store.deliveries import enqueue
from boatyard.store.tables import health

_REPORT = sa.select(health.c.report).where(health.c.cluster_uid == sa.bindparam("cluster"))


def health_of(db: sa.Connection, cluster_uid: str) -> Health:
    return Health.model_validate(db.scalar(_REPORT, {"cluster": cluster_uid}) or {})


def tell(db: sa.Connection, cluster_uid: str, messages: Iterable[Message]) -> None:
    for each in messages:
        enqueue(db, cluster_uid, f"{cluster_uid}/{each.alarm}", each.notice, [each.credential])


def forget_health(db: sa.Connection, cluster: ClusterRecord) -> None:
    """No sweep will come to resolve the alarms of a cluster that is gone."""
    tell(db, cluster.uid, resolutions(cluster, health_of(db, cluster.uid).alarms, now(db)))
    db.execute(health.delete().where(health.c.cluster_uid == cluster.uid))
