"""Sites, and who may speak for each. Of tokens and of agents' keys only digests are kept."""

import json
import secrets
import uuid
from datetime import timedelta

import sqlalchemy as sa

from boatyard.errors import NotFound, Refused, Unidentified, listing
from boatyard.model.records import Author
from boatyard.model.sites import AgentRecord, Invitation, Purpose, SiteRecord, SiteSettings
from boatyard.ports import Kubeconfig
from boatyard.store.database import Database, Shelf, fetch, now, reads, writes
from boatyard.store.projects import keep_project
from boatyard.store.secrets import Secrets
from boatyard.store.tables import operations, site_agents, sites, tunnels
from boatyard.store.tokens import digest_of
from boatyard.store.trail import note

NEW_TOKEN = "Ask an admin of its project for a new one: `boatyard site token`."
_agent = site_agents.c


def new_token() -> str:
    return "bya_" + secrets.token_urlsafe(32)


class Sites(Shelf):
    def __init__(self, database: Database, cluster_secrets: Secrets) -> None:
        super().__init__(database)
        self._secrets = cluster_secrets

    @reads
    def all(self, db: sa.Connection, project: str) -> list[SiteRecord]:
        query = sa.select(sites).where(sites.c.project == project).order_by(sites.c.name)
        return fetch(db, SiteRecord, query)

    async def named(self, project: str, name: str) -> SiteRecord:
        known = {site.name: site for site in await self.all(project)}
        if name not in known:
            raise NotFound.among("site", name, known, f"project {project}")
        return known[name]

    @writes
    def create(
        self, db: sa.Connection, project: str, name: str, settings: SiteSettings, author: Author
    ) -> SiteRecord:
        keep_project(db, project)
        if db.scalar(sa.select(sites.c.uid).filter_by(project=project, name=name)):
            raise Refused(f"Site {name} exists already. Change it with `boatyard site update`.")
        site = SiteRecord(uid=str(uuid.uuid4()), project=project, name=name, settings=settings)
        db.execute(sites.insert().values(site.model_dump(mode="json")))
        _note(db, site, author, "create", _described(settings))
        return site

    @writes
    def update(
        self, db: sa.Connection, site: SiteRecord, settings: SiteSettings, author: Author
    ) -> None:
        _update(db, site, settings, author)

    @writes
    def delete(self, db: sa.Connection, site: SiteRecord, author: Author) -> None:
        _cut(db, _agent.site_uid == site.uid)
        db.execute(site_agents.delete().where(_agent.site_uid == site.uid))
        db.execute(sites.delete().where(sites.c.uid == site.uid))
        _note(db, site, author, "delete")

    @writes
    def invite(
        self,
        db: sa.Connection,
        site: SiteRecord,
        token: str,
        invitation: Invitation,
        lifetime: timedelta,
        author: Author,
    ) -> AgentRecord:
        """With the same token again, nothing changes."""
        if known := _agents(db, _agent.token_digest == digest_of(token)):
            return known[0]
        ends = now(db) + lifetime
        agent = AgentRecord(
            **dict(invitation), id=secrets.token_hex(6), site_uid=site.uid, expires_at=ends
        )
        db.execute(site_agents.insert().values(**dict(agent), token_digest=digest_of(token)))
        detail = f"{agent.id} ({agent.purpose}), until {ends:%Y-%m-%d %H:%M} UTC"
        _note(db, site, author, "issue token", detail)
        return agent

    @writes
    def admit(
        self, db: sa.Connection, key: str, token: str, claimed: str, host_name: str
    ) -> tuple[SiteRecord, AgentRecord]:
        """The agent with this key. A new key spends the token, so a lost answer costs nothing."""
        site, agent = _presented(db, key, token, claimed, registers=False)
        if not agent.enrolled_at:
            _spend(db, site, agent, key, host_name)
        return site, agent

    @writes
    def register(
        self, db: sa.Connection, key: str, token: str, claimed: str, place: str, access: Kubeconfig
    ) -> None:
        """Keep an imported cluster's kubeconfig, and allow its address."""
        site, agent = _presented(db, key, token, claimed, registers=True)
        if agent.enrolled_at:
            return
        assert agent.cluster_uid
        author = _spend(db, site, agent, key, None)
        self._secrets.seal(db, agent.cluster_uid, "kubeconfig", json.dumps(access), replace=True)
        if place not in site.settings.allow:
            wider = site.settings.model_copy(update={"allow": [*site.settings.allow, place]})
            _update(db, site, wider, author)

    @reads
    def agents(self, db: sa.Connection, site_uid: str) -> list[AgentRecord]:
        return _agents(db, _agent.site_uid == site_uid)

    @reads
    def of_cluster(self, db: sa.Connection, cluster_uid: str) -> list[AgentRecord]:
        """Those that Boatyard deployed for it, and has not revoked."""
        return _agents(db, (_agent.cluster_uid == cluster_uid) & _agent.revoked_at.is_(None))

    @reads
    def bootstrap_nodes(self, db: sa.Connection, cluster_uid: str) -> list[AgentRecord]:
        """Those whose machines may still run. Anyone may have revoked one, which ends no machine,
        so it counts for as long as its token would have lasted, and that outlasts the machine."""
        its = (_agent.cluster_uid == cluster_uid) & (_agent.purpose == Purpose.BOOTSTRAP)
        return _agents(db, its & (_agent.revoked_at.is_(None) | (_agent.expires_at > now(db))))

    @reads
    def is_served(self, db: sa.Connection, project: str, name: str) -> bool:
        """Whether it has an agent to wait for. A closed operation's bootstrap node is none."""
        query = (
            sa.select(_agent.id)
            .join(sites)
            .outerjoin(operations, operations.c.uid == _agent.operation_uid)
            .where(sites.c.project == project, sites.c.name == name)
            .where(_agent.enrolled_at.is_not(None), _agent.revoked_at.is_(None))
            .where(_agent.purpose != Purpose.REGISTRATION, operations.c.ended_at.is_(None))
        )
        return db.scalar(query.limit(1)) is not None

    @writes
    def revoke(self, db: sa.Connection, ids: list[str], author: Author) -> None:
        for agent in _agents(db, _agent.id.in_(ids) & _agent.revoked_at.is_(None)):
            db.execute(site_agents.update().filter_by(id=agent.id).values(revoked_at=now(db)))
            _cut(db, _agent.id == agent.id)
            _note(db, _site(db, agent), author, "revoke", f"{agent.id} ({agent.purpose})")


