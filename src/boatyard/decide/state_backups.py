"""How backups of Boatyard's own state are named, when one is due, and which of them go."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from boatyard.errors import BadInput, NotFound, listing
from boatyard.model.backups import StoredFile
from boatyard.model.own_state import JobRecord, StateBackup
from boatyard.model.requests import Kind

NAME = re.compile(r"([0-9]{8}T[0-9]{9})Z-([0-9a-f]{8})-([0-9]{1,6})-([0-9a-f]{16})\.state")
ALWAYS_KEPT = 3
LONGEST_TICK, RETRY_AFTER = timedelta(minutes=1), timedelta(minutes=5)
MAKE_KEYS = frozenset(
    {Kind.CREATE, Kind.IMPORT, Kind.ADOPT, Kind.RECOVER}
    | {Kind.ROTATE_CERTIFICATES, Kind.ROTATE_ENCRYPTION_KEY}
)
"""No look at a cluster brings back the keys that these store, so a backup follows at once."""


def name_for(at: datetime, installation: str, generation: int, key_id: str) -> str:
    moment = f"{at.astimezone(UTC):%Y%m%dT%H%M%S%f}"[:-3]
    return f"{moment}Z-{installation}-{generation}-{key_id}.state"


def backups_among(files: Iterable[StoredFile], folder: str) -> list[StateBackup]:
    """The oldest first. A later generation is the newer, whatever the clocks said."""
    found = filter(None, (_backup(file, file.location.removeprefix(folder)) for file in files))
    return sorted(found, key=lambda each: (each.generation, each.taken_at))


def choose(backups: Sequence[StateBackup], name: str | None, folder: str) -> StateBackup:
    if name is not None:
        if named := next((each for each in backups if each.name == name), None):
            return named
        raise NotFound.among("backup", name, (each.name for each in reversed(backups)), folder)
    if not backups:
        raise NotFound(f"There is no backup in {folder}. Check the bucket and the prefix.")
    if len(owners := sorted({each.installation for each in backups})) > 1:
        raise BadInput(
            f"{folder} has backups of several installations: {listing(owners)}. Name one backup; "
            "`boatyard state list` shows them."
        )
    return backups[-1]


def successor(backups: Sequence[StateBackup], own: tuple[str, int]) -> StateBackup | None:
    later = [each for each in backups if each.installation == own[0] and each.generation > own[1]]
    return later[-1] if later else None


def expired(
    backups: Sequence[StateBackup], own: tuple[str, int], before: datetime
) -> list[StateBackup]:
    ours = [each for each in backups if each.installation == own[0] and each.generation <= own[1]]
    return [each for each in ours[:-ALWAYS_KEPT] if each.taken_at < before]


def tick(interval: timedelta) -> timedelta:
    return min(interval, LONGEST_TICK)


def is_due(last: JobRecord, interval: timedelta, now: datetime, *, has_new_keys: bool) -> bool:
    # Or a tick that comes a moment early would put it off to the next.
    soon = now + tick(interval) / 2
    if last.failure and last.failed_at:
        return soon >= last.failed_at + min(interval, RETRY_AFTER)
    return has_new_keys or last.succeeded_at is None or soon >= last.succeeded_at + interval


def _backup(file: StoredFile, name: str) -> StateBackup | None:
    if not (parts := NAME.fullmatch(name)):
        return None
    try:
        taken_at = datetime.fromisoformat(f"{parts[1][:-3]}.{parts[1][-3:]}Z")
    except ValueError:
        return None
    return StateBackup(
        name=name,
        location=file.location,
        size=file.size,
        taken_at=taken_at,
        installation=parts[2],
        generation=int(parts[3]),
        key=parts[4],
    )
