"""A place in a bucket that holds backups of Boatyard's own state. Reading it needs no store."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from boatyard import __version__
from boatyard.concurrency import to_the_end
from boatyard.decide import state_backups
from boatyard.errors import Refused
from boatyard.home import Home
from boatyard.model.own_state import Manifest, Restored, StateBackup
from boatyard.model.records import Author
from boatyard.snapshots import state_archive
from boatyard.snapshots.archive import Unreadable
from boatyard.snapshots.s3 import SCHEME, S3Store
from boatyard.store import restoring
from boatyard.store.database import Database, known_schemas
from boatyard.store.sealing import Sealer

Lines = AsyncGenerator[list[bytes]]


@dataclass(frozen=True)
class Vault:
    files: S3Store

    @property
    def folder(self) -> str:
        return f"{SCHEME}{self.files.bucket}/{self.files.prefix}"

    async def backups(self) -> list[StateBackup]:
        return state_backups.backups_among(await self.files.list(), self.folder)

    async def read_through(self, backup: StateBackup, sealer: Sealer) -> None:
        async with self._opened(backup, sealer) as lines:
            async for _ in lines:
                pass

    async def verify(self, name: str | None, sealer: Sealer, home: Home) -> Restored:
        """A whole restore, into a database that is then thrown away."""
        with home.scratch() as folder:
            url = f"sqlite:///{quote(folder)}/trial.db"
            return await self.restore(name, sealer, url, Author(actor="verification"))

    async def restore(self, name: str | None, sealer: Sealer, url: str, author: Author) -> Restored:
        """With no name, the newest."""
        backups = await self.backups()
        backup = state_backups.choose(backups, name, self.folder)
        kin = [each.generation for each in backups if each.installation == backup.installation]
        async with self._opened(backup, sealer) as batches:
            first, *rest = await anext(batches)
            manifest = Manifest.model_validate_json(first)
            if manifest.schema_version not in known_schemas():
                raise Unreadable(
                    f"was written by Boatyard {manifest.boatyard}, which is newer than this one, "
                    f"{__version__}. Restore it with that version, or a later one."
                )
            task, loop, database = asyncio.current_task(), asyncio.get_running_loop(), Database(url)

            async def fetch() -> list[bytes] | None:
                if task and task.cancelling():
                    raise Refused("The restore was stopped.")
                return await anext(batches, None)

            def lines() -> Iterator[bytes]:
                yield from rest
                while batch := asyncio.run_coroutine_threadsafe(fetch(), loop).result():
                    yield from batch

            def fill() -> Restored:
                return restoring.restore(
                    database,
                    sealer,
                    manifest,
                    lines(),
                    name=backup.name,
                    generation=max(manifest.generation, *kin) + 1,
                    author=author,
                )

            try:
                return await to_the_end(asyncio.to_thread(fill))
            finally:
                database.engine.dispose()

    @contextlib.asynccontextmanager
    async def _opened(self, backup: StateBackup, sealer: Sealer) -> AsyncIterator[Lines]:
        def find_key(key_id: str) -> bytes:
            if (key := sealer.key(key_id)) is None:
                raise Unreadable(
                    f"needs the master key {key_id}, and this one is {sealer.newest.id}. Give that "
                    "key in BOATYARD_MASTER_KEY, or if it was rotated since, in "
                    "BOATYARD_PREVIOUS_MASTER_KEY."
                )
            return key.for_backups

        try:
            lines = state_archive.unpack(self.files.get(backup.location), find_key)
            async with contextlib.aclosing(lines):
                yield lines
        except Unreadable as error:
            raise Refused(f"The backup {backup.location} {error} Nothing was changed.") from None
