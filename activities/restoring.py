"""Restoring etcd, and making the cluster whole afterwards."""

import asyncio
import contextlib

from temporalio import activity

from boatyard.activities.backups import name_for, save
from boatyard.activities.work import Work, working
from boatyard.decide.markings import needs_marking
from boatyard.decide.quorum import ailing, lost_quorum
from boatyard.decide.reconfiguring import Imprints, mending_steps
from boatyard.decide.restoring import answers, survivors
from boatyard.decide.versions import version_of
from boatyard.errors import BoatyardError, Passing, Refused
from boatyard.model.returning import Safety, SettleTask
from boatyard.model.state import Machine, Membership
from boatyard.model.tasks import NamedTask, NodesTask, RestoreTask, SaveTask, Task, Waiting
from boatyard.runtime.archives import bundle_of, content_of
from boatyard.runtime.kubeconfigs.tidying import tidy_if_watched, tidy_restored
from boatyard.runtime.proving import prove
from boatyard.runtime.returning import member_of, plan_return
from boatyard.runtime.vetting import refuse_for
from boatyard.snapshots.streams import closing
from boatyard.spec.values import Version
from boatyard.store.leases import LeaseLost
from boatyard.transport.kube.accounts import Accounts
from boatyard.transport.kube.api import KubernetesApi

READY_SECONDS = 60
SAFETY_TRIES = 6


@activity.defn(name="save-safety-snapshot")
async def save_safety_snapshot(task: SaveTask) -> Safety:
    """Soon given up, since a restore is most needed when etcd can no longer be read."""
    async with working(task) as work:
        state = await work.cluster.observe()
        survivor = next((node.machine for node in survivors(state)), None)
        if (lost := lost_quorum(state.members)) and not survivor:
            return Safety(failure=lost.evidence)
        try:
            name = await _save(work, f"before-{work.operation.kind}", task, survivor)
        except BoatyardError as error:
            if isinstance(error, Passing) and not lost and activity.info().attempt < SAFETY_TRIES:
                raise
            return Safety(failure=str(error))
        if work.record.spec.snapshots.verify:
            # The catalogue has the result, and the restore must go on whatever it is.
            with contextlib.suppress(BoatyardError):
                await prove(work.cluster, await work.store.snapshots.named(work.record, name))
        return Safety(name=name)


@activity.defn(name="copy-member")
async def copy_member(task: SaveTask) -> str:
    """Into a snapshot like any other. Refused if quorum has returned meanwhile."""
    async with working(task) as work:
        request = work.operation.request
        refuse_for((await plan_return(work.cluster, request)).blockers)
        machine = await work.cluster.machine(member_of(request) or "")
        return await _save(work, "from-member", task, machine)


@activity.defn(name="readmit-keys")
async def readmit_keys(task: NamedTask) -> None:
    """Those that the snapshot's Secrets are encrypted with, which a rotation may have retired."""
    async with working(task) as work:
        try:
            upkeep = work.cluster.distribution.upkeep(work.record)
        except Refused:
            # What rotates no key has retired none.
            return
        snapshot = await work.store.snapshots.named(work.record, task.name)
        if not snapshot.on_host:
            await upkeep.readmit_keys((await bundle_of(work.cluster, snapshot)).secrets)


@activity.defn(name="mend-control-plane")
async def mend_control_plane(task: Task) -> None:
    """With the settings that keep it down, it would not start on the restored data either."""
    async with working(task) as work:
        document, distribution = work.record.document, work.cluster.distribution
        imprints = {pool.name: distribution.imprint(document, pool) for pool in document.spec.pools}
        state = await work.cluster.observe()
        for step in mending_steps(state, Imprints(imprints)):
            node = state.node(step.nodes[0], work.record.name)
            if not (node.machine and node.controls and answers(node)):
                continue
            await work.guard()
            try:
                await distribution.converge_node(
                    work.record, node.machine, node.machine.version, work
                )
            except LeaseLost:
                raise
            except BoatyardError as error:
                # It may need the restored data as well.
                activity.logger.warning("%s", error)


@activity.defn(name="list-restore-steps")
async def list_restore_steps(task: Task) -> list[str]:
    async with working(task) as work:
        return work.cluster.distribution.restore_steps(work.record)


@activity.defn(name="run-restore-step")
async def run_restore_step(task: RestoreTask) -> None:
    async with working(task) as work:
        snapshot = await work.store.snapshots.named(work.record, task.name)
        await work.cluster.distribution.restore(
            work.record, task.step, lambda: content_of(work.cluster, snapshot), work.operation.uid
        )


