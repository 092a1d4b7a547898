"""Writes a cluster into an archive, and reads one of its archives back."""

import contextlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from boatyard import __version__
from boatyard.decide.returning import origin_of
from boatyard.errors import Refused
from boatyard.model.backups import Bundle, Manifest, StoredFile
from boatyard.model.claims import Claim
from boatyard.model.records import ClusterRecord, Snapshot
from boatyard.model.returning import Origin
from boatyard.ports import Stream
from boatyard.runtime import own_snapshots
from boatyard.runtime.shelves import store_holding, store_of
from boatyard.snapshots import archive
from boatyard.snapshots.keys import RecoveryKey
from boatyard.snapshots.streams import closing
from boatyard.spec.snapshots import SnapshotPlace
from boatyard.spec.values import Version
from boatyard.store import Store

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed

RECOVERY_KEY = "recovery-key"
"""In each bundle, so that a recovered cluster goes on with the key that it had."""
OF_OPERATIONS = ("script/", "restore/", "fenced")
ANOTHER = "Choose another from `boatyard snapshot list`."


async def recovery_key(store: Store, record: ClusterRecord) -> RecoveryKey:
    """Its project's, unless it was recovered with another."""
    if not (text := await store.secrets.get(record.uid, RECOVERY_KEY)):
        text = await store.recovery_keys.keep_first(record.project, RecoveryKey.new().text)
    return RecoveryKey.parse(text)


async def save(
    cluster: "Managed", name: str, operation: str, etcd: Stream | None, upgrade: Origin | None
) -> Snapshot:
    """Publish the archive, and then put it in the catalogue."""
    record, store = cluster.record, cluster.store
    key, shelf = await recovery_key(store, record), await store_of(cluster)
    bundle = await _bundle(cluster, name, key, upgrade)
    content = archive.pack(bundle, etcd or cluster.distribution.save_snapshot(record), key)
    async with closing(content):
        # With the operation, so that only another try of this one can replace the file.
        file = await shelf.put(f"{name}.{operation[:8]}{archive.SUFFIX}", content)
    snapshot = catalogued(bundle.manifest, file, record.spec.snapshots, operation)
    await store.snapshots.save(record.uid, snapshot)
    return snapshot


def catalogued(
    manifest: Manifest, file: StoredFile, place: SnapshotPlace, operation: str | None = None
) -> Snapshot:
    return Snapshot(
        name=manifest.name,
        location=file.location,
        size=file.size,
        credential=place.s3.credential if place.s3 else None,
        version=manifest.version,
        taken_at=manifest.taken_at,
        taken_by=operation,
        origin=manifest.origin,
    )


async def content_of(cluster: "Managed", snapshot: Snapshot) -> Stream:
    """The plain etcd snapshot. Raises in place of ending, unless it is what was saved."""
    if snapshot.on_host:
        async with closing(own_snapshots.content(cluster, snapshot)) as content:
            async for chunk in content:
                yield chunk
        return
    async with _opened(cluster, snapshot) as (_, etcd):
        async for chunk in etcd:
            yield chunk


async def bundle_of(cluster: "Managed", snapshot: Snapshot) -> Bundle:
    async with _opened(cluster, snapshot) as (bundle, _):
        return bundle


@contextlib.asynccontextmanager
async def _opened(cluster: "Managed", snapshot: Snapshot) -> AsyncIterator[tuple[Bundle, Stream]]:
    if snapshot.on_host:
        raise Refused(f"Snapshot {snapshot.name} is the distribution's own, and holds no spec.")
    key = await recovery_key(cluster.store, cluster.record)
    shelf = await store_holding(cluster, snapshot)
    try:
        async with archive.unpack(shelf.get(snapshot.location), key) as (bundle, etcd):
            found = bundle.manifest
            # One key seals all of a project's, so a file that was swapped would open too.
            if (found.name, found.taken_at) != (snapshot.name, snapshot.taken_at):
                raise archive.Unreadable(
                    f"is not the one that was saved: it is {found.name} of cluster "
                    f"{found.cluster}, from {found.taken_at:%Y-%m-%d %H:%M:%S} UTC."
                )
            yield bundle, etcd
    except archive.Unreadable as error:
        raise Refused(
            f"Snapshot {snapshot.name} at {snapshot.location} {error} {ANOTHER}"
        ) from None


async def _bundle(
    cluster: "Managed", name: str, key: RecoveryKey, upgrade: Origin | None
) -> Bundle:
    record, nodes = cluster.record, (await cluster.observe()).nodes
    origin = origin_of(nodes)
    if upgrade:
        origin = upgrade.model_copy(update={"nodes": origin.nodes, "pools": origin.pools})
    control = [origin.nodes[n.name] for n in nodes if n.controls and n.name in origin.nodes]
    manifest = Manifest(
        name=name,
        cluster=record.name,
        project=record.project,
        cluster_uid=record.uid,
        provider=record.spec.provider,
        version=min(control, key=Version.parse, default=None),
        taken_at=datetime.now(UTC),
        origin=origin,
        boatyard=__version__,
    )
    return await bundle_under(cluster, manifest, {RECOVERY_KEY: key.text})


async def bundle_under(cluster: "Managed", manifest: Manifest, more: dict[str, str]) -> Bundle:
    record, store = cluster.record, cluster.store
    secrets = await store.secrets.all(record.uid) | more
    return Bundle(
        manifest=manifest,
        document=record.document.model_dump(mode="json", exclude_defaults=True),
        secrets={n: text for n, text in secrets.items() if not n.startswith(OF_OPERATIONS)},
        machines=await store.machines.ever(record.uid),
        claims=[Claim(**dict(held)) for held in await store.claims.held(record.uid)],
    )
