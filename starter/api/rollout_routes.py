"""The routes of rollouts."""

from typing import Annotated

from fastapi import Depends, Query

from boatyard.model.access import Caller, ProjectRole
from boatyard.model.rollout_views import RolloutNews, RolloutPlan, RolloutView
from boatyard.model.rollouts import RolloutRecord
from boatyard.runtime import privileges
from boatyard.spec.privileges import privileges_in
from boatyard.spec.values import Name
from boatyard.starter.api.guards import (
    VIEWERS,
    Permit,
    Permits,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.api.repeating import Attempted
from boatyard.starter.service.rollouts import planning, reading, steering
from boatyard.starter.service.rollouts.planning import RolloutOrder
from boatyard.starter.service.rollouts.steering import RolloutSignal, RolloutSteering
from boatyard.starter.service.steering import role_for
from boatyard.store.rollouts import no_rollout

ROLLOUT = "/projects/{project}/rollouts/{name}"
router = make_router("rollouts")


async def _latest(service: Served, project: Name, name: Name) -> RolloutRecord:
    return await reading.named(service, project, name)


Latest = Annotated[RolloutRecord, Depends(_latest)]


def _require(permit: Permit, role: ProjectRole, order: RolloutOrder) -> Caller:
    document = order.checked()
    caller = permit.require(role, document.metadata.project)
    privileges.require(caller, list(privileges_in(document)))
    return caller


@router.post("/plans/rollouts")
async def plan_rollout(service: Served, permit: Permits, order: RolloutOrder) -> RolloutPlan:
    """Says what a rollout would do to each cluster, and in which stage."""
    _require(permit, ProjectRole.VIEWER, order)
    return (await planning.propose(service, order)).view


@router.post("/rollouts")
async def start_rollout(
    service: Served, permit: Permits, attempt: Attempted, order: RolloutOrder
) -> RolloutView:
    """Starts one change across many clusters, unless its plan has a blocker."""
    caller = _require(permit, ProjectRole.OPERATOR, order)
    return await attempt.once(
        lambda uid: steering.start(service, order, caller.name, uid),
        lambda uid: steering.recall(service, uid),
    )


@router.get("/rollouts/{uid}")
async def follow_rollout(
    service: Served, permit: Permits, uid: str, after: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> RolloutNews:
    """Gives a rollout by its `id`, with its events after the number `after`."""
    permit.require_sight((await service.store.rollouts.get(uid)).project, no_rollout(uid))
    return await reading.news(service, uid, after)


@router.get("/projects/{project}/rollouts", dependencies=VIEWERS, responses=PAGED)
async def list_rollouts(service: Served, project: Name, page: Paged) -> list[RolloutView]:
    """Lists a project's rollouts, each with its state."""
    return page.among(await reading.listed(service, project), lambda each: each.id)


@router.get(ROLLOUT, dependencies=VIEWERS)
async def get_rollout(service: Served, record: Latest) -> RolloutView:
    """Gives the latest rollout of this name, with how each cluster stands."""
    return await reading.status(service, record)


@router.get(ROLLOUT + "/plan", dependencies=VIEWERS)
async def plan_stored_rollout(service: Served, record: Latest) -> RolloutPlan:
    """Plans what is left of the latest rollout of this name."""
    return await planning.plan_stored(service, record)


@router.post(ROLLOUT + "/signals/{signal}", dependencies=VIEWERS)
async def steer_rollout(
    service: Served, permit: Permits, record: Latest, signal: RolloutSignal, order: RolloutSteering
) -> RolloutView:
    """Steers a rollout. Approving and rejecting are for approvers, the rest for operators."""
    caller = permit.require(role_for(signal), record.project)
    return await steering.steer(service, record, signal, order, caller.name)
