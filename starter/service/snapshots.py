"""Hands out snapshots and their key, and deletes them. None of that needs a workflow."""

from pydantic import Field

from boatyard.errors import Refused
from boatyard.model.base import Model
from boatyard.model.records import Author, ClusterRecord, Snapshot
from boatyard.model.requests import Kind
from boatyard.ports import Ability, Stream
from boatyard.runtime import backups
from boatyard.runtime.archives import content_of, recovery_key
from boatyard.runtime.managed import Managed
from boatyard.starter.service.context import Service
from boatyard.store.operations import Entry


class KeyView(Model):
    key: str = Field(repr=False)
    id: str
    """As the first line of each archive has it."""


async def hand_out_key(service: Service, record: ClusterRecord, actor: str) -> KeyView:
    store = service.store
    service.boatyard.managed(record).require(Ability.SNAPSHOT)
    key = await recovery_key(store, record)
    await store.operations.audit(record.uid, Author(actor=actor), "recovery key", None)
    await store.recovery_keys.hand_out(key.id)
    return KeyView(key=key.text, id=key.id)


async def hand_out(cluster: Managed, snapshot: Snapshot, actor: str) -> tuple[int, Stream]:
    # Read through once first: an error cannot be reported after the answer has begun.
    size = sum([len(chunk) async for chunk in content_of(cluster, snapshot)])
    what = f"download snapshot {snapshot.name}"
    await cluster.store.operations.audit(cluster.record.uid, Author(actor=actor), what, None)
    return size, content_of(cluster, snapshot)


async def delete(service: Service, cluster: Managed, name: str, author: Author) -> None:
    cluster.require(Ability.SNAPSHOT)
    record, store = cluster.record, service.store
    snapshot = await store.snapshots.named(record, name)
    for other in (await service.open_operations(record.uid))[0]:
        if other.arguments.get("snapshot") == name:
            raise Refused(f"Snapshot {name} is in use by {other.workflow_id}. Wait for it to end.")
    # The next owner may have listed it.
    await cluster.require_owned()
    await backups.remove(cluster, snapshot)
    entry = Entry(Kind.DELETE_SNAPSHOT, f"Delete snapshot {name}", author)
    await store.operations.add(record.uid, entry)
