"""The secrets of clusters, sealed under the installation's master key."""

import sqlalchemy as sa

from boatyard.errors import BoatyardError
from boatyard.model.records import Life, OperationRecord
from boatyard.spec import Cluster
from boatyard.store.database import Database, Shelf, put, reads, writes
from boatyard.store.operations import Entry, add_first_operation
from boatyard.store.sealing import Sealer
from boatyard.store.tables import secrets


class Secrets(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @reads
    def get(self, db: sa.Connection, cluster_uid: str, name: str) -> str | None:
        return self._open(db, cluster_uid, name)

    @reads
    def all(self, db: sa.Connection, cluster_uid: str) -> dict[str, str]:
        names = db.scalars(sa.select(secrets.c.name).where(secrets.c.cluster_uid == cluster_uid))
        opened = {name: self._open(db, cluster_uid, name) for name in names.all()}
        return {name: value for name, value in opened.items() if value is not None}

    @writes
    def put(self, db: sa.Connection, cluster_uid: str, name: str, value: str) -> None:
        self.seal(db, cluster_uid, name, value, replace=True)

    @writes
    def keep_first(self, db: sa.Connection, cluster_uid: str, name: str, value: str) -> str:
        self.seal(db, cluster_uid, name, value, replace=False)
        return self._open(db, cluster_uid, name) or value

    @writes
    def forget(self, db: sa.Connection, cluster_uid: str, prefix: str) -> None:
        named = secrets.c.name.startswith(prefix, autoescape=True)
        db.execute(secrets.delete().where(secrets.c.cluster_uid == cluster_uid, named))

    @writes
    def add_with_cluster(
        self, db: sa.Connection, spec: Cluster, entry: Entry, name: str, value: str
    ) -> OperationRecord:
        """Record a cluster that exists already, together with the secret that opens it."""
        operation = add_first_operation(db, spec, Life.CREATED, entry)
        self.seal(db, operation.cluster_uid, name, value, replace=True)
        return operation

    def seal(self, db: sa.Connection, uid: str, name: str, value: str, *, replace: bool) -> None:
        sealed = self._sealer.seal(db, value, f"{uid}/{name}")
        put(db, secrets, {"cluster_uid": uid, "name": name, "sealed": sealed}, replace=replace)

    def _open(self, db: sa.Connection, uid: str, name: str) -> str | None:
        sealed = db.scalar(
            sa.select(secrets.c.sealed).where(secrets.c.cluster_uid == uid, secrets.c.name == name)
        )
        if sealed is None:
            return None
        if (value := self._sealer.open(sealed, f"{uid}/{name}")) is None:
            raise BoatyardError(
                f"The secret {name} in {self.database.name} is damaged, or was sealed for another "
                "cluster. Restore the database from a backup."
            )
        return value
