"""Clusters and the revisions of their specs."""

import functools
import json
import uuid
from collections.abc import Callable

import sqlalchemy as sa

from boatyard.decide.differences import differences
from boatyard.errors import NotFound, Refused
from boatyard.model.records import ClusterRecord, Ledger, Life, OperationRecord, Revision
from boatyard.spec import Cluster
from boatyard.store.alarms import forget_health
from boatyard.store.database import Shelf, fetch, now, put, reads, writes
from boatyard.store.tables import (
    addons,
    casebooks,
    claims,
    clusters,
    cordons,
    diagnostics,
    freed_hosts,
    marks,
    node_holds,
    operations,
    outlooks,
    revisions,
    secrets,
)

MOST_SPECS_KEPT = 2000
_WITH_SPEC = sa.select(clusters, revisions.c.document).join(
    revisions,
    (revisions.c.cluster_uid == clusters.c.uid) & (revisions.c.number == clusters.c.revision),
)
_IS_GIVEN = clusters.c.uid == sa.bindparam("uid")
_BY_UID = _WITH_SPEC.where(_IS_GIVEN)
_LOCKED = sa.select(clusters).where(_IS_GIVEN).with_for_update(key_share=True)


class Clusters(Shelf):
    @reads
    def all(self, db: sa.Connection, project: str | None = None) -> list[ClusterRecord]:
        as_text = sa.cast(revisions.c.document, sa.Text).label("document")
        query = _WITH_SPEC.with_only_columns(clusters, as_text)
        query = query.where(clusters.c.live_name.is_not(None))
        if project:
            query = query.where(clusters.c.project == project)
        rows = db.execute(query.order_by(clusters.c.project, clusters.c.name)).mappings()
        return [
            ClusterRecord.model_validate({**row, "document": _parsed(row["document"])})
            for row in rows
        ]

    @reads
    def between(self, db: sa.Connection, first: str, last: str) -> list[ClusterRecord]:
        """By UID, with both ends."""
        query = _WITH_SPEC.where(clusters.c.live_name.is_not(None))
        return fetch(db, ClusterRecord, query.where(clusters.c.uid.between(first, last)))

    @reads
    def get(self, db: sa.Connection, uid: str) -> ClusterRecord:
        return cluster_by_uid(db, uid)

    @reads
    def find(self, db: sa.Connection, project: str, name: str) -> ClusterRecord | None:
        """`named`, where none is no fault. That would read all names, to suggest one."""
        which = (clusters.c.project == project) & (clusters.c.live_name == name)
        return next(iter(live_clusters(db, which)), None)

    @reads
    def named(
        self,
        db: sa.Connection,
        project: str,
        name: str,
        *,
        deleted_too: bool = False,
        sees: Callable[[str], bool] = lambda _: False,
    ) -> ClusterRecord:
        """If there is none, the error names those of this project and of others that one `sees`."""
        column = clusters.c.name if deleted_too else clusters.c.live_name
        query = _WITH_SPEC.where(clusters.c.project == project, column == name)
        if found := fetch(db, ClusterRecord, query.order_by(clusters.c.created_at.desc()).limit(1)):
            return found[0]
        live = sa.select(clusters.c.project, clusters.c.name).where(clusters.c.life != Life.DELETED)
        known = [
            row.name if row.project == project else f"{row.name} (project {row.project})"
            for row in db.execute(live.order_by(clusters.c.name))
            if row.project == project or sees(row.project)
        ]
        raise NotFound.among("cluster", name, known, f"project {project}")

    @reads
    def document(self, db: sa.Connection, uid: str, number: int) -> Cluster:
        of_revision = (revisions.c.cluster_uid == uid) & (revisions.c.number == number)
        return Cluster.model_validate(db.scalar(sa.select(revisions.c.document).where(of_revision)))

    @reads
    def revisions(self, db: sa.Connection, uid: str) -> list[Revision]:
        query = sa.select(revisions).where(revisions.c.cluster_uid == uid)
        return fetch(db, Revision, query.order_by(revisions.c.number))

    @writes
    def commit(
        self,
        db: sa.Connection,
        operation: OperationRecord,
        document: Cluster,
        *,
        to_follow: bool = True,
    ) -> None:
        """Make the spec that an operation wants the cluster's own, once."""
        lock_cluster(db, operation.cluster_uid)
        cluster = cluster_by_uid(db, operation.cluster_uid)
        paths = [each.path for each in differences(cluster.document, document)]
        changed = bool(paths)
        first = db.execute(
            operations.update()
            .where(operations.c.uid == operation.uid, ~operations.c.committed)
            .values(committed=True, draft=None, revision=cluster.revision + changed)
        )
        if first.rowcount and changed:
            add_revision(db, operation, cluster.revision + 1, cluster.document, document)
            if to_follow:
                put_ledger(db, cluster.uid, cluster.ledger.awaiting(paths, cluster.document))

    @writes
    def amend_ledger(self, db: sa.Connection, uid: str, amend: Callable[[Ledger], Ledger]) -> None:
        put_ledger(db, uid, amend(Ledger.model_validate(lock_cluster(db, uid)["ledger"])))

    @writes
    def set_life(self, db: sa.Connection, uid: str, life: Life) -> None:
        set_life(db, uid, life)


