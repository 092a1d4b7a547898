"""Sets snapshots up, and prunes them."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from boatyard.decide.notices import command
from boatyard.decide.retention import expired
from boatyard.errors import BoatyardError, Passing, Refused, listing
from boatyard.model.progress import State
from boatyard.model.records import Author, Snapshot
from boatyard.model.requests import Kind, Request
from boatyard.ports import Ability
from boatyard.runtime.archives import recovery_key
from boatyard.runtime.shelves import store_at, store_holding
from boatyard.snapshots.stores import Undeletable
from boatyard.spec import Cluster
from boatyard.spec.snapshots import SnapshotPolicy

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed

APPLYING = (Kind.CREATE, Kind.APPLY, Kind.SCALE)


async def vet_snapshots(cluster: "Managed", wanted: Cluster) -> None:
    """Try a place when a spec first names it. An outage later on blocks no other change."""
    record, policy = cluster.record, wanted.spec.snapshots
    if policy == SnapshotPolicy():
        return
    cluster.following(wanted).require(Ability.SNAPSHOT)
    before = record.spec.snapshots if record.revision else SnapshotPolicy()
    is_known = (policy.folder, policy.s3) == (before.folder, before.s3)
    if is_known and (before.prunes or not policy.prunes):
        return
    probe = f"probe-{record.project}-{record.name}"
    try:
        await (await store_at(cluster.environment, record.project, policy, probe=probe)).probe()
    except Undeletable as error:
        if policy.prunes:
            raise Refused(f"{error} To prune nothing there, set `keep: all`.") from None
    except Passing as error:
        raise Passing(f"{error} Check the endpoint, and apply again.") from None


async def setup_remarks(cluster: "Managed", request: Request, wanted: Cluster) -> list[str]:
    is_set_up = wanted.spec.snapshots != SnapshotPolicy()
    return await key_remarks(cluster) if is_set_up and request.kind in APPLYING else []


async def key_remarks(cluster: "Managed") -> list[str]:
    """For the project's later clusters too, until somebody has fetched the key."""
    remarks = []
    if not await cluster.store.snapshots.of(cluster.record.uid):
        remarks.append(
            "A snapshot holds etcd, the cluster's keys and its spec. The data in volumes is not "
            "included, and needs a backup of its own."
        )
    if not await is_key_fetched(cluster):
        remarks.append(
            "Snapshots are encrypted, and without the recovery key they are lost with this "
            f"Boatyard. Run `{command(cluster.record, 'snapshot key')}`, and keep what it prints "
            "somewhere else."
        )
    return remarks


async def is_key_fetched(cluster: "Managed") -> bool:
    key = await recovery_key(cluster.store, cluster.record)
    return await cluster.store.recovery_keys.was_handed_out(key.id)


async def prune(cluster: "Managed", newcomer: str, operation: str) -> list[str]:
    """Only what the cluster's own catalogue lists. Returns what people are told."""
    record, store = cluster.record, cluster.store
    removed, failures = list[str](), list[str]()
    due = await _expired(cluster, newcomer)
    for snapshot in due:
        try:
            await remove(cluster, snapshot)
        except BoatyardError as error:
            await store.snapshots.amend(record.uid, snapshot.name, prune_failure=str(error))
            failures.append(str(error))
            if isinstance(error, Passing):
                break
        else:
            removed.append(snapshot.name)
            what = f"prune snapshot {snapshot.name}"
            await store.operations.audit(record.uid, Author(actor="retention"), what, operation)
    for snapshot in await store.snapshots.of(record.uid):
        if snapshot.prune_failure and all(snapshot.name != each.name for each in due):
            await store.snapshots.amend(record.uid, snapshot.name, prune_failure=None)
    remarks = [f"Pruned {listing(removed)}."] if removed else []
    if failures:
        left = len(due) - len(removed)
        remarks.append(f"Warning: pruning failed, and leaves {left} too many. {failures[0]}")
    return remarks


async def remove(cluster: "Managed", snapshot: Snapshot) -> None:
    if snapshot.on_host:
        raise Refused(
            f"Snapshot {snapshot.name} is the distribution's own, which prunes it. To delete it "
            f"now, use `etcd-snapshot delete` on {snapshot.on_host[0]}."
        )
    await (await store_holding(cluster, snapshot)).delete(snapshot.location)
    await cluster.store.snapshots.forget(cluster.record.uid, snapshot.name)


async def _expired(cluster: "Managed", newcomer: str) -> list[Snapshot]:
    record, store = cluster.record, cluster.store
    if not record.spec.snapshots.prunes:
        return []
    shelf, busy = await store.snapshots.of(record.uid), await store.operations.open(record.uid)
    shelf = [each for each in shelf if not each.on_host]
    named, running = {o.arguments.get("snapshot") for o in busy}, {o.uid for o in busy}
    in_use = {each.name for each in shelf if each.name in named or each.taken_by in running}
    takers = {uid for snapshot in shelf if (uid := snapshot.origin.operation)}
    finished = [uid for uid in takers if (await store.operations.get(uid)).state is State.SUCCEEDED]
    now = datetime.now(UTC)
    return expired(record.document, shelf, newcomer, now, in_use=in_use, finished=finished)
