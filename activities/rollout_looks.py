"""A rollout's looks at one cluster: before its turn, and after its soak."""

import asyncio
import contextlib
import hashlib

from temporalio import activity

from boatyard.activities.abandoned import close_abandoned
from boatyard.activities.actions import variables
from boatyard.activities.gates import LONGEST_CALL, ask_gate
from boatyard.activities.work import TICK_SECONDS, installation
from boatyard.concurrency import alongside
from boatyard.decide.rollouts.health import addressed
from boatyard.decide.rollouts.sightings import HEALTH
from boatyard.errors import BadInput, BoatyardError, Passing
from boatyard.model.actions import ActionFailed, JobOrder
from boatyard.model.rollouts import Look, Participant, RolloutRecord, Sighting, Verdict
from boatyard.runtime.managed import Managed
from boatyard.runtime.rollouts import health, looking
from boatyard.runtime.rollouts.change import Change
from boatyard.spec.gates import HealthGate
from boatyard.telemetry import logs


@activity.defn(name="look-at-cluster")
async def look_at_cluster(look: Look) -> Sighting:
    return await alongside(_look(look), _heartbeat())


async def _look(look: Look) -> Sighting:
    boatyard = installation.get()
    store = boatyard.store
    rollout, so_far = await store.rollouts.one(look.rollout, look.uid)
    change = await Change.of(store, rollout.document, await store.rollouts.script(rollout.uid))
    cluster = boatyard.managed(await store.clusters.get(look.uid))
    logs.bind(project=cluster.record.project, cluster=cluster.record.name)
    if not look.checks:
        await close_abandoned(activity.client(), store, await store.operations.open(look.uid))
        return (await looking.prospect(cluster, change, so_far)).sighting
    if gone := looking.departure(cluster, change):
        return gone
    state = await looking.observed(cluster)
    if so_far.refused:
        return looking.absence(state) if state.unreachable else Sighting(verdict=Verdict.UNWELL)
    if awaited := await health.awaited(cluster, state, rollout.spec.to):
        seen = Sighting(verdict=Verdict.UNWELL, note=awaited)
    else:
        seen = await _try_gates(rollout, so_far, cluster)
    return seen.model_copy(update={"version": change.version(cluster.record, state.version)})


async def _try_gates(rollout: RolloutRecord, so_far: Participant, cluster: Managed) -> Sighting:
    passed = so_far.passed or [HEALTH]
    for gate in (g for g in rollout.spec.gates_of(so_far.stage) if g.name not in passed):
        try:
            if gate.job:
                problem = await _run_job(cluster, _job_order(rollout, so_far, gate))
            else:
                patience = min(gate.timeout or rollout.spec.gate_timeout, LONGEST_CALL)
                problem = await ask_gate(cluster, addressed(gate, so_far.name), patience)
        except (ActionFailed, BadInput) as error:
            return Sighting(verdict=Verdict.BLOCKED, note=f"Gate {gate.name} failed: {error}")
        except Passing as error:
            problem = str(error)
        if problem:
            note = f"gate {gate.name} to pass: {problem.rstrip('.')}"
            return Sighting(verdict=Verdict.UNWELL, note=note, passed=passed)
        passed = [*passed, gate.name]
    return Sighting(verdict=Verdict.HEALTHY, passed=passed)


async def _run_job(cluster: Managed, order: JobOrder) -> str | None:
    """One that fails is left for people to read, until Kubernetes removes it."""
    async with cluster.provider.connect(cluster.record) as api:
        state = await api.run_job(order)
        if state.failure:
            raise ActionFailed(state.failure)
        if state.waiting_for is None:
            with contextlib.suppress(BoatyardError):
                await api.remove_job(order)
        return state.waiting_for


def _job_order(rollout: RolloutRecord, so_far: Participant, gate: HealthGate) -> JobOrder:
    assert gate.job
    digest = hashlib.sha256(f"{rollout.uid}/{so_far.attempt}/{gate.name}".encode()).hexdigest()
    told = {"project": rollout.project, "cluster": so_far.name, "rollout": rollout.name}
    told_why = {"actor": rollout.actor, "reason": rollout.reason, "ticket": rollout.ticket}
    return JobOrder(
        name=f"boatyard-{gate.name[:36].rstrip('-')}-{digest[:10]}",
        job=gate.job,
        seconds=(gate.timeout or rollout.spec.gate_timeout).total_seconds(),
        variables=variables(told) | variables(told_why),
    )


async def _heartbeat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(TICK_SECONDS)
