"""What goes into a support bundle."""

from pydantic import Field

from boatyard.model.access import DEFAULT_PROJECT
from boatyard.model.base import Model


class SupportOrder(Model):
    project: str = Field(DEFAULT_PROJECT, max_length=253)
    cluster: str | None = Field(None, max_length=253)
    """With none, the bundle is of the whole installation, and takes an administrator."""


class SupportBundle(Model):
    files: dict[str, str] = Field(default_factory=dict)
    """Redacted text, by its path in the archive."""
    left_out: list[str] = Field(default_factory=list)
    """Each says what, and why."""
