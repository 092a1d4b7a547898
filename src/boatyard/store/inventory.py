"""What clusters own, machines and snapshots, and which of Boatyard's processes are running."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from boatyard.decide.machines import ordinal
from boatyard.errors import NotFound
from boatyard.model.records import ClusterRecord, Process, Snapshot
from boatyard.model.state import Machine
from boatyard.store.database import Shelf, fetch, jots, now, put, reads, writes
from boatyard.store.tables import machines, processes, snapshots

PRESENCE_EXPIRES_AFTER = timedelta(seconds=10)
_EVER = sa.select(machines).where(machines.c.cluster_uid == sa.bindparam("cluster"))
_NAMED = _EVER.where(machines.c.name == sa.bindparam("name"))


class Machines(Shelf):
    @reads
    def ever(self, db: sa.Connection, cluster_uid: str) -> list[Machine]:
        """Every machine that the cluster has had; the control plane first."""
        found = fetch(db, Machine, _EVER, cluster=cluster_uid)
        return sorted(found, key=lambda m: (m.roles == ["worker"], m.pool, ordinal(m.name)))

    @reads
    def named(self, db: sa.Connection, cluster_uid: str, name: str) -> Machine | None:
        return next(iter(fetch(db, Machine, _NAMED, cluster=cluster_uid, name=name)), None)

    @writes
    def save(self, db: sa.Connection, cluster_uid: str, changed: Sequence[Machine]) -> None:
        for machine in changed:
            row = {"cluster_uid": cluster_uid, **machine.model_dump(mode="json")}
            put(db, machines, row, replace=True)


class Snapshots(Shelf):
    @reads
    def of(self, db: sa.Connection, cluster_uid: str) -> list[Snapshot]:
        query = sa.select(snapshots).where(snapshots.c.cluster_uid == cluster_uid)
        return fetch(db, Snapshot, query.order_by(snapshots.c.taken_at))

    async def named(self, cluster: ClusterRecord, name: str) -> Snapshot:
        known = {snapshot.name: snapshot for snapshot in await self.of(cluster.uid)}
        if name not in known:
            raise NotFound.among("snapshot", name, reversed(known), cluster.name)
        return known[name]

    @writes
    def save(self, db: sa.Connection, cluster_uid: str, snapshot: Snapshot) -> None:
        row = {"cluster_uid": cluster_uid, **snapshot.model_dump(by_alias=False)}
        put(db, snapshots, row, replace=True)

    @writes
    def amend(self, db: sa.Connection, /, cluster_uid: str, name: str, **changes: object) -> None:
        """Leaves the rest as it is, and one that was removed meanwhile gone."""
        which = (snapshots.c.cluster_uid == cluster_uid, snapshots.c.name == name)
        db.execute(snapshots.update().where(*which).values(changes))

    @writes
    def forget(self, db: sa.Connection, cluster_uid: str, name: str) -> None:
        db.execute(
            snapshots.delete().where(
                snapshots.c.cluster_uid == cluster_uid, snapshots.c.name == name
            )
        )


class Processes(Shelf):
    @jots
    def announce(self, db: sa.Connection, process_id: str, process: Process) -> None:
        moment = now(db)
        db.execute(processes.delete().where(processes.c.expires_at < moment))
        row = {"id": process_id, "expires_at": moment + PRESENCE_EXPIRES_AFTER}
        put(db, processes, row | process.model_dump(by_alias=False), replace=True)

    @writes
    def withdraw(self, db: sa.Connection, process_id: str) -> None:
        db.execute(processes.delete().where(processes.c.id == process_id))

    @reads
    def running(self, db: sa.Connection) -> list[Process]:
        return fetch(db, Process, sa.select(processes).where(processes.c.expires_at > now(db)))
