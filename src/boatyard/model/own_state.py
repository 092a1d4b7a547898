"""Boatyard's own state: its backups, and the recurring work on it."""

from datetime import datetime
from enum import StrEnum

from boatyard.model.base import Model


class StateJob(StrEnum):
    BACKUP = "backup"
    RETENTION = "retention"


class JobRecord(Model):
    name: StateJob
    succeeded_at: datetime | None = None
    failed_at: datetime | None = None
    failure: str | None = None
    """Why the last try failed. None once another has succeeded."""


class Manifest(Model):
    """The first line of a backup."""

    taken_at: datetime
    boatyard: str
    """The version that wrote it."""
    schema_version: str
    generation: int


class StateBackup(Model):
    """A backup of Boatyard's own state, as its name in the bucket tells of it."""

    name: str
    location: str
    size: int
    taken_at: datetime
    installation: str
    generation: int
    """How many times the installation has been restored, plus one."""
    key: str
    """The id of the master key that opens it."""


class Restored(Model):
    """What a restore brought back, or would."""

    name: str
    taken_at: datetime
    rows: int
    clusters: int
    lost: list[str]
    """The workflow ids of the operations and rollouts that were open."""
