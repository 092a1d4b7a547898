"""Requests that take, verify and restore snapshots."""

from typing import Self

from pydantic import Field, model_validator

from boatyard.model.requests.base import Kind, Note, Request


class SnapshotRequest(Request):
    """Saves a snapshot, tests it if the spec says so, and prunes older ones."""

    kind = Kind.SNAPSHOT

    name: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9._-]{0,99}$")
    """What to call it. By default, Boatyard names it."""


class StoredSnapshotRequest(Request):
    snapshot: Note
    """The snapshot's name."""


class VerifySnapshotRequest(StoredSnapshotRequest):
    """Test-restores a stored snapshot again."""

    kind = Kind.VERIFY_SNAPSHOT

    def title(self) -> str:
        return f"Verify snapshot {self.snapshot} of {self.cluster}"


class RestoreRequest(Request):
    """Returns a cluster's etcd to a snapshot, or to the data of one member."""

    kind = Kind.RESTORE

    snapshot: Note | None = None
    """The name of the one to return to."""
    from_member: Note | None = None
    """In place of a snapshot, once etcd has lost its quorum: the node whose data goes on."""
    with_version: bool = False
    """Also return Kubernetes to the version that the snapshot was taken at."""
    with_config: bool = False
    """Also return to the snapshot's version and spec, but for which machines there are."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.snapshot is None) == (self.from_member is None):
            raise ValueError("name either a snapshot, or a surviving member with fromMember")
        if self.from_member is not None and (self.with_version or self.with_config):
            raise ValueError("a member's data is of the present version and configuration")
        return self

    def title(self) -> str:
        return f"Restore {self.cluster} from {self.snapshot or self.from_member}"


class RecoverRequest(StoredSnapshotRequest):
    kind = Kind.RECOVER

    with_config: bool = False
    """Also return to the snapshot's spec, but for which machines there are."""

    def title(self) -> str:
        return f"Recover {self.cluster} from {self.snapshot}"
