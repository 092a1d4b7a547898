"""What each API server has counted against the rate limits, for the others to add to theirs."""

from datetime import timedelta

import sqlalchemy as sa

from boatyard.store.database import Shelf, now, put, writes
from boatyard.store.tables import request_counts

Windows = dict[str, tuple[int, float]]
"""For each limit and caller, the requests in its window, and the seconds that this has left."""


class RequestCounts(Shelf):
    @property
    def is_shared(self) -> bool:
        """SQLite is for one server."""
        return self.database.engine.dialect.name != "sqlite"

    @writes
    def exchange(self, db: sa.Connection, server: str, own: Windows) -> list[Windows]:
        """Those of every other server."""
        moment, table = now(db), request_counts
        lasts = timedelta(seconds=max((left for _, left in own.values()), default=0))
        row = {"server": server, "counts": own, "counted_at": moment, "expires_at": moment + lasts}
        put(db, table, row, replace=True)
        over = sa.select(table.c.server).where(table.c.expires_at < moment)
        db.execute(table.delete().where(table.c.server.in_(over.with_for_update(skip_locked=True))))
        return [
            {key: (count, left - age) for key, (count, left) in other.counts.items()}
            for other in db.execute(sa.select(table).where(table.c.server != server))
            for age in [(moment - other.counted_at).total_seconds()]
        ]
