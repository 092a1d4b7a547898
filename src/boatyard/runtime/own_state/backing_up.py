"""Backs up the store of a running Boatyard, and watches the bucket for one restored from it."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from boatyard.concurrency import to_the_end
from boatyard.decide import state_backups
from boatyard.errors import BoatyardError, Passing, Refused
from boatyard.hosted.s3_credential import S3Credential
from boatyard.model.own_state import StateBackup, StateJob
from boatyard.model.records import Author
from boatyard.runtime.credentials import open_credential
from boatyard.runtime.own_state.settings import CREDENTIAL, URL, BackupSettings
from boatyard.runtime.own_state.vault import Vault
from boatyard.runtime.shelves import access_with
from boatyard.snapshots import state_archive
from boatyard.snapshots.s3 import S3Store
from boatyard.store import Store
from boatyard.store.dumping import dumping
from boatyard.store.master_keys import SUBJECT

LOOK_SECONDS = 15
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backups:
    store: Store
    settings: BackupSettings

    @classmethod
    def of(cls, store: Store) -> Self:
        if (settings := BackupSettings.read()) is None:
            raise Refused(
                f"This Boatyard has no place for its backups. Set {URL} and {CREDENTIAL} on its "
                "servers and workers."
            )
        return cls(store, settings)

    async def vault(self) -> Vault:
        chosen = self.settings
        try:
            found = await open_credential(
                self.store.credentials, chosen.project, chosen.credential, S3Credential
            )
        except BoatyardError as error:
            kind = type(error) if isinstance(error, Passing) else Refused
            raise kind(f"The credential in {CREDENTIAL} cannot be used. {error}") from None
        return Vault(S3Store(access_with(found, chosen.credential), chosen.bucket, chosen.prefix))

    async def is_due(self) -> bool:
        last = await self.store.state_jobs.of(StateJob.BACKUP)
        interval, since = self.settings.interval, last.succeeded_at
        news = since and await self.store.lineage.has_new_keys(state_backups.MAKE_KEYS, since)
        now = datetime.now(UTC)
        return bool(interval and state_backups.is_due(last, interval, now, has_new_keys=bool(news)))

    async def take(self, author: Author | None = None) -> StateBackup:
        """It counts once it has been read back. `author` is for one that a person asked for."""
        jobs = self.store.state_jobs
        try:
            vault, own = await self.vault(), await self.store.lineage.own()
            if later := state_backups.successor(await vault.backups(), own):
                raise _succeeded_by(later.location)
            backup = await self._save(vault, own[0])
            await vault.read_through(backup, self.store.master_keys.sealer)
            await jobs.succeeded(StateJob.BACKUP, backup.taken_at)
            if author:
                await self.store.trail.add(None, SUBJECT, author, "back up", backup.location)
        except BaseException as error:
            said = f"It broke off with {type(error).__name__}. See the worker's log."
            with contextlib.suppress(BoatyardError):
                await jobs.failed(
                    StateJob.BACKUP, str(error) if isinstance(error, BoatyardError) else said
                )
            raise
        try:
            await self._prune(vault, own, backup.taken_at)
        except BoatyardError as error:
            log.warning("Old backups of the store could not be removed: %s", error)
        return backup

    async def _save(self, vault: Vault, installation: str) -> StateBackup:
        stack, view = (
            contextlib.ExitStack(),
            dumping(self.store.database, self.store.master_keys.sealer),
        )
        try:
            dump = await to_the_end(asyncio.to_thread(stack.enter_context, view))
            at, key = dump.manifest.taken_at, dump.key
            name = state_backups.name_for(at, installation, dump.manifest.generation, key.id)
            content = state_archive.pack(dump.pieces, key.id, key.for_backups)
            saved = await vault.files.put(name, content)
        finally:
            await to_the_end(asyncio.to_thread(stack.close))
        return state_backups.backups_among([saved], vault.folder)[0]

    async def _prune(self, vault: Vault, own: tuple[str, int], now: datetime) -> None:
        if kept_for := self.settings.kept_for:
            for old in state_backups.expired(await vault.backups(), own, now - kept_for):
                await vault.files.delete(old.location)


async def refuse_if_succeeded(store: Store) -> None:
    """Two installations must not work on one fleet. What it saw last holds while S3 is silent."""
    if (settings := BackupSettings.read()) is None:
        return
    try:
        async with asyncio.timeout(LOOK_SECONDS):
            backups = await (await Backups(store, settings).vault()).backups()
        later = state_backups.successor(backups, await store.lineage.own())
        await store.lineage.note_successor(later.location if later else None)
    except (BoatyardError, TimeoutError) as error:
        log.warning("The backups cannot be listed: %s", str(error) or "no answer came in time")
    with contextlib.suppress(Passing):
        if location := await store.lineage.successor():
            raise _succeeded_by(location)


def _succeeded_by(location: str) -> Refused:
    return Refused(
        f"This Boatyard has been restored elsewhere, and that one wrote {location}. Two must not "
        "work on the same clusters, so leave this one off. If the other is gone for good, restore "
        "its newest backup, or move its backups out of that folder."
    )
