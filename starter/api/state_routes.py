"""The routes for backups of Boatyard's own state."""

from boatyard.model.own_state import JobRecord, Restored, StateBackup, StateJob
from boatyard.model.records import Author
from boatyard.model.requests import Remark
from boatyard.runtime.own_state.backing_up import Backups
from boatyard.starter.api.guards import Calling, Served, make_router
from boatyard.starter.api.paging import PAGED, Paged

router = make_router("own state", "/state")


@router.get("/jobs")
async def list_state_jobs(service: Served, caller: Calling) -> list[JobRecord]:
    """How backing up the store, and pruning it, last went."""
    caller.require_administrator("see how its own state is kept")
    return [await service.store.state_jobs.of(job) for job in StateJob]


@router.get("/backups", responses=PAGED)
async def list_state_backups(service: Served, caller: Calling, page: Paged) -> list[StateBackup]:
    """Lists the backups of Boatyard's own state, the oldest first."""
    caller.require_administrator("list its backups")
    vault = await Backups.of(service.store).vault()
    return page.among(await vault.backups(), lambda each: each.name)


@router.post("/backups")
async def create_state_backup(service: Served, caller: Calling, why: Remark) -> StateBackup:
    """Backs up Boatyard's own state now."""
    caller.require_administrator("back it up")
    return await Backups.of(service.store).take(Author.of(caller.name, why))


@router.post("/verifications")
async def verify_state_backup(
    service: Served, caller: Calling, name: str | None = None
) -> Restored:
    """Restores one, by default the newest, into a database that is then thrown away."""
    caller.require_administrator("verify its backups")
    vault = await Backups.of(service.store).vault()
    return await vault.verify(name, service.store.master_keys.sealer, service.boatyard.home)
