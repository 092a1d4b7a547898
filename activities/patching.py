"""Patching a node's operating system. However often these are tried, each takes effect once."""

from temporalio import activity

from boatyard.activities.nodes import require_quorum_without
from boatyard.activities.work import Work, working
from boatyard.model.requests import Power, RollRequest
from boatyard.model.tasks import NodeTask, Task
from boatyard.runtime import scripts

SCRIPT_SECONDS = 3600


@activity.defn(name="find-script")
async def find_script(task: Task) -> None:
    async with working(task) as work:
        await scripts.open_script(work.cluster, _script_name(work))


@activity.defn(name="run-script")
async def run_script(task: NodeTask) -> None:
    async with working(task) as work:
        machine, uid = await work.cluster.machine(task.node), work.operation.uid
        job = scripts.job_for(await scripts.open_script(work.cluster, _script_name(work)), uid)
        host = await work.cluster.driver(machine.driver).connect(work.record, machine)
        await require_quorum_without(work, machine, task.batch)
        await work.store.cordons.mark_disturbed(work.record.uid, machine.name)
        await work.guard()
        step = "run the script"
        await host.job(f"roll/{uid}", job, step=step, watcher=work, timeout=SCRIPT_SECONDS)


@activity.defn(name="reboot-drained-node")
async def reboot_drained_node(task: NodeTask) -> None:
    async with working(task) as work:
        machine = await work.cluster.machine(task.node)
        await require_quorum_without(work, machine, task.batch)
        await work.store.cordons.mark_disturbed(work.record.uid, machine.name)
        await work.guard()
        driver = work.cluster.driver(machine.driver)
        await driver.power(work.record, machine, Power.REBOOT, work.operation.uid)


@activity.defn(name="discard-script")
async def discard_script(task: Task) -> None:
    async with working(task, awaits_site=False) as work:
        await scripts.discard_script(work.cluster, _script_name(work))


def _script_name(work: Work) -> str:
    request = work.operation.request
    assert isinstance(request, RollRequest)
    assert request.run is not None
    return request.run
