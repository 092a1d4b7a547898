"""What an archive holds besides etcd, and what a store says of its files."""

from typing import Annotated, Any

from pydantic import AwareDatetime, ConfigDict, Field

from boatyard.model.base import Model
from boatyard.model.claims import Claim
from boatyard.model.returning import Origin
from boatyard.model.state import Machine
from boatyard.spec.values import Name, VersionText

# Each of these may become part of a path.
SnapshotName = Annotated[str, Field(pattern=r"^[a-z0-9][a-zA-Z0-9._+-]{0,199}$")]
Uid = Annotated[str, Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]


class Manifest(Model):
    """Which snapshot an archive is. Holds no secret."""

    name: SnapshotName
    cluster: Name
    project: Name
    cluster_uid: Uid
    provider: str
    version: VersionText | None
    """Of the oldest control-plane node."""
    taken_at: AwareDatetime
    origin: Origin = Origin()
    boatyard: str
    """The version that wrote it."""


class Bundle(Model):
    """What a bare host needs besides etcd's data. It never enters a payload."""

    model_config = ConfigDict(hide_input_in_errors=True)

    manifest: Manifest
    document: dict[str, Any]
    """The spec, unparsed, so that the data stays readable whatever becomes of the spec's model."""
    secrets: dict[str, str] = Field(default_factory=dict, repr=False)
    """The cluster's, by their names in the store. The recovery key is one of them."""
    machines: list[Machine] = Field(default_factory=list, fail_fast=True)
    """All that the cluster has had, so that no name is used twice."""
    claims: list[Claim] = Field(default_factory=list, fail_fast=True)


class StoredFile(Model):
    location: str
    size: int


class Found(StoredFile):
    """An archive in a store, with its manifest or the reason why that cannot be read."""

    manifest: Manifest | None = None
    problem: str | None = None


class Saved(StoredFile):
    name: str
    to_verify: bool
    remarks: list[str] = Field(default_factory=list)
