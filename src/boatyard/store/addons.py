"""How each add-on of each cluster stood when it was last looked at."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from boatyard.model.addons import AddonStanding
from boatyard.store.clusters import lock_cluster
from boatyard.store.database import Shelf, put, reads, writes
from boatyard.store.tables import addons

_OF = (
    sa.select(addons).where(addons.c.cluster_uid == sa.bindparam("cluster")).order_by(addons.c.name)
)


class Addons(Shelf):
    @reads
    def of(self, db: sa.Connection, cluster_uid: str) -> dict[str, AddonStanding]:
        return _of(db, cluster_uid)

    @reads
    def everywhere(self, db: sa.Connection, name: str) -> dict[str, AddonStanding]:
        """By cluster UID."""
        rows = db.execute(sa.select(addons).where(addons.c.name == name))
        return {row.cluster_uid: AddonStanding.model_validate(row.standing) for row in rows}

    @reads
    def clusters(self, db: sa.Connection) -> set[str]:
        return set(db.scalars(sa.select(addons.c.cluster_uid).distinct()))

    @writes
    def amend(
        self, db: sa.Connection, cluster_uid: str, name: str, changes: Mapping[str, object]
    ) -> None:
        """In one transaction, so that another writer's change to other fields stays."""
        lock_cluster(db, cluster_uid)
        before = _of(db, cluster_uid).get(name) or AddonStanding(name=name)
        _save(db, cluster_uid, before.model_copy(update=changes))

    @writes
    def forget(self, db: sa.Connection, cluster_uid: str, names: Collection[str]) -> None:
        lock_cluster(db, cluster_uid)
        db.execute(
            addons.delete().where(addons.c.cluster_uid == cluster_uid, addons.c.name.in_(names))
        )

    @writes
    def replace(
        self,
        db: sa.Connection,
        cluster_uid: str,
        before: dict[str, AddonStanding],
        after: Sequence[AddonStanding],
    ) -> bool:
        """Unless they have changed since `before` was read, which makes the look out of date."""
        cluster = lock_cluster(db, cluster_uid)
        if cluster["live_name"] is None or _of(db, cluster_uid) != before:
            return False
        db.execute(addons.delete().where(addons.c.cluster_uid == cluster_uid))
        for standing in after:
            _save(db, cluster_uid, standing)
        return True


def _of(db: sa.Connection, cluster_uid: str) -> dict[str, AddonStanding]:
    rows = db.execute(_OF, {"cluster": cluster_uid})
    return {row.name: AddonStanding.model_validate(row.standing) for row in rows}


def _save(db: sa.Connection, cluster_uid: str, standing: AddonStanding) -> None:
    row = {"cluster_uid": cluster_uid, "name": standing.name}
    put(db, addons, row | {"standing": standing.model_dump(mode="json")}, replace=True)
