"""Requests about a cluster's add-ons."""

from pydantic import Field

from boatyard.errors import listing
from boatyard.model.requests.base import Kind, Note, Request


class SyncAddonsRequest(Request):
    """Delivers the add-ons that are pending, tries again what failed, and corrects drift."""

    kind = Kind.SYNC_ADDONS

    addons: list[Note] = Field(default_factory=list, max_length=200)
    """By default, all."""
    automatic: bool = False
    """Leave alone what has failed, a changed blueprint, and drift that is only to be reported."""

    def title(self) -> str:
        return f"Sync {listing(self.addons, 3) or 'the add-ons'} of {self.cluster}"
