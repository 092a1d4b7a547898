"""Personal kubeconfigs: who has which, and which a cluster must still be rid of."""

import secrets
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from boatyard.decide.kubeconfigs.objects import user_name
from boatyard.decide.kubeconfigs.rights import is_forfeit
from boatyard.errors import Refused
from boatyard.model.access import ProjectMember, ProjectRole
from boatyard.model.kubeconfigs import Bearer, KubeGrant, KubeRole
from boatyard.model.records import Author, Life
from boatyard.store.clusters import lock_cluster
from boatyard.store.database import Shelf, fetch, now, reads, writes
from boatyard.store.tables import clusters, kubeconfigs, members, tokens
from boatyard.store.trail import note_on_cluster

KEPT_AFTER_EXPIRY = timedelta(days=30)
# A cluster's clock may be behind ours.
WATCHED_AFTER_EXPIRY = timedelta(minutes=5)
BOATYARD = Author(actor="boatyard")
_row = kubeconfigs.c


class Kubeconfigs(Shelf):
    @writes
    def intend(
        self,
        db: sa.Connection,
        cluster_uid: str,
        bearer: Bearer,
        role: KubeRole,
        namespace: str | None,
        needs: ProjectRole,
        lifetime: timedelta,
    ) -> KubeGrant:
        """Before anything is made in the cluster."""
        cluster, moment = lock_cluster(db, cluster_uid), now(db)
        if cluster["life"] in (Life.DELETING, Life.DELETED):
            raise Refused(f"Cluster {cluster['name']} is being deleted, so it gives no kubeconfig.")
        grant = KubeGrant(
            **dict(bearer),
            id=secrets.token_hex(6),
            cluster_uid=cluster_uid,
            project=cluster["project"],
            role=role,
            namespace=namespace,
            needs=needs,
            created_at=moment,
            expires_at=moment + lifetime,
        )
        db.execute(kubeconfigs.delete().where(_row.expires_at < moment - KEPT_AFTER_EXPIRY))
        db.execute(kubeconfigs.insert().values(**dict(grant)))
        return grant

    @writes
    def issue(
        self, db: sa.Connection, grant: KubeGrant, expires_at: datetime, author: Author
    ) -> KubeGrant:
        waiting = kubeconfigs.update().where(_row.id == grant.id, _row.revoked_at.is_(None))
        is_there = db.execute(waiting.values(is_issued=True, expires_at=expires_at)).rowcount
        if not is_there or _is_forfeit(db, grant):
            raise Refused("The kubeconfig was revoked while it was being made. Ask for it again.")
        (grant,) = _where(db, _row.id == grant.id)
        _note(db, grant, author, "issue", f"It is {user_name(grant)} in the cluster.")
        return grant

    @reads
    def of(self, db: sa.Connection, cluster_uid: str) -> list[KubeGrant]:
        return _where(db, _row.cluster_uid == cluster_uid)

    @reads
    def in_project(self, db: sa.Connection, project: str) -> list[KubeGrant]:
        return _where(db, _row.project == project)

    @reads
    def watched(self, db: sa.Connection) -> list[str]:
        """The clusters with one to clear, or one that anybody's restore could bring back."""
        lasts = _row.expires_at > now(db) - WATCHED_AFTER_EXPIRY
        return _clusters_with(db, lasts | _row.cleared_at.is_(None))

    @reads
    def untried(self, db: sa.Connection) -> list[str]:
        """The clusters that have not yet been asked to drop a revoked one."""
        is_pending = _row.revoked_at.is_not(None) & _row.cleared_at.is_(None)
        return _clusters_with(db, is_pending & _row.trouble.is_(None))

    @writes
    def revoke(
        self,
        db: sa.Connection,
        cluster_uid: str,
        ids: Collection[str] | None,
        author: Author,
        cause: str = "",
    ) -> None:
        """With no `ids`, all of the cluster's."""
        for grant in _standing(db, _row.cluster_uid == cluster_uid):
            if ids is None or grant.id in ids:
                _revoke(db, grant, author, cause)

    @writes
    def keep_administrators(self, db: sa.Connection, subjects: Collection[str]) -> None:
        gone = _row.administrator_as.not_in(subjects) & _row.administrator_as.is_not(None)
        db.execute(kubeconfigs.update().where(gone).values(administrator_as=None))
        revoke_forfeit(db, BOATYARD)

    @writes
    def note_cleared(self, db: sa.Connection, ids: Collection[str]) -> None:
        uncleared = _row.id.in_(ids) & _row.cleared_at.is_(None)
        for grant in _where(
            db, uncleared & _row.revoked_at.is_not(None) & _row.trouble.is_not(None)
        ):
            _note(db, grant, BOATYARD, "clear", "Its revocation is no longer pending.")
        db.execute(kubeconfigs.update().where(uncleared).values(cleared_at=now(db), trouble=None))

    @writes
    def note_uncleared(self, db: sa.Connection, ids: Collection[str], trouble: str | None) -> None:
        uncleared = _row.id.in_(ids) & _row.cleared_at.is_(None)
        db.execute(kubeconfigs.update().where(uncleared).values(trouble=trouble))

    @writes
    def note_returned(self, db: sa.Connection, ids: Collection[str]) -> None:
        db.execute(kubeconfigs.update().where(_row.id.in_(ids)).values(cleared_at=None))


