"""Which API server holds each agent's tunnel. It is all that workers need to find a site."""

from datetime import timedelta

import sqlalchemy as sa

from boatyard.errors import Passing
from boatyard.model.sites import SiteRecord, Tunnel
from boatyard.store.database import Database, Shelf, now, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.tables import site_agents, sites, tunnels

LASTS, FORGOTTEN_AFTER = timedelta(seconds=15), timedelta(hours=1)


class Tunnels(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @writes
    def open(self, db: sa.Connection, site: SiteRecord, tunnel: Tunnel, holder: str) -> None:
        """Refused if the agent was revoked, or its site changed, since it was admitted."""
        query = sa.select(sites.c.settings).join(site_agents).with_for_update(read=True)
        live = (site_agents.c.id == tunnel.agent_id) & site_agents.c.revoked_at.is_(None)
        if (db.scalar(query.where(live)) or {}).get("allow") != site.settings.allow:
            raise Passing(f"Site {site.name} changed while its agent connected.")
        moment, row = now(db), tunnel.model_dump(by_alias=False, exclude={"secret"})
        row |= {
            "sealed": self._sealer.seal(db, tunnel.secret, f"tunnel/{tunnel.id}"),
            "holder": holder,
        }
        db.execute(tunnels.delete().where(tunnels.c.expires_at < moment - FORGOTTEN_AFTER))
        db.execute(tunnels.insert().values(**row, opened_at=moment, expires_at=moment + LASTS))

    @writes
    def renew(self, db: sa.Connection, holder: str, ids: list[str]) -> set[str]:
        """Those of them that may stay open."""
        mine = (tunnels.c.holder == holder) & tunnels.c.id.in_(ids)
        db.execute(tunnels.update().where(mine).values(expires_at=now(db) + LASTS))
        return set(db.scalars(sa.select(tunnels.c.id).where(mine)))

    @writes
    def close(self, db: sa.Connection, tunnel_id: str) -> None:
        db.execute(tunnels.delete().filter_by(id=tunnel_id))

    @reads
    def to(self, db: sa.Connection, project: str, site: str) -> list[Tunnel]:
        """The oldest first."""
        query = (
            sa.select(tunnels)
            .select_from(tunnels.join(site_agents).join(sites))
            .where(sites.c.project == project, sites.c.name == site, tunnels.c.expires_at > now(db))
            .order_by(tunnels.c.opened_at, tunnels.c.id)
        )
        return [
            Tunnel.model_validate(dict(row) | {"secret": secret})
            for row in db.execute(query).mappings()
            if (secret := self._sealer.open(row["sealed"], f"tunnel/{row['id']}"))
        ]
