"""Each cluster's last health check and its alarms, which change together with the outbox."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import sqlalchemy as sa

from boatyard.decide.alarms import Found, reckon
from boatyard.model.health import Health
from boatyard.model.records import Life
from boatyard.store.alarms import health_of, tell
from boatyard.store.clusters import cluster_by_uid, lock_cluster
from boatyard.store.database import Shelf, jots, now, put, reads, writes
from boatyard.store.tables import health

TURN_LASTS = timedelta(seconds=10)
_AMEND = health.update().where(health.c.cluster_uid == sa.bindparam("cluster"))
_IF_FREE = _AMEND.where(health.c.turn_ends.is_(None) | (health.c.turn_ends <= sa.bindparam("now")))
_IF_TAKEN = _AMEND.where(health.c.turn_ends.is_not(None))


class Healths(Shelf):
    @reads
    def of(self, db: sa.Connection, cluster_uid: str) -> Health:
        return health_of(db, cluster_uid)

    @jots
    def take_turn(self, db: sa.Connection, cluster_uid: str, last: datetime | None) -> bool:
        """To check a cluster, unless another sweep is at it, or has done so since `last`."""
        if not _lock(db, cluster_uid) or health_of(db, cluster_uid).checked_at != last:
            return False
        moment = now(db)
        taking = {"cluster": cluster_uid, "now": moment, "turn_ends": moment + TURN_LASTS}
        return bool(db.execute(_IF_FREE, taking).rowcount)

    @jots
    def keep_turn(self, db: sa.Connection, cluster_uid: str) -> None:
        db.execute(_IF_TAKEN, {"cluster": cluster_uid, "turn_ends": now(db) + TURN_LASTS})

    @writes
    def record(
        self, db: sa.Connection, cluster_uid: str, seen: Health, found: Mapping[str, Found]
    ) -> None:
        """A check's result, which ends its turn. One that a later check overtook is dropped."""
        assert seen.checked_at
        if not _lock(db, cluster_uid):
            return
        before = health_of(db, cluster_uid)
        ending: dict[str, object] = {"cluster": cluster_uid, "turn_ends": None}
        if before.checked_at is None or before.checked_at < seen.checked_at:
            cluster = cluster_by_uid(db, cluster_uid)
            alarms, messages = reckon(cluster, before.alarms, found, seen.checked_at)
            ending["report"] = seen.model_copy(update={"alarms": alarms}).model_dump(mode="json")
            tell(db, cluster_uid, messages)
        db.execute(_AMEND, ending)


def _lock(db: sa.Connection, cluster_uid: str) -> bool:
    """Whether the cluster still exists. If so, it now has a row."""
    if lock_cluster(db, cluster_uid)["life"] == Life.DELETED:
        return False
    put(db, health, {"cluster_uid": cluster_uid, "report": {}}, replace=False)
    return True
