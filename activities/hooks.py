"""Which hooks are due at a point, and the HTTP calls and host commands among them."""

import asyncio
import json
import shlex
import time
from datetime import timedelta

from temporalio import activity

from boatyard.activities.actions import facts, http_answer, variables
from boatyard.activities.cordons import hand_over_cordon
from boatyard.activities.work import Work, working
from boatyard.errors import Passing
from boatyard.model.actions import ActionFailed, DueHook, HookTask, PointTask
from boatyard.model.progress import State
from boatyard.model.records import ClusterRecord, Life, OperationRecord
from boatyard.model.state import Machine
from boatyard.model.tasks import NodesTask
from boatyard.spec.actions import HttpCall, Method
from boatyard.spec.hooks import Hook, HookFailure, When
from boatyard.spec.values import duration_text

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15
# The host ends a command at its deadline, and needs a moment to say so with the command's output.
HOST_GRACE = timedelta(seconds=20)
BODILESS = (Method.GET, Method.HEAD)


def hooks_of(operation: OperationRecord, cluster: ClusterRecord) -> list[Hook]:
    """Those of the spec being applied, so that a broken hook never blocks its own removal."""
    is_pending = operation.draft and not operation.committed
    spec = operation.draft.spec if operation.draft and is_pending else cluster.spec
    return [hook for hook in spec.hooks if hook.applies_to(operation.kind)]


def hook_points(operation: OperationRecord, cluster: ClusterRecord) -> tuple[str, ...]:
    return tuple(sorted({str(hook.when) for hook in hooks_of(operation, cluster)}))


@activity.defn(name="list-hooks")
async def list_hooks(task: PointTask) -> list[DueHook]:
    async with working(task, awaits_site=_goes_on(task.outcome)) as work:
        machine = await work.store.machines.named(work.record.uid, task.node or "")
        told = {
            "when": str(task.when),
            "node": task.node,
            "pool": task.pool or (machine and machine.pool),
            "version": task.version,
            "outcome": task.outcome,
        }
        return [
            DueHook(
                name=hook.name,
                seconds=hook.deadline.total_seconds(),
                may_fail=hook.on_failure is HookFailure.CONTINUE,
                question=hook.approval,
                job=hook.job,
                skipped=await _reason_to_skip(work, hook, task, machine),
                told={"hook": hook.name, **told},
            )
            for hook in hooks_of(work.operation, work.record)
            if hook.when is task.when
        ]


@activity.defn(name="run-hook")
async def run_hook(task: HookTask) -> None:
    """In one piece, since a request cannot be taken up again in a later slice."""
    async with working(task, awaits_site=_goes_on(task.hook.told.get("outcome"))) as work:
        hooks = {hook.name: hook for hook in hooks_of(work.operation, work.record)}
        hook, told = hooks.get(task.hook.name), facts(work, **task.hook.told)
        if hook and hook.http:
            await _call(work, hook.http, told, task.key, hook.deadline)
        elif hook and hook.command:
            await _command(work, hook, told, task.key)


@activity.defn(name="keep-cordoned")
async def keep_cordoned(task: NodesTask) -> None:
    """Leave our cordons to the user. Kubernetes calls these nodes healthy, and a hook does not."""
    async with working(task) as work:
        ours = {cordon.node for cordon in await work.store.cordons.of(work.record.uid)}
    await hand_over_cordon(
        NodesTask(ticket=task.ticket, nodes=[n for n in task.nodes if n in ours])
    )


def _goes_on(outcome: str | None) -> bool:
    """An operation that is given up waits for no site, and most of its last hooks need none."""
    return outcome in (None, State.SUCCEEDED)


async def _reason_to_skip(
    work: Work, hook: Hook, task: PointTask, machine: Machine | None
) -> str | None:
    if hook.approval and task.outcome not in (None, State.SUCCEEDED):
        return "there is no success to approve"
    life = work.record.life
    is_unborn = life is Life.CREATING and hook.when is When.BEFORE_OPERATION
    if hook.job and (is_unborn or life in (Life.DELETING, Life.DELETED)):
        return "there is no cluster to run a Job in"
    if not hook.command:
        return None
    if machine is None:
        return "Boatyard did not make this node, and has no shell on it"
    if hook.when in (When.BEFORE_NODE_UPGRADE, When.AFTER_NODE_UPGRADE):
        return None
    # Otherwise no dead node could ever be replaced.
    instance = await work.cluster.instance(machine)
    return None if instance and instance.answers else "its host is off, or does not answer"


async def _call(
    work: Work, call: HttpCall, told: dict[str, str | None], key: str, deadline: timedelta
) -> None:
    method, headers = call.method or Method.POST, {"Idempotency-Key": key}
    body = call.body if call.body is not None or method in BODILESS else json.dumps(told)
    if body is not None:
        headers["Content-Type"] = "application/json"
    call = call.model_copy(update={"method": method, "body": body})
    ends, pause, left = time.monotonic() + deadline.total_seconds(), FIRST_PAUSE, deadline
    while True:
        await work.guard()
        try:
            answer = await http_answer(work.cluster, call, left, headers=headers)
        except Passing as error:
            trouble, wait = str(error), pause
        else:
            if answer.ok:
                return
            if not answer.may_pass:
                raise ActionFailed(str(answer))
            trouble = str(answer)
            wait = max(pause, answer.retry_after.total_seconds() if answer.retry_after else 0)
        work.note(f"hook {told['hook']} to succeed: {trouble.rstrip('.')}")
        await asyncio.sleep(min(wait, ends - time.monotonic()))
        # With less than this, a last try would only hide why the others failed.
        if (seconds := ends - time.monotonic()) < FIRST_PAUSE:
            raise ActionFailed(f"It had no success in {duration_text(deadline)}: {trouble}")
        pause, left = min(pause * 2, LONGEST_PAUSE), timedelta(seconds=round(seconds, 1))


async def _command(work: Work, hook: Hook, told: dict[str, str | None], key: str) -> None:
    machine = await work.cluster.machine(told["node"] or "")
    exports = [f"export {name}={shlex.quote(text)}" for name, text in variables(told).items()]
    script = "\n".join([*exports, hook.command or "", ""])
    step, seconds, trouble = f"run hook {hook.name}", hook.deadline.total_seconds(), ""
    try:
        async with asyncio.timeout((hook.deadline + HOST_GRACE).total_seconds()):
            while True:
                try:
                    host = await work.cluster.environment.machines.host(work.record, machine)
                    await host.job(f"hook-{key}", script, step=step, watcher=work, timeout=seconds)
                    return
                except Passing as error:
                    trouble = f" {error}"
                    await asyncio.sleep(1)
    except TimeoutError:
        late = f"Host {machine.name} did not finish it in {duration_text(hook.deadline)}."
        raise ActionFailed(late + trouble) from None
