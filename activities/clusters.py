"""The beginning and the end of a cluster."""

import contextlib
from collections.abc import Sequence

from temporalio import activity

from boatyard.activities import sites
from boatyard.activities.work import Work, working
from boatyard.concurrency import each_of
from boatyard.errors import BoatyardError, Refused
from boatyard.model.records import Author, Life
from boatyard.model.requests import DeleteRequest, Power
from boatyard.model.state import Instance, Machine, Membership
from boatyard.model.tasks import Remains, Task
from boatyard.ports import Distribution
from boatyard.runtime.kubeconfigs.tidying import bury, let_go

CLEANED_AT_ONCE = 25


@activity.defn(name="mark-created")
async def mark_created(task: Task) -> None:
    async with working(task) as work:
        await sites.follow_spec(work)
        await work.store.clusters.set_life(work.record.uid, Life.CREATED)


@activity.defn(name="reach-lent-machines")
async def reach_lent_machines(task: Task) -> None:
    """Before any is cleaned: one that is missed would go on running, and nobody would own it."""
    async with working(task) as work:
        if _skips_unreachable(work):
            return
        machines = await work.cluster.machines()

        async def power_on(pair: tuple[Machine, Instance]) -> None:
            with contextlib.suppress(BoatyardError):
                driver = work.cluster.driver(pair[0].driver)
                await driver.power(work.record, pair[0], Power.START, work.token)

        lent = await _lent(work, machines)
        if off := [(machine, instance) for machine, instance in lent if not instance.powered]:
            await each_of(off, power_on, at_once=CLEANED_AT_ONCE)
            lent = await _lent(work, machines)
        if missed := [_out_of_reach(*pair) for pair in lent if not pair[1].answers]:
            raise Refused(
                "\n".join(missed) + "\nNo host was cleaned. Bring these back, or add "
                "--skip-unreachable to leave them as they are."
            )


@activity.defn(name="tear-down")
async def tear_down(task: Task) -> Remains:
    """Destroy every machine that the cluster owns, and say what stays."""
    async with working(task) as work:
        await work.store.clusters.set_life(work.record.uid, Life.DELETING)
        by = work.operation
        author = Author(actor=by.actor, reason=by.reason, ticket=by.ticket)
        if cloud := work.cluster.cloud:
            site = await cloud.site(work.record)
            kept = [each for each in work.record.ledger.holdings if not each.may_delete]
            left = await cloud.ask(site, cloud.hosted.leftovers(site))
            await bury(work.cluster, author, is_gone=True)
            return Remains(resources=list(dict.fromkeys(map(str, [*left, *kept]))))
        if not isinstance(work.cluster.provider, Distribution):
            return Remains(keeps_running=True, remarks=await let_go(work.cluster, author))
        machines = await work.store.machines.ever(work.record.uid)
        unclean = await _clean(work, await _lent(work, machines))
        # A driver that a pool gave up may have no machine on record, and yet a network.
        claims = await work.store.claims.held(work.record.uid)
        drivers = {each.driver for each in machines} | {c.listing.get("driver") for c in claims}
        for name in sorted(filter(None, drivers)):
            await work.cluster.driver(name).dismantle(work.record)
        await work.guard()
        await work.cluster.provider.dismantle(work.record)
        gone = [machine.model_copy(update={"membership": Membership.GONE}) for machine in machines]
        await work.store.machines.save(work.record.uid, gone)
        await bury(work.cluster, author, is_gone=not unclean)
        return Remains(unclean=unclean)


@activity.defn(name="forget-cluster")
async def forget_cluster(task: Task) -> list[str]:
    """Drop its secrets and free its name. Return where its snapshots are, which stay."""
    async with working(task) as work:
        await sites.dismiss_agents(work)
        await work.store.clusters.set_life(work.record.uid, Life.DELETED)
        snapshots = await work.store.snapshots.of(work.record.uid)
        return sorted(
            {snapshot.location.rpartition("/")[0] for snapshot in snapshots if not snapshot.on_host}
        )


async def _lent(work: Work, machines: Sequence[Machine]) -> list[tuple[Machine, Instance]]:
    lent = {each.id: each for each in await work.cluster.instances(machines) if each.lent}
    return [(machine, lent[machine.id]) for machine in machines if machine.id in lent]


async def _clean(work: Work, lent: Sequence[tuple[Machine, Instance]]) -> list[str]:
    unclean = []

    async def clean(pair: tuple[Machine, Instance]) -> None:
        machine, instance = pair
        may_miss = _skips_unreachable(work) or machine.membership is Membership.GONE
        if may_miss and not instance.answers:
            unclean.append(_out_of_reach(machine, instance))
            return
        try:
            await work.cluster.distribution.reset_node(work.record, machine, work)
        except BoatyardError as error:
            if not may_miss:
                raise
            unclean.append(str(error))

    await each_of(lent, clean, at_once=CLEANED_AT_ONCE)
    return sorted(unclean)


def _out_of_reach(machine: Machine, instance: Instance) -> str:
    place = f" ({instance.address})" if instance.address else ""
    return f"{machine.name}{place} {(instance.silent or 'is powered off').rstrip('.')}."


def _skips_unreachable(work: Work) -> bool:
    request = work.operation.request
    return isinstance(request, DeleteRequest) and request.skip_unreachable
