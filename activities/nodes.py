"""Adding a node, and changing it where it stands."""

import asyncio
import contextlib
from collections.abc import Collection
from datetime import timedelta

from temporalio import activity

from boatyard.activities.work import Work, working
from boatyard.concurrency import each_of
from boatyard.decide import quorum
from boatyard.decide.machines import (
    free_slots,
    has_etcd_alone,
    is_founded,
    machine_id,
    precedes_the_api,
)
from boatyard.decide.markings import needs_marking
from boatyard.decide.pace import Pace
from boatyard.decide.reconfiguring import differing
from boatyard.decide.upgrading import takes_in_place
from boatyard.decide.versions import version_of
from boatyard.errors import Passing, listing
from boatyard.model.plan import Step
from boatyard.model.requests import Power, PowerRequest
from boatyard.model.state import IN_FLUX, Machine, Membership
from boatyard.model.tasks import NodesTask, NodeTask, StepTask, Waiting
from boatyard.ports import ClusterApi
from boatyard.runtime.machine_planner import demand_for
from boatyard.spec import Pool, Role
from boatyard.spec.values import Version

STAGED_AT_ONCE = 10
LOOK_SECONDS = 10


@activity.defn(name="reserve-machines")
async def reserve_machines(task: StepTask) -> None:
    """Record the intent to create, so that no machine is ever made without a record."""
    async with working(task) as work:
        await reserve(work, task.step)


async def reserve(work: Work, step: Step) -> list[Machine]:
    ever = await work.store.machines.ever(work.record.uid)
    assert step.version
    assert step.pool
    known, slots = {machine.name: machine for machine in ever}, free_slots(step.pool, ever)
    pool = work.record.spec.pool(step.pool)
    reserved, predecessors = [], dict(zip(step.nodes, step.succeeds, strict=False))
    for name in step.nodes:
        if name in known:
            reserved.append(known[name].model_copy(update={"version": step.version}))
        elif pool:
            slot = known[predecessors[name]].slot if name in predecessors else next(slots)
            reserved.append(new_machine(work, name, pool, slot, step.version))
    await work.store.machines.save(work.record.uid, reserved)
    return reserved


@activity.defn(name="start-node")
async def start_node(task: NodeTask) -> None:
    async with working(task) as work:
        cluster, machine = work.cluster, await work.cluster.machine(task.node)
        driver, pool = cluster.driver(machine.driver), pool_of(work, machine)
        instance = await cluster.instance(machine)
        supplier = cluster.driver_of(pool) if work.record.spec.pool(pool.name) else machine.driver
        if (instance and instance.unwanted) or supplier != machine.driver:
            if is_founded(await cluster.machines()):
                await cluster.distribution.leave(work.record, machine)
            if instance and instance.lent and instance.answers:
                await cluster.distribution.reset_node(work.record, machine, work)
            machine = await save(work, machine, imprint={})
            await driver.destroy(work.record, machine.id)
            machine, driver = await save(work, machine, driver=supplier), cluster.driver(supplier)
        await driver.ensure(work.record, machine, demand_for(cluster, pool, new=1))
        await work.guard()
        if not await cluster.powered(machine):
            await driver.power(work.record, machine, Power.START, work.token)
        await cluster.distribution.start_node(work.record, machine, pool, work)
        # It was started before, and the spec has since been mended.
        if machine.imprint and machine.imprint != _imprint(work, machine):
            await cluster.distribution.converge_node(work.record, machine, machine.version, work)
        await save(work, machine, imprint=_imprint(work, machine))


@activity.defn(name="await-node")
async def await_node(task: NodeTask) -> Waiting | None:
    async with working(task) as work:
        waiting = await await_health(work, task, work.record.spec.node_timeout)
        machine = await work.cluster.machine(task.node)
        if not waiting and IN_FLUX in machine.imprint.values():
            await save(work, machine, imprint=_imprint(work, machine))
        return waiting


@activity.defn(name="mark-nodes")
async def mark_nodes(task: NodesTask) -> None:
    """Give nodes their pool's labels and taints. That also ends a node's joining."""
    async with working(task) as work, contextlib.AsyncExitStack() as stack:
        api: ClusterApi | None = None
        for name in task.nodes:
            machine = await work.cluster.machine(name)
            if not await _precedes_the_api(work, machine):
                if api is None:
                    api = await stack.enter_async_context(work.connect())
                if (node := await api.node(name)) and needs_marking(node, pool_of(work, machine)):
                    await work.guard()
                    await api.configure(node, pool_of(work, machine))
            if machine.membership is Membership.JOINING:
                await save(work, machine, membership=Membership.JOINED)


