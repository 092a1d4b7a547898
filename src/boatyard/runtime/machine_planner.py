"""Gathers the facts about a cluster whose machines come from drivers, and plans from them."""

import asyncio
import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from boatyard.decide.head_start import with_head_start
from boatyard.decide.machines import is_founded
from boatyard.decide.planning import Facts, make_plan
from boatyard.decide.pods import judge
from boatyard.decide.reconfiguring import Imprints
from boatyard.decide.roles import controls, even_etcd_findings
from boatyard.errors import BoatyardError
from boatyard.model.plan import Action, Course, Finding, Plan, Severity, Step
from boatyard.model.pods import Fate
from boatyard.model.records import Life
from boatyard.model.requests import Kind, Request, RollingRequest
from boatyard.model.state import ClusterState, Machine
from boatyard.ports import Ability, Demand, Distribution
from boatyard.spec import Cluster, Pool
from boatyard.spec.draining import DrainAction

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed

CHANGING = (Action.ADD, Action.UPGRADE, Action.RECONFIGURE, Action.ROLL)
LOOK_SECONDS = 30
NEED_NO_RELEASES = (Kind.REMEDIATE, Kind.REMOVE_MACHINE)


async def plan_for_machines(
    recorded: "Managed", request: Request, wanted: Cluster, course: Course
) -> Plan:
    if not isinstance(distribution := recorded.provider, Distribution):
        return Plan()
    before = recorded.record.document
    ever = await recorded.store.machines.ever(recorded.record.uid)
    has_begun = is_founded(ever) or any(machine.imprint for machine in ever)
    has_begun = has_begun or await distribution.has_begun(recorded.record)
    if has_begun and (objections := list(distribution.objections(before, wanted))):
        return Plan(findings=objections)
    # Through the wanted spec, which may hold the very key or address that the cluster now needs.
    cluster = recorded.following(wanted)
    imprints = {pool.name: distribution.imprint(wanted, pool) for pool in wanted.spec.pools}
    follows = not wanted.spec.version and request.kind not in NEED_NO_RELEASES
    facts = Facts(
        state=await cluster.observe(ever),
        machines=ever,
        offered=[]
        if request.kind in NEED_NO_RELEASES
        else await distribution.versions(cluster.record),
        recorded=before,
        channel=await distribution.channel(cluster.record) if follows else None,
        no_snapshots=distribution.lacks(wanted).get(Ability.SNAPSHOT),
        imprints=Imprints(imprints, distribution.undrained),
        lingering=await _lingering(cluster, request),
    )
    plan = make_plan(request, wanted, facts, course)
    if distribution.prepares_workers and not is_founded(ever):
        plan = with_head_start(plan, ever)
    even = list(even_etcd_findings(wanted))
    if request.kind in (Kind.CREATE, Kind.APPLY, Kind.SCALE):
        # For whoever applies a spec without looking at its plan.
        plan = plan.model_copy(update={"remarks": [*plan.remarks, *map(str, even)]})
    if course.batches or request.kind is Kind.REMOVE_MACHINE:
        return plan
    findings = await _check_machines(cluster, plan.steps, facts.state) + _unproven(cluster)
    findings += even
    return plan.model_copy(update={"findings": plan.findings + findings})


def demand_for(
    cluster: "Managed", pool: Pool, new: int, changing: Sequence[Machine] = ()
) -> Demand:
    ports = cluster.distribution.ports(cluster.record.document, pool)
    inspect = partial(cluster.distribution.inspect, cluster.record, pool)
    return Demand(pool, new, changing, ports, vital=controls(pool), inspect=inspect)


async def _lingering(cluster: "Managed", request: Request) -> set[str]:
    """The nodes that run a pod which a drain rule says to wait for."""
    policy, now = request.drain_policy(cluster.record.spec), datetime.now(UTC)
    waits = any(rule.action is DrainAction.WAIT for rule in policy.rules)
    if waits and isinstance(request, RollingRequest) and cluster.record.life is Life.CREATED:
        # It only decides an order, and the plan has its own words for an API that is down.
        with contextlib.suppress(BoatyardError, TimeoutError):
            async with (
                asyncio.timeout(LOOK_SECONDS),
                cluster.provider.connect(cluster.record) as api,
            ):
                pods = (await api.workloads()).pods
            return {p.node for p in pods if p.node and judge(p, policy, now).fate is Fate.WAIT}
    return set()


def _unproven(cluster: "Managed") -> list[Finding]:
    drivers = map(cluster.driver, sorted(set(map(cluster.driver_of, cluster.record.spec.pools))))
    remedy = "Try it on a cluster that you can afford to lose."
    return [
        Finding(id="unproven", severity=Severity.WARNING, evidence=sentence, remedy=remedy)
        for sentence in (cluster.distribution.unproven, *(each.unproven for each in drivers))
        if sentence
    ]


async def _check_machines(
    cluster: "Managed", steps: Sequence[Step], state: ClusterState
) -> list[Finding]:
    supplied = {node.name: node for node in state.nodes if node.instance}
    by_driver: dict[str, list[Demand]] = {}
    for pool in cluster.record.spec.pools:
        ours = [part for step in steps for part in step.parts or [step] if part.pool == pool.name]
        names = dict.fromkeys(n for step in ours if step.action in CHANGING for n in step.nodes)
        changing = [
            node.machine
            for name in names
            if (node := supplied.get(name)) and node.machine and not node.unwanted
        ]
        successors = [
            part.nodes
            for step in steps
            for part in step.parts
            if part.pool == pool.name and part.action is Action.ADD
        ]
        joining = {n for step in ours if step.action is Action.ADD for n in step.nodes}
        new = len(joining - {machine.name for machine in changing})
        # A replacement takes again what its earlier batches gave back.
        new += max(map(len, successors), default=0) - sum(map(len, successors))
        if ours:
            demand = demand_for(cluster, pool, new, changing)
            by_driver.setdefault(cluster.driver_of(pool), []).append(demand)
    found = await asyncio.gather(
        *(cluster.driver(name).check(cluster.record, each) for name, each in by_driver.items())
    )
    return [finding for findings in found for finding in findings]
