"""A cluster together with the adapters that reach it."""

import asyncio
from collections.abc import Sequence
from functools import cached_property

from boatyard import registry
from boatyard.decide.machines import combine
from boatyard.decide.remediation import holding
from boatyard.errors import BoatyardError, NotFound, Refused, SiteOffline, listing
from boatyard.hosted.cloud import Cloud
from boatyard.hosted.planner import CloudPlanner
from boatyard.hosted.provider import HostedProvider
from boatyard.model.documents import DocumentRecord
from boatyard.model.plan import Course, Finding, Plan, Severity
from boatyard.model.records import ClusterRecord
from boatyard.model.requests import Kind, Request
from boatyard.model.requests.upkeep import UpkeepRequest
from boatyard.model.state import ClusterState, Instance, Machine, Membership, Node
from boatyard.ports import (
    Ability,
    Distribution,
    Environment,
    MachineDriver,
    Provider,
)
from boatyard.rules import privileges_of
from boatyard.runtime import preflight, privileges, sites
from boatyard.runtime.addons.planning import with_addons
from boatyard.runtime.backups import setup_remarks
from boatyard.runtime.gating import gate_findings
from boatyard.runtime.machine_planner import plan_for_machines
from boatyard.runtime.returning import as_planned, is_return, plan_return, spec_on_return
from boatyard.runtime.upkeep import plan_upkeep
from boatyard.spec import Cluster, Pool, Role
from boatyard.spec.privileges import beyond
from boatyard.store import Store
from boatyard.transport.sites.route import SiteRoute

CORDON_LEFT = "cordon-left"


