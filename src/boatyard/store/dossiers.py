"""What a status shows from the store, for any number of clusters in the same few statements."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from boatyard.model.addons import AddonStanding
from boatyard.model.health import Health
from boatyard.model.notices import Delivery
from boatyard.model.records import OperationRecord, Snapshot
from boatyard.store.database import Shelf, fetch, now, reads
from boatyard.store.deliveries import MOST_SHOWN
from boatyard.store.operations import IS_OPEN
from boatyard.store.tables import Text, addons, clusters, deliveries, health, operations, snapshots

SHOWN_FOR = timedelta(days=7)


@dataclass
class Dossier:
    health: Health = field(default_factory=Health)
    is_busy: bool = False
    """It has an open operation."""
    last_ended: OperationRecord | None = None
    last_verified: Snapshot | None = None
    """By when it was taken, which is what a restore would go back to."""
    addons: list[AddonStanding] = field(default_factory=list)
    undelivered: list[Delivery] = field(default_factory=list)
    """The last few of the last week, the newest first."""


_UIDS = sa.bindparam("uids", type_=Text(), expanding=True)


def _of(table: sa.Table) -> sa.ColumnElement[bool]:
    return table.c.cluster_uid.in_(_UIDS)


def _newest(table: sa.Table, by: str, which: sa.ColumnElement[bool], most: int) -> sa.Executable:
    place = sa.func.row_number().over(partition_by=table.c.cluster_uid, order_by=table.c[by].desc())
    ranked = sa.select(table, place.label("place")).where(_of(table), which).subquery()
    return sa.select(ranked).where(ranked.c.place <= most).order_by(ranked.c.place)


_HEALTH = sa.select(health.c.cluster_uid, sa.cast(health.c.report, sa.Text)).where(_of(health))
_BUSY = sa.select(operations.c.cluster_uid).where(_of(operations), IS_OPEN)
# Through the index, since a cluster may have had thousands.
_LAST_OF_EACH = (
    sa.select(operations.c.uid)
    .where(operations.c.cluster_uid == clusters.c.uid, ~IS_OPEN)
    .where(operations.c.workflow_id.is_not(None))
    .order_by(operations.c.ended_at.desc())
    .limit(1)
    .correlate(clusters)
    .scalar_subquery()
)
_LAST_ENDED = sa.select(operations).where(
    operations.c.uid.in_(sa.select(_LAST_OF_EACH).where(clusters.c.uid.in_(_UIDS)))
)
_VERIFIED = _newest(snapshots, "taken_at", snapshots.c.verified_at.is_not(None), 1)
_ADDONS = sa.select(addons).where(_of(addons)).order_by(addons.c.name)
_UNDELIVERED = _newest(deliveries, "number", deliveries.c.trouble.is_not(None), MOST_SHOWN)


class Dossiers(Shelf):
    @reads
    def of(self, db: sa.Connection, cluster_uids: Collection[str]) -> dict[str, Dossier]:
        found, given = defaultdict[str, Dossier](Dossier), {"uids": list(cluster_uids)}
        for uid, report in db.execute(_HEALTH, given):
            found[uid] = Dossier(Health.model_validate_json(report))
        for uid in db.scalars(_BUSY, given):
            found[uid].is_busy = True
        for operation in fetch(db, OperationRecord, _LAST_ENDED, **given):
            found[operation.cluster_uid].last_ended = operation
        for row in db.execute(_VERIFIED, given).mappings():
            found[row["cluster_uid"]].last_verified = Snapshot.model_validate(dict(row))
        for row in db.execute(_ADDONS, given).mappings():
            found[row["cluster_uid"]].addons.append(AddonStanding.model_validate(row["standing"]))
        since = now(db) - SHOWN_FOR
        for delivery in fetch(db, Delivery, _UNDELIVERED, **given):
            if delivery.notice.at > since:
                found[delivery.cluster_uid].undelivered.append(delivery)
        return {uid: found[uid] for uid in cluster_uids}
