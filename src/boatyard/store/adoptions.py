"""Takes a cluster into the store from a snapshot or an adoption, all of it or none."""

import uuid
from collections.abc import Sequence

import sqlalchemy as sa

from boatyard.errors import Refused
from boatyard.model.backups import Bundle
from boatyard.model.records import Life, OperationRecord, Snapshot
from boatyard.model.requests import Kind
from boatyard.spec import Cluster
from boatyard.store.clusters import (
    add_cluster,
    add_revision,
    cluster_by_uid,
    lock_cluster,
    set_life,
)
from boatyard.store.database import Database, Shelf, put, reads, writes
from boatyard.store.operations import Entry, add_operation, open_operations
from boatyard.store.secrets import Secrets
from boatyard.store.tables import claims, clusters, machines, operations, settings, snapshots


class Adoptions(Shelf):
    def __init__(self, database: Database, secrets: Secrets) -> None:
        super().__init__(database)
        self._secrets = secrets

    @reads
    def life_of(self, db: sa.Connection, uid: str) -> Life | None:
        life = db.scalar(sa.select(clusters.c.life).where(clusters.c.uid == uid))
        return Life(life) if life else None

    @reads
    def was_released(self, db: sa.Connection, uid: str, project: str, name: str) -> bool:
        """From here, under that name, and nothing has been done with it since."""
        ours = (clusters.c.uid == uid, clusters.c.project == project, clusters.c.name == name)
        query = sa.select(operations.c.kind).join(
            clusters, operations.c.cluster_uid == clusters.c.uid
        )
        last = query.where(*ours, clusters.c.life == Life.DELETED).order_by(
            operations.c.number.desc()
        )
        return bool(db.scalar(last.limit(1)) == Kind.RELEASE)

    @writes
    def installation(self, db: sa.Connection) -> str:
        """What tells this store from any other, in the deeds of its clusters."""
        put(db, settings, {"name": "installation", "value": str(uuid.uuid4())}, replace=False)
        return str(db.scalar(sa.select(settings.c.value).where(settings.c.name == "installation")))

    @writes
    def add(
        self,
        db: sa.Connection,
        document: Cluster,
        bundle: Bundle,
        shelf: Sequence[Snapshot],
        entry: Entry,
        life: Life = Life.RECOVERING,
    ) -> OperationRecord:
        """Under the UID that it had, with which its hosts and machines are marked."""
        uid, before = bundle.manifest.cluster_uid, None
        deleted = clusters.update().where(clusters.c.uid == uid, clusters.c.life == Life.DELETED)
        revived = deleted.values(life=life, live_name=document.metadata.name)
        if db.execute(revived).rowcount:
            before = cluster_by_uid(db, uid)
        else:
            add_cluster(db, document, life, uid)
        number = before.revision + 1 if before else 1
        db.execute(clusters.update().where(clusters.c.uid == uid).values(revision=number))
        operation = add_operation(db, uid, entry)
        add_revision(db, operation, number, before.document if before else None, document)

        for name, value in bundle.secrets.items():
            self._secrets.seal(db, uid, name, value, replace=True)
        for machine in bundle.machines:
            put(db, machines, {"cluster_uid": uid, **machine.model_dump(mode="json")}, replace=True)
        for claim in bundle.claims:
            same = (claims.c.place == claim.place) | (claims.c.identity == claim.identity)
            if db.scalar(sa.select(claims.c.place).where(same)):
                raise Refused(
                    f"{claim.host_name}, which {document.metadata.name} had, now belongs to "
                    "another cluster here. Recover it in another installation."
                )
            row = claim.model_dump(by_alias=False) | {"cluster_uid": uid}
            db.execute(claims.insert().values(row))
        _catalogue(db, uid, shelf)
        return operation

    @writes
    def fence(self, db: sa.Connection, uid: str, note: str) -> None:
        """Keeps that note, unless an operation is open. Those that open later find it."""
        _lock_idle(db, uid)
        self._secrets.seal(db, uid, note, "yes", replace=True)

    @writes
    def release(self, db: sa.Connection, uid: str, entry: Entry) -> None:
        _lock_idle(db, uid)
        add_operation(db, uid, entry)
        set_life(db, uid, Life.DELETED)

    @writes
    def catalogue(self, db: sa.Connection, uid: str, shelf: Sequence[Snapshot]) -> None:
        _catalogue(db, uid, shelf)


def _lock_idle(db: sa.Connection, uid: str) -> None:
    lock_cluster(db, uid)
    for other in open_operations(db, uid):
        raise Refused(f"{other.workflow_id} began just now. Wait for it, and release again.")


def _catalogue(db: sa.Connection, uid: str, shelf: Sequence[Snapshot]) -> None:
    """One that is known keeps what is known of it, but is read from where it was just found."""
    for snapshot in shelf:
        put(
            db,
            snapshots,
            {"cluster_uid": uid, **snapshot.model_dump(by_alias=False)},
            replace=False,
        )
        this = (snapshots.c.cluster_uid == uid, snapshots.c.name == snapshot.name)
        place = {"location": snapshot.location, "credential": snapshot.credential}
        db.execute(snapshots.update().where(*this).values(place))