def revoke_forfeit(db: sa.Connection, author: Author, project: str | None = None) -> None:
    """In the transaction that takes a right away."""
    for grant in _standing(db, _row.project == project if project else sa.true()):
        if _is_forfeit(db, grant):
            lost = "token was revoked" if grant.service_token else f"role {grant.needs} is gone"
            _revoke(db, grant, author, f"The holder's {lost}.")


def regroup(db: sa.Connection, subjects: Sequence[str], author: Author) -> None:
    """A person has signed in, which is when their groups become known. Their name is the first."""
    theirs = [each.id for each in _standing(db, sa.true()) if each.subjects[:1] == [*subjects[:1]]]
    if subjects and theirs:
        db.execute(kubeconfigs.update().where(_row.id.in_(theirs)).values(subjects=list(subjects)))
        revoke_forfeit(db, author)


def _is_forfeit(db: sa.Connection, grant: KubeGrant) -> bool:
    theirs = (members.c.project == grant.project) & members.c.subject.in_(grant.subjects)
    found = fetch(db, ProjectMember, sa.select(members).where(theirs))
    ended = db.scalar(sa.select(tokens.c.revoked_at).where(tokens.c.id == grant.service_token))
    return is_forfeit(grant, {m.subject: m.roles for m in found}, token_is_revoked=bool(ended))


def _revoke(db: sa.Connection, grant: KubeGrant, author: Author, cause: str) -> None:
    standing = kubeconfigs.update().where(_row.id == grant.id, _row.revoked_at.is_(None))
    if db.execute(standing.values(revoked_at=now(db), revoked_by=author.actor)).rowcount:
        _note(db, grant, author, "revoke", cause)


def _note(db: sa.Connection, grant: KubeGrant, author: Author, deed: str, more: str) -> None:
    if grant.is_issued:
        where = f" in namespace {grant.namespace}" if grant.namespace else ""
        until = f"until {grant.expires_at:%Y-%m-%d %H:%M} UTC"
        detail = f"{grant.id}: {grant.role}{where} for {grant.holder}, {until}. {more}".strip()
        note_on_cluster(db, grant.cluster_uid, author, f"kubeconfig {deed}", None, detail)


def _standing(db: sa.Connection, which: sa.ColumnElement[bool]) -> list[KubeGrant]:
    return _where(db, which & _row.revoked_at.is_(None) & (_row.expires_at > now(db)))


def _where(db: sa.Connection, which: sa.ColumnElement[bool]) -> list[KubeGrant]:
    return fetch(db, KubeGrant, sa.select(kubeconfigs).where(which).order_by(_row.created_at))


def _clusters_with(db: sa.Connection, which: sa.ColumnElement[bool]) -> list[str]:
    live = sa.select(_row.cluster_uid).join(clusters).where(clusters.c.live_name.is_not(None))
    return list(db.scalars(live.where(which).distinct()))