@activity.defn(name="stage-nodes")
async def stage_nodes(task: StepTask) -> None:
    """The step's nodes, or if it names none, all that are to take its version in place."""
    step = task.step
    assert step.version
    version = step.version

    def is_due(machine: Machine) -> bool:
        pace = Pace(work.record.spec, work.operation.request)
        return takes_in_place(machine, pool_of(work, machine), Version.parse(version), pace)

    async with working(task) as work:
        named = [await work.store.machines.named(work.record.uid, name) for name in step.nodes]
        due = filter(None, named) if named else filter(is_due, await work.cluster.machines())
        await each_of(
            (machine for machine in due if machine.membership is Membership.JOINED),
            lambda each: work.cluster.distribution.stage_node(work.record, each, version, work),
            at_once=STAGED_AT_ONCE,
        )


@activity.defn(name="converge-node")
async def converge_node(task: NodeTask) -> None:
    """With no version, the node keeps its own."""
    async with working(task) as work:
        machine = await work.cluster.machine(task.node)
        version = task.version or await _running_version(work, machine)
        await require_quorum_without(work, machine, task.batch)
        changing = dict.fromkeys(differing(machine.imprint, _imprint(work, machine)), IN_FLUX)
        await work.store.cordons.mark_disturbed(work.record.uid, task.node)
        await save(work, machine, version=version, imprint=machine.imprint | changing)
        await work.guard()
        await work.cluster.distribution.converge_node(work.record, machine, version, work)


@activity.defn(name="switch-power")
async def switch_power(task: NodeTask) -> None:
    async with working(task) as work:
        request, machine = work.operation.request, await work.cluster.machine(task.node)
        assert isinstance(request, PowerRequest)
        driver = work.cluster.driver(machine.driver)
        await driver.power(work.record, machine, request.action, work.operation.uid)


async def await_health(work: Work, task: NodeTask, deadline: timedelta) -> Waiting | None:
    machine = await work.cluster.machine(task.node)

    async def look() -> str | None:
        if waiting_for := await work.cluster.distribution.probe(work.record, machine):
            return waiting_for
        if await _precedes_the_api(work, machine):
            return None
        async with work.connect() as api:
            node = await api.node(machine.name)
        if node is None or not node.ready:
            return f"{machine.name} to be Ready"
        runs = Version.parse(node.version or "0.0")
        if task.version and not runs.satisfies(Version.parse(task.version)):
            return f"{machine.name} to report {task.version}, not {node.version}"
        return None

    remedy = f"See `boatyard status {work.record.name}`, mend the cause, and run it again."
    return await work.within(deadline, work.poll(look), f"{machine.name} to be healthy", remedy)


async def require_quorum_without(work: Work, machine: Machine, batch: Collection[str]) -> None:
    """Another member may have failed in the time that this one took to drain."""
    if Role.ETCD in machine.roles:
        members = (await work.cluster.provider.observe(work.record)).members
        if quorum.is_needed(machine.name, members, batch):
            raise Passing(
                f"Restarting {machine.name} would cost etcd its quorum, since "
                f"{listing(quorum.ailing(members))} does not answer. Repair that first."
            )


def pool_of(work: Work, machine: Machine) -> Pool:
    dropped = Pool(name=machine.pool, roles=machine.roles, count=0)
    return work.record.spec.pool(machine.pool) or dropped


def new_machine(work: Work, name: str, pool: Pool, slot: int, version: str) -> Machine:
    return Machine(
        id=machine_id(work.record.uid, name, work.operation.uid),
        name=name,
        pool=pool.name,
        slot=slot,
        roles=pool.roles,
        driver=work.cluster.driver_of(pool),
        version=version,
        membership=Membership.JOINING,
    )


async def save(work: Work, machine: Machine, **changes: object) -> Machine:
    changed = machine.model_copy(update=changes)
    await work.store.machines.save(work.record.uid, [changed])
    return changed


async def _precedes_the_api(work: Work, machine: Machine) -> bool:
    """Without reading every machine for each node."""
    return has_etcd_alone(machine) and precedes_the_api(machine, await work.cluster.machines())


def _imprint(work: Work, machine: Machine) -> dict[str, str]:
    pool = work.record.spec.pool(machine.pool)
    return (
        work.cluster.distribution.imprint(work.record.document, pool) if pool else machine.imprint
    )


async def _running_version(work: Work, machine: Machine) -> str:
    """A setting may have taken the API down, and must then still be mended."""
    with contextlib.suppress(Passing, TimeoutError):
        async with asyncio.timeout(LOOK_SECONDS), work.connect() as api:
            if (node := await api.node(machine.name)) and node.version:
                return str(version_of(node.model_copy(update={"machine": machine})))
    return machine.version
