"""A cluster together with the adapters that reach it."""

from pathlib import Path

from boatyard import registry
from boatyard.decide.machines import combine
from boatyard.decide.planning import Facts, make_plan
from boatyard.errors import NotFound, Refused, listing
from boatyard.model.plan import Course, Finding, Plan, Severity
from boatyard.model.records import ClusterRecord
from boatyard.model.requests import Request
from boatyard.model.state import ClusterState, Machine, Membership
from boatyard.ports import Ability, Distribution, Environment, MachineDriver, SnapshotStore
from boatyard.snapshots.folder import FolderStore
from boatyard.spec import Cluster
from boatyard.store import Store

CORDON_LEFT = "cordon-left"


class Managed:
    def __init__(self, record: ClusterRecord, store: Store, environment: Environment) -> None:
        self.record = record
        self.store = store
        self.environment = environment
        self.provider = registry.provider_class(record.spec.provider)(environment)

    @property
    def distribution(self) -> Distribution:
        if not isinstance(self.provider, Distribution):
            raise Refused(f"Boatyard does not run the machines of cluster {self.record.name}.")
        return self.provider

    @property
    def snapshot_store(self) -> SnapshotStore:
        record, chosen = self.record, self.record.spec.snapshots.folder
        root = Path(chosen) if chosen else self.environment.home.path / "snapshots"
        # With the UID, a later cluster of the same name never overwrites this one's files.
        return FolderStore(root / record.project / f"{record.name}-{record.uid[:8]}")

    def driver(self, name: str) -> MachineDriver:
        return registry.driver_class(name)(self.environment)

    def require(self, ability: Ability) -> None:
        if reason := self.provider.capabilities.lacks.get(ability):
            raise Refused(f"Cluster {self.record.name} cannot {ability}: {reason}.")

    async def machines(self) -> list[Machine]:
        ever = await self.store.machines.ever(self.record.uid)
        return [machine for machine in ever if machine.membership is not Membership.GONE]

    async def machine(self, name: str) -> Machine:
        if machine := await self.store.machines.named(self.record.uid, name):
            return machine
        raise NotFound.among(
            "node", name, (m.name for m in await self.machines()), self.record.name
        )

    async def powered(self, machine: Machine) -> bool | None:
        """None if its driver has no such machine."""
        instances = await self.driver(machine.driver).instances(self.record)
        return next((each.powered for each in instances if each.id == machine.id), None)

    async def observe(self) -> ClusterState:
        machines = await self.machines()
        instances = []
        for driver in sorted({machine.driver for machine in machines}):
            instances += await self.driver(driver).instances(self.record)
        return combine(await self.provider.observe(self.record), machines, instances)

    async def plan(self, request: Request, wanted: Cluster, course: Course) -> Plan:
        facts = Facts(
            state=await self.observe(),
            machines=await self.store.machines.ever(self.record.uid),
            offered=await self.provider.versions(self.record),
            recorded=self.record.document,
        )
        plan = make_plan(request, wanted, facts, course)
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
        return plan.model_copy(update={"findings": findings})

    async def obstacles(self, *, uses_folder: bool = False) -> list[Finding]:
        """What in this installation keeps the cluster from being changed."""
        findings = await self.provider.check(self.record)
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
