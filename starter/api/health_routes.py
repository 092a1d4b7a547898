"""Whether this process is alive, whether it can serve, and whether all of Boatyard is there."""

from fastapi import APIRouter

from boatyard import __version__
from boatyard.errors import Passing
from boatyard.starter.api.guards import Served, make_router
from boatyard.starter.api.refusals import DOCUMENTED
from boatyard.starter.service.context import NO_WORKER
from boatyard.worker.vitals import require_store_and_temporal

router = make_router("health")
probes = APIRouter(tags=["health"], responses=DOCUMENTED)


@probes.get("/healthz")
async def alive() -> dict[str, str]:
    """Answers 200 for as long as the process does."""
    return {"version": __version__}


@probes.get("/readyz")
async def ready(service: Served, worker: bool = False) -> dict[str, str]:
    """Answers 200 when the store and Temporal do. With `worker`, one must also be running."""
    await require_store_and_temporal(service.boatyard, service.temporal)
    if worker and not await service.boatyard.has_worker():
        raise Passing(NO_WORKER)
    return {"version": __version__}


@router.get("/health")
async def get_health(service: Served) -> dict[str, str]:
    """Answers 200 when the store, Temporal and a worker are all there."""
    return await ready(service, worker=True)