def _presented(
    db: sa.Connection, key: str, token: str, claimed: str, *, registers: bool
) -> tuple[SiteRecord, AgentRecord]:
    known = _agents(db, _agent.key_digest == digest_of(key))
    found = known or _agents(db, _agent.token_digest == digest_of(token))
    if not found or (found[0].purpose is Purpose.REGISTRATION) != registers:
        raise Unidentified(f"The API knows neither this agent nor its token. {NEW_TOKEN}")
    agent, site = found[0], _site(db, found[0])
    if agent.revoked_at:
        raise Unidentified(f"Agent {agent.id} of site {site.name} was revoked. {NEW_TOKEN}")
    if not known and (agent.enrolled_at or agent.expires_at <= now(db)):
        end = "has been used by another agent" if agent.enrolled_at else "has expired"
        raise Unidentified(f"The token for site {site.name} {end}. {NEW_TOKEN}")
    if claimed not in ("", site.name, f"{site.project}/{site.name}"):
        raise Unidentified(
            f"This agent belongs to site {site.project}/{site.name}, and cannot speak for "
            f"{claimed[:130]!r}. Give it a token of that site."
        )
    return site, agent


def _spend(
    db: sa.Connection, site: SiteRecord, agent: AgentRecord, key: str, host_name: str | None
) -> Author:
    unspent = site_agents.update().filter_by(id=agent.id, key_digest=None)
    values = {"key_digest": digest_of(key), "enrolled_at": now(db), "host_name": host_name}
    author = Author(actor=f"agent:{agent.id}")
    if db.execute(unspent.values(values)).rowcount:
        _note(db, site, author, "enrol", listing(filter(None, [agent.purpose, host_name])))
    elif not _agents(db, _agent.key_digest == digest_of(key)):
        # Two replicas that start together have one key. Anyone else has lost the race.
        raise Unidentified(f"The token for site {site.name} has just been used. {NEW_TOKEN}")
    return author


def _update(db: sa.Connection, site: SiteRecord, settings: SiteSettings, author: Author) -> None:
    changed = {"settings": settings.model_dump(mode="json")}
    db.execute(sites.update().filter_by(uid=site.uid).values(changed))
    if settings.allow != site.settings.allow:
        # Agents learn what is allowed as they connect.
        _cut(db, _agent.site_uid == site.uid)
    _note(db, site, author, "update", _described(settings))


def _cut(db: sa.Connection, agents: sa.ColumnElement[bool]) -> None:
    """An API server closes a tunnel whose row is gone."""
    db.execute(tunnels.delete().where(tunnels.c.agent_id.in_(sa.select(_agent.id).where(agents))))


def _agents(db: sa.Connection, which: sa.ColumnElement[bool]) -> list[AgentRecord]:
    return fetch(db, AgentRecord, sa.select(site_agents).where(which).order_by(_agent.expires_at))


def _site(db: sa.Connection, agent: AgentRecord) -> SiteRecord:
    return fetch(db, SiteRecord, sa.select(sites).filter_by(uid=agent.site_uid))[0]


def _described(settings: SiteSettings) -> str:
    given = settings.model_dump(include={"url", "image", "proxy"}, exclude_none=True)
    allowed = f"allows {', '.join(settings.allow) or 'nothing'}"
    return "; ".join([allowed, *(f"{key} {value}" for key, value in given.items())])


def _note(
    db: sa.Connection, site: SiteRecord, author: Author, action: str, detail: str | None = None
) -> None:
    note(db, site.project, f"site/{site.project}/{site.name}", author, action, detail)
