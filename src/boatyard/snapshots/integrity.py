"""A snapshot's size and checksum, taken as it streams by."""

import hashlib

from boatyard.errors import BoatyardError
from boatyard.model.records import Snapshot
from boatyard.ports import Stream


class Meter:
    def __init__(self) -> None:
        self.size = 0
        self._hash = hashlib.sha256()

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    async def through(self, content: Stream) -> Stream:
        async for chunk in content:
            self.size += len(chunk)
            self._hash.update(chunk)
            yield chunk


async def checked(content: Stream, snapshot: Snapshot) -> Stream:
    """Raises in place of ending, unless the content is what was saved."""
    meter = Meter()
    async for chunk in meter.through(content):
        yield chunk
    if meter.sha256 != snapshot.sha256:
        how = (
            "its checksum is not the one that was saved"
            if meter.size == snapshot.size
            else f"it has {meter.size} bytes, and {snapshot.size} were saved"
        )
        raise BoatyardError(
            f"Snapshot {snapshot.name} at {snapshot.location} is damaged: {how}. "
            "Choose another from `boatyard snapshot list`."
        )