class Managed:
    def __init__(
        self,
        record: ClusterRecord,
        store: Store,
        environment: Environment,
        drafts: Sequence[DocumentRecord] = (),
    ) -> None:
        self.record = record
        self.store = store
        self.environment = environment
        self.drafts = drafts
        """Documents that a plan takes as stored, since they are applied together with the spec."""
        self.moves_as: Cluster | None = None
        """The spec, not yet recorded, whose site it is reached through."""

    @cached_property
    def provider(self) -> Provider:
        """Loaded when first needed, so that a broken plug-in leaves the cluster's records open."""
        found = registry.provider_class(self.record.spec.provider)
        if issubclass(found, HostedProvider):
            return Cloud(self.environment, found)
        return found(self.environment)

    @property
    def cloud(self) -> Cloud | None:
        return self.provider if isinstance(self.provider, Cloud) else None

    @property
    def distribution(self) -> Distribution:
        if not isinstance(self.provider, Distribution):
            raise Refused(f"Boatyard does not run the machines of cluster {self.record.name}.")
        return self.provider

    @property
    def route(self) -> SiteRoute | None:
        site = self.record.spec.site
        return SiteRoute(self.store.tunnels, self.record.project, site) if site else None

    def reached_as(self, wanted: Cluster) -> "Managed":
        """Through the site that a spec moves it to, since the old one may be gone."""
        if wanted.spec.site == self.record.spec.site:
            return self
        spec = self.record.spec.model_copy(update={"site": wanted.spec.site})
        moved = self.following(self.record.document.model_copy(update={"spec": spec}))
        moved.moves_as = wanted
        return moved

    def driver(self, name: str) -> MachineDriver:
        return registry.driver_class(name)(self.environment)

    def driver_of(self, pool: Pool) -> str:
        return pool.machine.driver if pool.machine else self.distribution.default_driver

    def pools_by_driver(self) -> dict[str, list[Pool]]:
        """The control plane's first. Empty unless Boatyard runs the machines."""
        found: dict[str, list[Pool]] = {}
        pools = self.record.spec.pools if isinstance(self.provider, Distribution) else []
        for pool in sorted(pools, key=lambda pool: Role.CONTROL_PLANE not in pool.roles):
            found.setdefault(self.driver_of(pool), []).append(pool)
        return found

    def following(self, wanted: Cluster) -> "Managed":
        """As it will be once that spec is recorded."""
        record = self.record.model_copy(update={"document": wanted})
        return Managed(record, self.store, self.environment, self.drafts)

    def require(self, ability: Ability) -> None:
        if reason := self.provider.lacks(self.record.document).get(ability):
            raise Refused(f"Cluster {self.record.name} cannot {ability}: {reason}.")

    async def require_owned(self) -> None:
        """A plug-in that does not load is for whatever needs it to report."""
        try:
            provider = self.provider
        except BoatyardError:
            return
        await provider.require_owned(self.record)

    async def machines(self) -> list[Machine]:
        return await self.environment.machines.of(self.record)

    async def machine(self, name: str) -> Machine:
        if machine := await self.store.machines.named(self.record.uid, name):
            return machine
        raise NotFound.among(
            "node", name, (m.name for m in await self.machines()), self.record.name
        )

    async def instance(self, machine: Machine) -> Instance | None:
        found = await self.driver(machine.driver).instance(self.record, machine.id)
        if found or machine.membership is Membership.JOINING:
            return found
        # A driver's own record of it may have been lost with Boatyard. It must still be drained.
        return next(
            (each for each in await self.instances([machine]) if each.id == machine.id), None
        )

    async def powered(self, machine: Machine) -> bool:
        instance = await self.instance(machine)
        return bool(instance and instance.powered)

    async def instances(self, machines: Sequence[Machine]) -> list[Instance]:
        """All that the drivers of these machines hold for the cluster."""
        drivers = map(self.driver, sorted({machine.driver for machine in machines}))
        return [each for driver in drivers for each in await driver.instances(self.record)]

    async def observe(self, ever: Sequence[Machine] | None = None) -> ClusterState:
        """`ever` is all its machines, if the caller has just read them."""
        if self.cloud:
            return await self.cloud.observe(self.record)
        if not (route := self.route):
            return await self._observe_machines(ever)
        try:
            async with route.steady():
                return await self._observe_machines(ever)
        except SiteOffline as error:
            return await self.unseen(str(error))

    async def unseen(self, why: str) -> ClusterState:
        nodes = [
            Node(name=each.name, pool=each.pool, roles=each.roles, problem="cannot be seen")
            for each in await self.machines()
        ]
        return ClusterState(unreachable=why, nodes=nodes)

    async def _observe_machines(self, ever: Sequence[Machine] | None) -> ClusterState:
        if ever is None:
            ever = await self.store.machines.ever(self.record.uid)
        seen, instances = await asyncio.gather(
            self.provider.observe(self.record), self.instances(ever)
        )
        return combine(seen, ever, instances)

    async def wanted(self, request: Request, document: Cluster) -> Cluster:
        """The spec as the request would leave it, which may depend on what the cloud has."""
        wanted = request.revise(document)
        if is_return(self, request):
            return await spec_on_return(self, request, wanted)
        if not self.cloud:
            return wanted
        revised = await CloudPlanner(self.cloud, self.record).revise(request, wanted)
        if request.adopts:
            asked = beyond(privileges_of(revised), privileges_of(wanted))
            privileges.refuse(asked, "Adopting the drift")
        return revised

    async def plan(
        self,
        request: Request,
        wanted: Cluster,
        course: Course,
        *,
        settle: bool = False,
        checks: bool | None = None,
    ) -> Plan:
        """With `settle`, also strike from the ledger what the cloud is seen to have followed.

        The pre-flight checks run if `checks` says so, and by default before the first batch.
        """
        if (moved := self.reached_as(wanted)) is not self:
            return await moved.plan(request, wanted, course, settle=settle, checks=checks)
        if offline := await sites.unplannable(self, request.kind):
            return Plan(findings=[offline])
        request = as_planned(request, course)
        if request.kind is Kind.SYNC_ADDONS:
            plan = Plan()
        elif self.cloud:
            plan, ledger = await CloudPlanner(self.cloud, self.record).plan(request, wanted, course)
            if settle and ledger != self.record.ledger:
                await self.store.clusters.amend_ledger(self.record.uid, lambda _: ledger)
        elif isinstance(request, UpkeepRequest):
            plan = await plan_upkeep(self, request, course)
        elif is_return(self, request):
            plan = await plan_return(self, request)
        else:
            plan = await plan_for_machines(self, request, wanted, course)
        if holding.endangered(plan):
            holds = await self.store.repairs.holds(self.record.uid)
            plan = holding.with_holds(plan, request, holds)
        checks = not course.batches if checks is None else checks
        if checks:
            plan = await preflight.check_plan(self, request, wanted, plan)
        # With no agent yet, add-ons can be planned only as for a cluster that is still to be built.
        if plan.steps or not await sites.needs_bootstrap(self, request.kind):
            plan = await with_addons(self, request, wanted, course, plan, checks)
        if checks:
            gates = await gate_findings(
                self.store, self.record, self.provider, request, wanted, plan
            )
            plan = plan.model_copy(update={"findings": plan.findings + gates})
        findings = await self.obstacles() + plan.findings
        if left := await self.store.cordons.left_behind(self.record.uid):
            findings.append(
                Finding(
                    id=CORDON_LEFT,
                    severity=Severity.WARNING,
                    evidence=f"Cordoned by a past operation: {listing(c.node for c in left)}.",
                    remedy="The next one lifts that from each node that is healthy.",
                )
            )
        elif await self.store.marks.are_left_behind(self.record.uid):
            findings.append(
                Finding(
                    id=CORDON_LEFT,
                    severity=Severity.WARNING,
                    evidence="A past operation left taints, labels or spare replicas behind.",
                    remedy="The next one takes them off.",
                )
            )
        remarks = plan.remarks + await setup_remarks(self, request, wanted)
        plan = plan.model_copy(update={"findings": findings, "remarks": remarks})
        return preflight.with_waivers(plan, request, is_complete=checks)

    async def plan_drain(self, request: Request, nodes: Sequence[str]) -> Plan:
        """What stands in the way of draining these nodes together, and what moves."""
        plan = await preflight.check_drain(self, request, nodes)
        return preflight.with_waivers(plan, request, is_complete=True)

    async def obstacles(self, *, uses_folder: bool = False) -> list[Finding]:
        """What in this installation keeps the cluster from being changed."""
        findings = await self.provider.check(self.record)
        uses_folder = uses_folder and not self.record.spec.snapshots.s3
        if uses_folder or self.provider.capabilities.needs_shared_home:
            mine = self.environment.home.id
            running = await self.store.processes.running()
            if apart := sorted({f"{p.role} on {p.host}" for p in running if p.home_id != mine}):
                findings.append(
                    Finding(
                        id="home-not-shared",
                        evidence="This needs the API and every worker to share one folder, and "
                        f"these have another: {listing(apart)}.",
                        remedy="Give them all the same BOATYARD_HOME.",
                    )
                )
        return findings
