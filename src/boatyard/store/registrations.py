"""The clusters that are registered in existing Fleets, and whose turn it is to tend them."""

from datetime import timedelta

import sqlalchemy as sa

from boatyard.errors import BoatyardError
from boatyard.model.registrations import FleetServer, Registration
from boatyard.store.database import Database, Shelf, now, put, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.tables import clusters, fleet_servers, fleet_turns, registrations

TURN_LASTS = timedelta(seconds=30)


class Registrations(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @reads
    def projects(self, db: sa.Connection) -> set[str]:
        tables = (fleet_servers, registrations)
        return set(db.scalars(sa.union(*(sa.select(each.c.project) for each in tables))))

    @reads
    def of(self, db: sa.Connection, project: str) -> list[Registration]:
        query = sa.select(registrations.c.entry).where(registrations.c.project == project)
        return list(map(Registration.model_validate, db.scalars(query)))

    @reads
    def with_agents(self, db: sa.Connection, project: str) -> frozenset[str]:
        """The names of the living clusters that Fleet may be delivering to."""
        query = sa.select(clusters.c.live_name).select_from(registrations.join(clusters))
        query = query.where(registrations.c.project == project, registrations.c.has_agent)
        return frozenset(filter(None, db.scalars(query)))

    @writes
    def save(self, db: sa.Connection, registration: Registration) -> None:
        row = registration.model_dump(
            include={"project", "cluster_uid", "has_agent"}, by_alias=False
        )
        row |= {"key": registration.key, "entry": registration.model_dump(mode="json")}
        put(db, registrations, row, replace=True)

    @writes
    def forget(self, db: sa.Connection, registration: Registration) -> None:
        db.execute(registrations.delete().where(registrations.c.key == registration.key))

    @reads
    def servers(self, db: sa.Connection, project: str) -> list[FleetServer]:
        found = []
        for row in db.execute(sa.select(fleet_servers).where(fleet_servers.c.project == project)):
            if (text := self._sealer.open(row.sealed, _place(project, row.uid))) is None:
                raise BoatyardError(
                    f"The record of a Fleet in {self.database.name} is damaged. "
                    "Restore the database."
                )
            found.append(FleetServer.model_validate_json(text))
        return found

    @writes
    def save_server(self, db: sa.Connection, server: FleetServer) -> None:
        sealed = self._sealer.seal(db, server.model_dump_json(), _place(server.project, server.uid))
        row = {"project": server.project, "uid": server.uid, "sealed": sealed}
        put(db, fleet_servers, row, replace=True)

    @writes
    def forget_server(self, db: sa.Connection, server: FleetServer) -> None:
        which = (fleet_servers.c.project == server.project, fleet_servers.c.uid == server.uid)
        db.execute(fleet_servers.delete().where(*which))

    @writes
    def take_turn(self, db: sa.Connection, project: str, holder: str) -> bool:
        """If another has it, that one is asked to go round once more."""
        free = {"project": project, "ends_at": now(db), "is_asked": False}
        put(db, fleet_turns, free, replace=False)
        # Locks the row, so that the holder cannot leave between this and the next statement.
        db.execute(_turn(project).values(is_asked=True))
        taking = _turn(project).where(
            fleet_turns.c.holder.is_(None) | (fleet_turns.c.ends_at <= now(db))
        )
        taken = {"holder": holder, "ends_at": now(db) + TURN_LASTS, "is_asked": False}
        return bool(db.execute(taking.values(taken)).rowcount)

    @writes
    def keep_turn(self, db: sa.Connection, project: str, holder: str) -> bool:
        mine = _turn(project).where(fleet_turns.c.holder == holder)
        return bool(db.execute(mine.values(ends_at=now(db) + TURN_LASTS)).rowcount)

    @writes
    def end_turn(self, db: sa.Connection, project: str, holder: str) -> bool:
        """Whether another round was asked for meanwhile."""
        ending = _turn(project).where(fleet_turns.c.holder == holder).values(holder=None)
        return bool(db.scalar(ending.returning(fleet_turns.c.is_asked)))


def _turn(project: str) -> sa.Update:
    return fleet_turns.update().where(fleet_turns.c.project == project)


def _place(project: str, uid: str) -> str:
    return f"fleet/{project}/{uid}"