@activity.defn(name="await-restored-cluster")
async def await_restored_cluster(task: SettleTask) -> Waiting | None:
    """Wait for every node but these. One that was down before does not hold it up."""
    async with working(task) as work:
        back, is_tidy = set(task.nodes), asyncio.Event()

        async def look() -> str | None:
            state = await work.cluster.observe()
            if not state.unreachable and not is_tidy.is_set():
                # Revoked kubeconfigs are back with the data, and must not wait for the nodes.
                await tidy_if_watched(work.cluster)
                is_tidy.set()
            hopeless: list[BoatyardError] = []
            for node in state.nodes:
                down = not answers(node) or (not node.controls and node.name in state.faults)
                if not node.machine or down or node.name in back:
                    continue
                if node.membership is not Membership.JOINED:
                    continue
                try:
                    waiting_for = await work.cluster.distribution.probe(work.record, node.machine)
                except Passing:
                    raise
                except BoatyardError as error:
                    hopeless += [error] if node.controls else []
                    continue
                if waiting_for:
                    return waiting_for
                # Its newer kubelet may have reported to the restored API before it was replaced.
                older, runs = task.versions.get(node.name), version_of(node)
                if older and runs and runs > Version.parse(older):
                    return f"{node.name} to report {older}, not {runs}"
                back.add(node.name)
            if hopeless and not any(node.controls and node.name in back for node in state.nodes):
                raise hopeless[0]
            return "the Kubernetes API to answer" if state.unreachable else None

        remedy = f"See `boatyard status {work.record.name}`."
        deadline = work.record.spec.node_timeout
        return await work.within(deadline, work.poll(look), "the control plane to start", remedy)


@activity.defn(name="reconcile-restored-nodes")
async def reconcile_restored_nodes(task: Task) -> list[str]:
    """The snapshot knows the nodes as they were. Return those that it had and that are gone."""
    async with working(task) as work, work.connect() as api:
        if isinstance(api, KubernetesApi):
            await tidy_restored(work.cluster, Accounts(api.kube))
        machines = {m.name: m for m in await work.store.machines.ever(work.record.uid)}
        ghosts = []
        for node in await api.nodes():
            if (machine := machines.get(node.name)) is None:
                continue
            await work.guard()
            if machine.membership is Membership.GONE:
                await api.purge(node)
                ghosts.append(node.name)
                continue
            if node.cordoned_by:
                await api.set_cordon(node, cordoned=False)
            if (pool := work.record.spec.pool(machine.pool)) and needs_marking(node, pool):
                await api.configure(node, pool)
        await api.clear_marks(work, (), ())
        for cordon in await work.store.cordons.of(work.record.uid):
            await work.store.cordons.forget(work.record.uid, cordon.node)
        return ghosts


@activity.defn(name="list-absent-nodes")
async def list_absent_nodes(task: Task) -> list[str]:
    """Not by their Nodes alone, which for a while say what the snapshot said."""
    async with working(task) as work:
        absent, unready, gone = list[str](), list[str](), set[str]()

        async def look() -> str | None:
            state = await work.cluster.observe()
            ours = [node for node in state.nodes if node.machine]
            absent[:] = [n.name for n in ours if not answers(n) or n.name in {*state.faults, *gone}]
            joined = (n for n in ours if n.membership is Membership.JOINED and n.name not in absent)
            unready[:] = [n.name for n in joined if not n.ready or n.name in ailing(state.members)]
            return f"{unready[0]} to be Ready" if unready else None

        # Those with no node left will never be Ready by themselves, so they are not waited for.
        if await look() and (outcasts := await _outcasts(work, unready)):
            gone.update(outcasts)
            await look()
        if unready:
            # One that was not Ready before must not fail the restore.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(READY_SECONDS):
                    await work.poll(look)
        return absent + unready


@activity.defn(name="list-outcasts")
async def list_outcasts(task: NodesTask) -> list[str]:
    """Of these, the control-plane nodes whose hosts answer, and had no node left to restore."""
    async with working(task) as work:
        return await _outcasts(work, task.nodes)


async def _outcasts(work: Work, among: list[str]) -> list[str]:
    found = []
    for node in (await work.cluster.observe()).nodes:
        if node.name in among and node.machine and node.controls and answers(node):
            with contextlib.suppress(BoatyardError):
                rescue = work.cluster.distribution.rescue(work.record)
                found += [] if await rescue.has_node(node.machine) else [node.name]
    return found


async def _save(work: Work, purpose: str, task: SaveTask, member: Machine | None) -> str:
    name = await name_for(work, "-".join(filter(None, [purpose, task.occasion])))
    if member is None:
        return (await save(work, name)).name
    async with closing(work.cluster.distribution.rescue(work.record).copy_from(member)) as copy:
        return (await save(work, name, copy)).name