def set_life(db: sa.Connection, uid: str, life: Life) -> None:
    living = clusters.update().where(clusters.c.uid == uid, clusters.c.live_name.is_not(None))
    db.execute(living.values(life=life))
    if life is Life.DELETED:
        db.execute(living.values(live_name=None))
        owned = (secrets, cordons, marks, outlooks, casebooks, node_holds, diagnostics, addons)
        for table in owned:
            db.execute(table.delete().where(table.c.cluster_uid == uid))
        free_hosts(db, claims.c.cluster_uid == uid)
        forget_health(db, cluster_by_uid(db, uid))


@functools.lru_cache(maxsize=MOST_SPECS_KEPT)
def _parsed(text: str) -> Cluster:
    """Validating the specs is most of what reading a fleet costs, and they seldom change."""
    return Cluster.model_validate(json.loads(text))


def free_hosts(db: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    for place in db.scalars(sa.select(claims.c.place).where(which)).all():
        put(db, freed_hosts, {"place": place, "at": now(db)}, replace=True)
    db.execute(claims.delete().where(which))


def cluster_by_uid(db: sa.Connection, uid: str) -> ClusterRecord:
    return fetch(db, ClusterRecord, _BY_UID, uid=uid)[0]


def live_clusters(db: sa.Connection, which: sa.ColumnElement[bool]) -> list[ClusterRecord]:
    query = _WITH_SPEC.where(clusters.c.live_name.is_not(None), which)
    return fetch(db, ClusterRecord, query.order_by(clusters.c.name))


def lock_cluster(db: sa.Connection, uid: str) -> sa.RowMapping:
    """Every decision about a cluster's lease, numbers or machines is taken under this lock."""
    return db.execute(_LOCKED, {"uid": uid}).mappings().one()


def put_ledger(db: sa.Connection, uid: str, ledger: Ledger) -> None:
    written = ledger.model_dump(mode="json", exclude_defaults=True)
    db.execute(clusters.update().where(clusters.c.uid == uid).values(ledger=written))


def add_cluster(db: sa.Connection, document: Cluster, life: Life, uid: str | None = None) -> str:
    uid, name = uid or str(uuid.uuid4()), document.metadata.name
    row = clusters.insert().values(
        uid=uid,
        project=document.metadata.project,
        name=name,
        live_name=name,
        life=life,
        revision=1,
        epoch=0,
        ledger={},
        created_at=now(db),
    )
    try:
        db.execute(row)
    except sa.exc.IntegrityError:
        raise Refused(f"Cluster {name} exists already. See `boatyard status {name}`.") from None
    return uid


def add_revision(
    db: sa.Connection, by: OperationRecord, number: int, before: Cluster | None, after: Cluster
) -> None:
    db.execute(
        revisions.insert().values(
            cluster_uid=by.cluster_uid,
            number=number,
            operation_uid=by.uid,
            actor=by.actor,
            reason=by.reason,
            ticket=by.ticket,
            document=after.model_dump(mode="json"),
            differences=[d.model_dump(mode="json") for d in differences(before, after)],
        )
    )
    db.execute(clusters.update().where(clusters.c.uid == by.cluster_uid).values(revision=number))
