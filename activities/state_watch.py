"""The errands that back up Boatyard's own state, and prune its history."""

import asyncio
import contextlib
import logging
from datetime import UTC, datetime, timedelta

from boatyard.decide import state_backups
from boatyard.errors import BoatyardError
from boatyard.model.own_state import StateJob
from boatyard.runtime.installation import Installation
from boatyard.runtime.own_state import pruning
from boatyard.runtime.own_state.backing_up import Backups, refuse_if_succeeded
from boatyard.runtime.own_state.settings import BackupSettings, RetentionSettings
from boatyard.store import Store

BACKUP, RETENTION = "state-backup", "retention"
# Well within what an activity may take.
PRUNING_SECONDS = 300
LOOK_SECONDS = 60
log = logging.getLogger(__name__)


async def backup_interval(boatyard: Installation) -> timedelta | None:
    settings = BackupSettings.read()
    return state_backups.tick(settings.interval) if settings and settings.interval else None


async def back_up_if_due(boatyard: Installation) -> None:
    settings = BackupSettings.read()
    if settings and await (backups := Backups(boatyard.store, settings)).is_due():
        try:
            log.info("The store is backed up to %s", (await backups.take()).location)
        except BoatyardError as error:
            log.warning("The backup of the store failed: %s", error)


async def retention_interval(boatyard: Installation) -> timedelta | None:
    settings = RetentionSettings.read()
    return timedelta(hours=1) if settings.history or settings.audit else None


async def prune(boatyard: Installation) -> None:
    jobs = boatyard.store.state_jobs
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PRUNING_SECONDS):
                await pruning.prune(boatyard.store, RetentionSettings.read(), datetime.now(UTC))
    except BoatyardError as error:
        await jobs.failed(StateJob.RETENTION, str(error))
        raise
    await jobs.succeeded(StateJob.RETENTION)


async def watch_for_successor(store: Store) -> None:
    """Ends the worker once this installation is seen to have been restored elsewhere."""
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        await refuse_if_succeeded(store)
