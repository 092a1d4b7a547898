"""The store that a spec names, and the one that holds a given snapshot."""

from pathlib import Path
from typing import TYPE_CHECKING

from boatyard.hosted.s3_credential import S3Credential
from boatyard.model.records import Snapshot
from boatyard.ports import Environment, SnapshotStore
from boatyard.snapshots.folder import FolderStore
from boatyard.snapshots.s3 import SCHEME, S3Store
from boatyard.snapshots.s3_client import Access
from boatyard.spec.snapshots import SnapshotPlace

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed


async def store_at(
    environment: Environment, project: str, place: SnapshotPlace, *below: str, probe: str = "probe"
) -> SnapshotStore:
    """With nothing `below`, it holds the snapshots of every cluster that names the place."""
    if place.s3 is None:
        root = Path(place.folder) if place.folder else environment.home.path / "snapshots"
        return FolderStore(root.joinpath(*below))
    access = await _access(environment, project, place.s3.credential)
    prefix = "/".join(filter(None, [place.s3.prefix, *below]))
    return S3Store(access, place.s3.bucket, prefix, probe)


async def store_of(cluster: "Managed") -> SnapshotStore:
    record = cluster.record
    # With the UID, a later cluster of the same name has a folder of its own.
    own = (record.project, f"{record.name}-{record.uid[:8]}")
    return await store_at(cluster.environment, record.project, record.spec.snapshots, *own)


async def store_holding(cluster: "Managed", snapshot: Snapshot) -> SnapshotStore:
    """The spec may have moved on to another place since."""
    if snapshot.credential is None:
        return FolderStore(Path(snapshot.location).parent)
    bucket, _, key = snapshot.location.removeprefix(SCHEME).partition("/")
    now, credential = cluster.record.spec.snapshots.s3, snapshot.credential
    if now and now.bucket == bucket:
        known = await cluster.store.credentials.names(cluster.record.project)
        if credential not in known:
            credential = now.credential
    access = await _access(cluster.environment, cluster.record.project, credential)
    return S3Store(access, bucket, key.rpartition("/")[0])


async def _access(environment: Environment, project: str, name: str) -> Access:
    # It needs Managed, whose plans read snapshots.
    from boatyard.runtime.credentials import open_credential

    found = await open_credential(environment.credentials, project, name, S3Credential)
    return access_with(found, name)


def access_with(found: S3Credential, name: str) -> Access:
    return Access(
        credential=name,
        key_id=found.access_key_id,
        secret=found.secret_access_key.get_secret_value(),
        token=found.session_token.get_secret_value() if found.session_token else None,
        endpoint=found.endpoint,
        region=found.region,
        ca_certificate=found.ca_certificate,
        virtual_hosted=found.virtual_hosted,
    )
