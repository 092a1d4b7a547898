"""Finding the master key, and rotating it."""

import asyncio
import contextlib
import os
import secrets
import time
from dataclasses import dataclass

from filelock import FileLock, Timeout

from boatyard.errors import BadInput, Refused, listing
from boatyard.home import MASTER_KEY_FILE, Home, write_private
from boatyard.model.records import Author
from boatyard.store import Store
from boatyard.store.database import Database
from boatyard.store.master_keys import is_sealed
from boatyard.store.sealing import MasterKey

# Long enough for a process to announce itself again, or for a stopped one to drop off the list.
PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class Rotation:
    database: str
    key: str
    old_key: str | None = None
    """None if there was nothing left to do."""
    moved: int = 0
    damaged: tuple[str, ...] = ()


def ensure_master_key(home: Home) -> None:
    """A key is made only for a database that has never had one."""
    if home.master_keys():
        return
    # A process that starts beside this one makes its key before it seals, so look once more.
    if home.has_database and (name := _sealed_database(home)) and not home.master_keys():
        raise Refused(
            f"The database {name} is sealed with a master key, but BOATYARD_MASTER_KEY is not set "
            f"and there is no {home.path / MASTER_KEY_FILE}. Nothing was changed. Put the key "
            "back in either. Without it, no secret in the database or its backups can be read."
        )
    _ = home.master_key


async def rotate_key(home: Home, author: Author) -> Rotation:
    """Wherever it is stopped, all goes on working, and running it again finishes it."""
    sealed = await asyncio.to_thread(_sealed_database, home) if home.has_database else None
    if sealed is None:
        raise Refused(
            "There is no master key to rotate: no Boatyard has run on this database. Run this "
            "with the BOATYARD_HOME or the BOATYARD_DATABASE_URL of the servers."
        )
    await asyncio.to_thread(ensure_master_key, home)
    if home.given_master_key and len(set(home.master_keys())) < 2:
        raise BadInput(
            "Give every server and worker a new key in BOATYARD_MASTER_KEY and the old one in "
            "BOATYARD_PREVIOUS_MASTER_KEY. Then run this with both."
        )
    with contextlib.ExitStack() as stack:
        store = await Store.open(home.database_url, home.master_keys)
        stack.callback(store.close)
        if not home.given_master_key:
            try:
                stack.enter_context(FileLock(home.folder("run") / "rotation.lock", timeout=0))
            except Timeout:
                raise Refused("Another rotation is running in this home. Let it finish.") from None
            if await store.master_keys.needed() == [store.master_keys.sealer.refresh().id]:
                _renew_key_file(home)
        return await move_to_newest(store, author)


async def move_to_newest(store: Store, author: Author) -> Rotation:
    keys = store.master_keys
    new = keys.sealer.refresh()
    if (await keys.needed())[0] != new.id:
        await _await_processes(store, new)
        await keys.switch(new, author)
    if not (old := (await keys.needed())[1:]):
        return Rotation(store.database.name, new.id)
    moved, damaged = await keys.move_all(old[0], new)
    await keys.finish(new, author)
    return Rotation(store.database.name, new.id, old[0], moved, tuple(damaged))


def kept_key_file(key_id: str) -> str:
    return f"{MASTER_KEY_FILE}.{key_id}"


def _sealed_database(home: Home) -> str | None:
    database = Database(home.database_url)
    try:
        return database.name if is_sealed(database) else None
    finally:
        database.engine.dispose()


def _renew_key_file(home: Home) -> None:
    """Each file is on the disk before anything depends on it, should the power fail."""
    old = home.master_keys()[0]
    files = {kept_key_file(MasterKey(old).id): old, MASTER_KEY_FILE: secrets.token_urlsafe(32)}
    for name, key in files.items():
        write_private(home.path / name, key)
        folder = os.open(home.path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


async def _await_processes(store: Store, key: MasterKey) -> None:
    give_up = time.monotonic() + PATIENCE_SECONDS
    while behind := [each for each in await store.processes.running() if each.master_key != key.id]:
        if time.monotonic() >= give_up:
            names = sorted({f"{each.role} on {each.host}" for each in behind})
            raise Refused(
                f"These lack the new master key, {key.id}: {listing(names)}. The old one is still "
                "in use. Start them with the new key in BOATYARD_MASTER_KEY and the old one in "
                "BOATYARD_PREVIOUS_MASTER_KEY, and run this again."
            )
        await asyncio.sleep(0.2)
