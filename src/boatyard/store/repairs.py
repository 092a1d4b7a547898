"""What repair keeps: its cases, the nodes that people hold, and the evidence that it saved."""

import sqlalchemy as sa

from boatyard.model.remediation import Casebook, Diagnostics, NodeHold
from boatyard.store.database import Database, Shelf, fetch, put, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.tables import Text, casebooks, diagnostics, node_holds

DIAGNOSTICS_KEPT = 50
_CLUSTER = sa.bindparam("cluster", type_=Text())
_CASEBOOK = sa.select(casebooks.c.casebook).where(casebooks.c.cluster_uid == _CLUSTER)
_HOLDS = (
    sa.select(node_holds).where(node_holds.c.cluster_uid == _CLUSTER).order_by(node_holds.c.node)
)


class Repairs(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @reads
    def casebook(self, db: sa.Connection, cluster_uid: str) -> Casebook:
        return Casebook.model_validate(db.scalar(_CASEBOOK, {"cluster": cluster_uid}) or {})

    @writes
    def save_casebook(self, db: sa.Connection, cluster_uid: str, book: Casebook) -> None:
        row = {"cluster_uid": cluster_uid, "casebook": book.model_dump(mode="json")}
        put(db, casebooks, row, replace=True)

    @reads
    def holds(self, db: sa.Connection, cluster_uid: str) -> dict[str, NodeHold]:
        return {hold.node: hold for hold in fetch(db, NodeHold, _HOLDS, cluster=cluster_uid)}

    @writes
    def hold(self, db: sa.Connection, cluster_uid: str, hold: NodeHold) -> None:
        put(db, node_holds, {"cluster_uid": cluster_uid, **hold.model_dump()}, replace=True)

    @writes
    def unhold(self, db: sa.Connection, cluster_uid: str, node: str) -> None:
        columns = node_holds.c
        db.execute(
            node_holds.delete().where(columns.cluster_uid == cluster_uid, columns.node == node)
        )

    @writes
    def keep(self, db: sa.Connection, cluster_uid: str, token: str, found: Diagnostics) -> None:
        """Sealed, since nobody knows what a log holds. The cluster's oldest make room."""
        sealed = self._sealer.seal(db, found.model_dump_json(), _place(cluster_uid, token))
        row = {"token": token, "node": found.node, "at": found.at, "sealed": sealed}
        put(db, diagnostics, {"cluster_uid": cluster_uid, **row}, replace=True)
        ours = diagnostics.c.cluster_uid == cluster_uid
        newest_first = sa.select(diagnostics.c.token).where(ours).order_by(diagnostics.c.at.desc())
        old = db.scalars(newest_first.offset(DIAGNOSTICS_KEPT)).all()
        db.execute(diagnostics.delete().where(ours, diagnostics.c.token.in_(old)))

    @reads
    def saved(self, db: sa.Connection, cluster_uid: str, node: str) -> list[Diagnostics]:
        """The oldest first."""
        query = sa.select(diagnostics.c.token, diagnostics.c.sealed).where(
            diagnostics.c.cluster_uid == cluster_uid, diagnostics.c.node == node
        )
        rows = db.execute(query.order_by(diagnostics.c.at))
        texts = (self._sealer.open(sealed, _place(cluster_uid, token)) for token, sealed in rows)
        return [Diagnostics.model_validate_json(text) for text in texts if text]


def _place(cluster_uid: str, token: str) -> str:
    return f"diagnostics/{cluster_uid}/{token}"
