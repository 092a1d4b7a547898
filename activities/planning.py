"""Plans are made here, never in workflow code, so that a better planner breaks no replay."""

from datetime import UTC, datetime

from temporalio import activity

from boatyard.activities.approvals import Rulebook, wanted_by
from boatyard.activities.checks import record_waivers
from boatyard.activities.chronicle import chronicle, likely_seconds
from boatyard.activities.gates import repair_waits, trial_after
from boatyard.activities.removals import let_go_of_retired
from boatyard.activities.sites import is_bootstrap_due
from boatyard.activities.work import Work, working
from boatyard.decide.cloud import surges
from boatyard.decide.gates import approval_mode, gate_before, renewal
from boatyard.decide.replacement import machine_undo
from boatyard.decide.windows import Calendar
from boatyard.hosted.planner import CloudPlanner
from boatyard.model.plan import Course, Gate, Step
from boatyard.model.tasks import NamedTask, StepTask, Task
from boatyard.model.turn import Bearing, BearingTask, Hold
from boatyard.runtime.vetting import vet_spec
from boatyard.spec import Approval, Cluster

UPCOMING_SHOWN = 12


@activity.defn(name="plan-next-step")
async def plan_next_step(task: BearingTask) -> Bearing:
    async with working(task) as work:
        request, wanted, now = work.operation.request, await _wanted(work), datetime.now(UTC)
        may_act = work.operation.committed and task.ticket.epoch is not None
        plan = await work.cluster.plan(
            request, wanted, task.course, settle=may_act, checks=task.checks
        )
        book = await Rulebook.of(work.cluster, work.operation)
        if (demand := book.demand(wanted, plan)) and demand.mode is Approval.CANARY:
            with_canary = request.model_copy(update={"approval": Approval.CANARY})
            plan = await work.cluster.plan(with_canary, wanted, task.course, checks=task.checks)
        await chronicle(work, plan, task.course)
        step, policy = plan.steps[0] if plan.steps else None, wanted.spec.upgrade
        hold, out_of_time = await _window_for(work, wanted, step) if step else (None, None)
        gate = gate_before(plan, approval_mode(request, wanted.spec, plan), task.course)
        answers_too, is_firm = None, not (plan.blockers or plan.awaits)
        if is_firm and (ruled := await book.gate(wanted, plan, task.course)):
            gate, answers_too = ruled, _asks_the_same(gate)
        # An approval given while the window is closed could be too old again when it opens.
        if task.approved_at and not (gate or hold):
            gate = renewal(plan, task.course, now - task.approved_at, policy.approval_valid_for)
        blocked, bootstraps = "\n".join(map(str, plan.blockers)), await is_bootstrap_due(work)
        if bootstraps and not (is_firm and gate):
            gate, answers_too = await _gate_before_bootstrap(book, wanted), None
        if bootstraps and gate:
            blocked, bootstraps = "", False
        starts = may_act and not (gate or hold or out_of_time or plan.blockers or plan.awaits)
        return Bearing(
            step=step,
            gate=gate,
            answers_too=answers_too,
            blocked=blocked or None,
            versions=plan.versions,
            upcoming=[str(step) for step in plan.steps[:UPCOMING_SHOWN]],
            steps_left=len(plan.steps),
            repair_waits=await repair_waits(work),
            awaits=plan.awaits,
            remarks=plan.remarks,
            patience=wanted.spec.node_timeout.total_seconds(),
            hold=hold,
            delivers=plan.delivers,
            bootstraps=bootstraps,
            consent=None if task.course.consent else plan.consent,
            out_of_time=out_of_time,
            approval_timeout=policy.approval_timeout,
            trial=await trial_after(work, step) if step and starts else None,
            told=await record_waivers(work, plan) if task.checks and not plan.blockers else [],
        )


@activity.defn(name="record-spec")
async def record_spec(task: Task) -> None:
    async with working(task) as work:
        if (wanted := await _wanted(work)) is not work.record.document:
            vet_spec(work.cluster, wanted)
        adopted = work.operation.request.adopts
        await work.store.clusters.commit(work.operation, wanted, to_follow=not adopted)
    async with working(task) as work:
        await let_go_of_retired(work)
        # What the cloud has already needs no step, and no later plan would strike it off.
        if work.cluster.cloud and work.record.ledger.unsettled:
            await work.cluster.plan(
                work.operation.request, work.record.document, Course(), settle=True, checks=False
            )


@activity.defn(name="plan-undo")
async def plan_undo(task: StepTask) -> list[Step]:
    """What takes a pool back to its size, after a replacement was cut short."""
    async with working(task) as work:
        record = work.record
        if cloud := work.cluster.cloud:
            sight = await cloud.sight(record)
            facts = CloudPlanner(cloud, record).facts(
                sight, await cloud.state(sight), record.document
            )
            if steps := surges.returns(facts, undoing=True):
                return steps
            await work.store.clusters.amend_ledger(
                record.uid, lambda ledger: ledger.model_copy(update={"surges": {}})
            )
            return []
        return machine_undo(task.step, await work.cluster.observe())


@activity.defn(name="stage-version")
async def stage_version(task: NamedTask) -> None:
    async with working(task) as work:
        cluster = work.cluster.following(await _wanted(work))
        await cluster.distribution.stage(cluster.record, task.name, work)


async def _wanted(work: Work) -> Cluster:
    return await wanted_by(work.cluster, work.operation)


async def _gate_before_bootstrap(book: Rulebook, wanted: Cluster) -> Gate | None:
    """There may be no plan without the node, so a rule first judges the request alone."""
    gate = await book.gate(wanted, None, Course())
    first = "It first starts a bootstrap node, to bring the cluster an agent."
    return gate and gate.model_copy(update={"question": f"{gate.question} {first}"})


def _asks_the_same(own: Gate | None) -> str | None:
    """Whoever approves a rule's gate has seen the plan, but has not vouched for a dead host."""
    return own.id if own and own.id.startswith(("plan", "canary", "batch-", "changed-")) else None


async def _window_for(work: Work, wanted: Cluster, step: Step) -> tuple[Hold | None, str | None]:
    """The wait before the step may start, or why it never may."""
    operation = work.operation
    calendar = Calendar(operation.request, wanted.spec.maintenance, operation.started_at)
    if not calendar.binds(step):
        return None, None
    seconds, now = await likely_seconds(work, step), datetime.now(UTC)
    start = calendar.next_start(step, seconds, now)
    if start is None:
        return None, str(calendar.no_room(step, seconds, now))
    if start == now:
        return None, None
    waiting_for = calendar.wait_for(start, step, seconds, now)
    return Hold(until=start, waiting_for=waiting_for, revision=work.record.revision), None
