"""The gates after a batch: the workloads and their soak, then the spec's own checks in order."""

import contextlib
import json
import time
from datetime import timedelta
from http import HTTPStatus

from temporalio import activity

from boatyard.activities.actions import http_answer, http_problem
from boatyard.activities.stopping import rest
from boatyard.activities.work import Work, installation, working
from boatyard.decide import gates
from boatyard.decide.health import Health, baseline_of, judge_health, judge_samples
from boatyard.decide.soaking import after_look
from boatyard.errors import BadInput, NotFound, Passing
from boatyard.model.actions import ActionFailed
from boatyard.model.gates import Baseline, Standing, Trial
from boatyard.model.plan import Action, Step
from boatyard.model.requests import Kind
from boatyard.model.tasks import Task
from boatyard.model.turn import TrialTask
from boatyard.ports import ClusterApi
from boatyard.runtime.managed import Managed
from boatyard.spec.gates import WORKLOADS, HealthGate, PrometheusQuery
from boatyard.spec.values import duration_text

# A pause takes effect between two slices, so they stay short.
SHORTEST_SLICE, LONGEST_SLICE = 2, 15
QUICKEST_LOOK, SLOWEST_LOOK = 0.1, 5
LONGEST_CALL = timedelta(seconds=60)


async def trial_after(work: Work, step: Step) -> Trial | None:
    """Call just before the step. None if there would be nothing to wait for."""
    request, spec = work.operation.request, work.record.spec
    if not gates.disturbs(request, step):
        return None
    soaks = gates.moves_pods(step)
    watches = soaks and spec.upgrade.wait_for_workloads
    baseline = await _baseline(work, step) if watches else Baseline()
    if baseline != Baseline() or gates.health_gates(request, spec) or (soaks and _soak(work)):
        return Trial(after=str(step), baseline=baseline, soaks=soaks)
    return None


async def repair_waits(work: Work) -> bool:
    others = await work.store.operations.open(work.record.uid)
    return work.operation.kind is not Kind.REMEDIATE and any(
        other.kind is Kind.REMEDIATE and other.queued for other in others
    )


@activity.defn(name="try-gates")
async def try_gates(task: TrialTask) -> Standing:
    """One slice of the wait. It reads the spec afresh, so a gate can be mended during a pause."""
    async with working(task) as work:
        request, spec, trial = work.operation.request, work.record.spec, task.trial
        standing = trial.standing.model_copy(update={"waiting_for": None, "job": None})
        if WORKLOADS not in standing.passed:
            standing = await _await_workloads(work, trial, standing)
        for gate in gates.health_gates(request, spec):
            if standing.is_clear and gate.name not in standing.passed:
                timeout = gate.timeout or spec.upgrade.gate_timeout
                if not gate.job:
                    standing = await _await_call(work, gate, timeout, standing)
                elif not trial.passed:
                    job = gate.model_copy(update={"timeout": timeout})
                    standing = standing.model_copy(update={"job": job})
        news = {
            "on_failure": gates.on_failure(request, spec),
            "repair_waits": not standing.is_clear and await repair_waits(work),
        }
        return standing.model_copy(update=news)


@activity.defn(name="read-revision")
async def read_revision(task: Task) -> int:
    """All that a wait for a window needs, to notice a changed spec."""
    store = installation.get().store
    operation = await store.operations.get(task.ticket.operation)
    return (await store.clusters.get(operation.cluster_uid)).revision


async def _baseline(work: Work, step: Step) -> Baseline:
    nodes = step.nodes
    if not nodes:
        nodes = [node.name for node in (await work.cluster.observe()).pool(step.pool or "")]
    try:
        async with work.connect() as api:
            return baseline_of(await api.applications(), set(nodes))
    except Passing:
        # New settings may be just what brings the API server back.
        if step.action is Action.RECONFIGURE and (await work.cluster.observe()).unreachable:
            return Baseline()
        raise


def _soak(work: Work) -> timedelta:
    usual = work.cluster.provider.capabilities.soak
    return gates.soak_of(work.operation.request, work.record.spec, usual)


def _slice_end(standing: Standing) -> float:
    return time.monotonic() + min(max(standing.waited, SHORTEST_SLICE), LONGEST_SLICE)


async def _await_workloads(work: Work, trial: Trial, standing: Standing) -> Standing:
    policy, ends = work.record.spec.upgrade, _slice_end(standing)
    soak = _soak(work) if trial.soaks and not trial.passed else timedelta(0)
    watches = policy.wait_for_workloads and trial.baseline != Baseline()
    last = time.monotonic()
    async with contextlib.AsyncExitStack() as stack:
        api: ClusterApi | None = None
        while True:
            began, health = time.monotonic(), Health(None, None)
            # An API that cannot be reached counts against the gate's deadline, like a lost pod.
            try:
                if watches:
                    api = api or await stack.enter_async_context(work.connect())
                    health = judge_health(trial.baseline, await api.applications())
            except Passing as error:
                health = Health(str(error).rstrip("."), None)
            now = time.monotonic()
            standing = after_look(standing, health, now - last, soak, policy.gate_timeout)
            last = now
            if not standing.waiting_for or now >= ends:
                return standing
            work.note(standing.waiting_for)
            # Quick at first, for pods that start at once; and a large cluster is read less often.
            pause = min(max(standing.waited / 10, QUICKEST_LOOK), SLOWEST_LOOK)
            if standing.steady is not None:
                pause = min(max(pause, 1), soak.total_seconds() - standing.steady)
            if await rest(max(pause, now - began)):
                return standing


async def _await_call(
    work: Work, gate: HealthGate, timeout: timedelta, standing: Standing
) -> Standing:
    began, ends = time.monotonic() - standing.waited, _slice_end(standing)
    while True:
        left = timeout - timedelta(seconds=round(time.monotonic() - began))
        try:
            patience = min(max(left, timedelta(seconds=1)), LONGEST_CALL)
            problem = await ask_gate(work.cluster, gate, patience)
        except (ActionFailed, BadInput, NotFound) as error:
            return standing.failing(gate.name, str(error))
        if problem is None:
            return standing.past(gate.name)
        problem, waited = problem.rstrip("."), time.monotonic() - began
        if waited >= timeout.total_seconds():
            return standing.failing(gate.name, f"after {duration_text(timeout)}, {problem}")
        work.note(waiting_for := f"gate {gate.name} to pass: {problem}")
        is_stopping = await rest(min(max(waited / 4, 0.5), SLOWEST_LOOK))
        if (now := time.monotonic()) >= ends or is_stopping:
            return standing.model_copy(update={"waited": now - began, "waiting_for": waiting_for})


async def ask_gate(cluster: Managed, gate: HealthGate, timeout: timedelta) -> str | None:
    """What is wrong for now, if anything. What waiting cannot mend is raised."""
    assert gate.call
    if gate.prometheus is None:
        return await http_problem(cluster, gate.call, timeout)
    try:
        answer = await http_answer(cluster, gate.call, timeout, {"query": gate.prometheus.query})
    except Passing as error:
        return str(error)
    if answer.status == HTTPStatus.BAD_REQUEST:
        raise ActionFailed(str(answer))
    problem = _judge(gate.prometheus, answer.body) if answer.ok else str(answer)
    return problem and answer.request.blot(problem)


def _judge(query: PrometheusQuery, body: bytes) -> str | None:
    try:
        data = json.loads(body)["data"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return f"the answer is not Prometheus's JSON, or is too long ({len(body)} bytes were read)"
    return judge_samples(query, data)
