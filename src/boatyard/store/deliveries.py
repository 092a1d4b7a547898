"""The outbox of notifications. A notice enters it in the transaction that makes it true."""

import uuid
from collections.abc import Iterable

import sqlalchemy as sa

from boatyard.errors import NotFound
from boatyard.model.notices import Delivery, DeliveryState, Notice
from boatyard.store.database import Shelf, fetch, reads, writes
from boatyard.store.tables import deliveries

IS_PENDING = deliveries.c.state.in_([DeliveryState.QUEUED, DeliveryState.SENDING])
MOST_QUEUED, MOST_SHOWN = 100, 10


class Deliveries(Shelf):
    @reads
    def get(self, db: sa.Connection, id_: str) -> Delivery:
        if found := fetch(db, Delivery, sa.select(deliveries).where(deliveries.c.id == id_)):
            return found[0]
        raise NotFound(f"There is no notification {id_}.")

    @reads
    def queued(self, db: sa.Connection) -> list[Delivery]:
        query = sa.select(deliveries).where(deliveries.c.state == DeliveryState.QUEUED)
        return fetch(db, Delivery, query.order_by(deliveries.c.number).limit(MOST_QUEUED))

    @reads
    def is_behind_another(self, db: sa.Connection, delivery: Delivery) -> bool:
        earlier = sa.exists().where(
            deliveries.c.subject == delivery.subject,
            deliveries.c.credential == delivery.credential,
            deliveries.c.number < delivery.number,
            IS_PENDING,
        )
        return bool(db.scalar(sa.select(earlier)))

    @reads
    def undelivered(self, db: sa.Connection, cluster_uid: str, subject: str) -> list[Delivery]:
        """The last few that failed, the newest first."""
        query = sa.select(deliveries).where(
            deliveries.c.cluster_uid == cluster_uid,
            deliveries.c.trouble.is_not(None),
            deliveries.c.subject == subject,
        )
        return fetch(db, Delivery, query.order_by(deliveries.c.number.desc()).limit(MOST_SHOWN))

    @writes
    def dispatched(self, db: sa.Connection, id_: str) -> None:
        queued = deliveries.c.state == DeliveryState.QUEUED
        db.execute(_pending(id_).where(queued).values(state=DeliveryState.SENDING))

    @writes
    def tried(self, db: sa.Connection, id_: str, trouble: str | None) -> None:
        """With no trouble, it has arrived."""
        state = DeliveryState.SENDING if trouble else DeliveryState.DELIVERED
        attempts = deliveries.c.attempts + 1
        db.execute(_pending(id_).values(state=state, trouble=trouble, attempts=attempts))

    @writes
    def give_up(self, db: sa.Connection, id_: str, trouble: str) -> None:
        db.execute(_pending(id_).values(state=DeliveryState.GIVEN_UP, trouble=trouble))


def enqueue(
    db: sa.Connection, cluster_uid: str, subject: str, notice: Notice, credentials: Iterable[str]
) -> None:
    for credential in credentials:
        db.execute(
            deliveries.insert().values(
                id=f"msg_{uuid.uuid4().hex}",
                cluster_uid=cluster_uid,
                subject=subject,
                credential=credential,
                notice=notice.model_dump(mode="json"),
                state=DeliveryState.QUEUED,
                attempts=0,
            )
        )


def _pending(id_: str) -> sa.Update:
    return deliveries.update().where(deliveries.c.id == id_, IS_PENDING)
