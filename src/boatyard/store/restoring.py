"""Fills an empty database from a backup, and closes what was open when that was taken."""

from collections.abc import Iterator

import sqlalchemy as sa

from boatyard.errors import Refused, listing
from boatyard.model.notices import DeliveryState
from boatyard.model.own_state import Manifest, Restored
from boatyard.model.progress import Outcome, State
from boatyard.model.records import Author, Ledger, OperationRecord
from boatyard.model.rollouts import RolloutState
from boatyard.model.tasks import Closing
from boatyard.store import tables
from boatyard.store.clusters import put_ledger
from boatyard.store.database import Database, fetch, now, upgrade
from boatyard.store.dumping import load
from boatyard.store.master_keys import SUBJECT
from boatyard.store.operations import close_operation
from boatyard.store.rollouts import end_rollout
from boatyard.store.sealing import Sealer
from boatyard.store.settings import GENERATION, MASTER_KEY, NUMBERS_FROM, set_setting, setting
from boatyard.store.tables import clusters, operations, rollouts
from boatyard.store.trail import note

LOST = "Lost"
NO_CONTENT = frozenset(
    {"alembic_version", "settings", "processes", "state_jobs", "payload_keys", "request_counts"}
)
"""Migrating a database, or starting on it, fills these."""
# The lost installation went on numbering after the backup, and hooks and receivers saw those ids.
NUMBERS_SKIPPED = 1000


def restore(
    database: Database,
    sealer: Sealer,
    manifest: Manifest,
    lines: Iterator[bytes],
    *,
    name: str,
    generation: int,
    author: Author,
) -> Restored:
    """In one transaction. Whichever key the backup has, the store ends up under the newest."""
    key = sealer.newest
    with database.changing_schema() as db:
        _make_room(database, db)
        upgrade(db, manifest.schema_version)
        rows = load(db, lines, lambda value: sealer.moved(value, key))
        upgrade(db, "head")
        set_setting(db, MASTER_KEY, key.fingerprint)
        set_setting(db, GENERATION, generation)
        _skip_numbers(db, NUMBERS_SKIPPED * (generation - manifest.generation))
        why = (
            "Lost with the installation that ran it. Boatyard was restored from a backup of "
            f"{manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC, and it may have got further since."
        )
        lost = _close_operations(db, why) + _close_rollouts(db, why)
        _send_again(db)
        count = _mark_clusters(db)
        note(db, None, SUBJECT, author, "restore", f"{name}, as generation {generation}")
    return Restored(name=name, taken_at=manifest.taken_at, rows=rows, clusters=count, lost=lost)


def _make_room(database: Database, db: sa.Connection) -> None:
    is_ours, found = database.schema(db), sa.MetaData()
    found.reflect(db)
    if held := [
        name
        for name, table in sorted(found.tables.items())
        if not is_ours or (name not in NO_CONTENT and db.scalar(sa.select(table.select().exists())))
    ]:
        raise Refused(
            f"The database {database.name} is not empty: it has {listing(held, 5)}. Nothing was "
            "changed. Name an empty one in BOATYARD_DATABASE_URL, or use a new BOATYARD_HOME."
        )
    running = sa.select(tables.processes.c.host).where(tables.processes.c.expires_at > now(db))
    if is_ours and (hosts := set(db.scalars(running))):
        raise Refused(
            f"Boatyard is running on the database {database.name}, at {listing(sorted(hosts))}. "
            "Nothing was changed. Stop its servers and workers first."
        )
    found.drop_all(db)


def _skip_numbers(db: sa.Connection, gap: int) -> None:
    used = [db.scalar(sa.select(sa.func.max(t.c.number))) or 0 for t in (operations, rollouts)]
    highest = max(*used, int(setting(db, NUMBERS_FROM) or 0))
    set_setting(db, NUMBERS_FROM, -(-highest // NUMBERS_SKIPPED) * NUMBERS_SKIPPED + gap)


def _close_operations(db: sa.Connection, why: str) -> list[str]:
    query = sa.select(operations).where(operations.c.ended_at.is_(None))
    lost = fetch(db, OperationRecord, query.order_by(operations.c.started_at))
    message = f"{why} Run it again to finish it."
    quiet: dict[str, object] = {
        "state": State.FAILED,
        "stage": message,
        "waiting_for": None,
        "gate": None,
        "gates": [],
    }
    for operation in lost:
        closing = Closing(
            operation=operation.uid,
            progress=operation.progress.model_copy(update=quiet),
            state=State.FAILED,
            outcome=Outcome(message=message),
            error=LOST,
        )
        close_operation(db, closing)
    return [each.workflow_id or each.uid for each in lost]


def _close_rollouts(db: sa.Connection, why: str) -> list[str]:
    query = sa.select(rollouts.c.uid, rollouts.c.workflow_id).where(rollouts.c.ended_at.is_(None))
    lost = db.execute(query).all()
    for row in lost:
        end_rollout(db, row.uid, RolloutState.FAILED, f"{why} Start it again to finish it.")
    return [row.workflow_id for row in lost]


def _send_again(db: sa.Connection) -> None:
    """The workflows that were delivering these are gone."""
    deliveries = tables.deliveries
    begun = deliveries.update().where(deliveries.c.state == DeliveryState.SENDING)
    db.execute(begun.values(state=DeliveryState.QUEUED))


def _mark_clusters(db: sa.Connection) -> int:
    """Any of them may have been worked on since the backup, and any cordoned node changed."""
    db.execute(tables.cordons.update().values(disturbed=True))
    query = sa.select(clusters.c.uid, clusters.c.ledger).where(clusters.c.live_name.is_not(None))
    living, mark = db.execute(query).all(), {"restored_at": now(db)}
    for row in living:
        put_ledger(db, row.uid, Ledger.model_validate(row.ledger).model_copy(update=mark))
    return len(living)
