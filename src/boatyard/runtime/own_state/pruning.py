"""Removes old history and audit entries, a batch at a time, so that no writer waits long."""

from datetime import datetime

from boatyard.runtime.own_state.settings import RetentionSettings
from boatyard.store import Store

BATCH, AUDIT_BATCH = 200, 2000


async def prune(store: Store, settings: RetentionSettings, now: datetime) -> None:
    """Each batch stands by itself, so the next round goes on where this one was stopped."""
    shelf = store.retention
    if settings.history:
        before = now - settings.history
        await _prune_operations(store, before)
        for remove in (
            shelf.remove_rollouts,
            shelf.remove_notifications,
            shelf.remove_request_keys,
            shelf.remove_agents,
        ):
            while await remove(before, BATCH) == BATCH:
                pass
    if settings.audit:
        while await shelf.remove_audit(now - settings.audit, AUDIT_BATCH) == AUDIT_BATCH:
            pass


async def _prune_operations(store: Store, before: datetime) -> None:
    shelf, batch = store.retention, list[str]()
    for cluster in await shelf.clusters_with_history(before):
        batch += await shelf.expired(cluster, before, BATCH - len(batch))
        while len(batch) == BATCH:
            await shelf.remove_operations(batch, before)
            batch = await shelf.expired(cluster, before, BATCH)
    await shelf.remove_operations(batch, before)
