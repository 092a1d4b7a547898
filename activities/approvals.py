"""Holds operations to their project's rules. The store alone says what has been approved, so
nothing that a workflow is told or was started with can let it through."""

from dataclasses import dataclass
from typing import Self

from temporalio import activity

from boatyard.activities.work import installation
from boatyard.decide.approvals import demand_on, gate_for, is_approved_whole
from boatyard.decide.deeds import GOING_BACK, Intent
from boatyard.decide.differences import rebase
from boatyard.errors import NotFound
from boatyard.model.approvals import ApprovalRule, Count, Counting, RuleGate
from boatyard.model.demands import Demand
from boatyard.model.plan import Course, Gate, Plan
from boatyard.model.records import OperationRecord
from boatyard.runtime.autoscaler import Autoscaler
from boatyard.runtime.managed import Managed
from boatyard.spec import Cluster


@dataclass(frozen=True)
class Rulebook:
    """The rules as they are now, with the gates that they have put before one operation."""

    cluster: Managed
    operation: OperationRecord
    rules: list[ApprovalRule]
    gates: list[RuleGate]

    @classmethod
    async def of(cls, cluster: Managed, operation: OperationRecord) -> Self:
        shelf = cluster.store.approvals
        rules = await shelf.rules(cluster.record.project)
        if not rules:
            return cls(cluster, operation, [], [])
        # An operation already goes by the site that it moves the cluster to. That is a change too.
        recorded = await cluster.store.clusters.get(cluster.record.uid)
        cluster = cluster.reached_as(recorded.document)
        return cls(cluster, operation, rules, await shelf.gates(operation.uid))

    def demand(self, wanted: Cluster, plan: Plan | None) -> Demand | None:
        if not self.rules or (plan and not plan.steps and self.operation.committed):
            return None
        held_by = {name for gate in self.gates for name in gate.tally.rules}
        return demand_on(self._intent(wanted, plan), self.rules, held_by)

    async def gate(self, wanted: Cluster, plan: Plan | None, course: Course) -> Gate | None:
        if (demand := self.demand(wanted, plan)) is None:
            return None
        is_gated = bool(plan and plan.steps and plan.steps[0].gated)
        gate = gate_for(self._intent(wanted, plan), demand, course, is_gated, self.gates)
        if gate is None:
            return None
        await self.cluster.store.approvals.raise_gate(self.operation.uid, gate)
        return gate.shown(plan.substance if plan else [])

    def _intent(self, wanted: Cluster, plan: Plan | None) -> Intent:
        operation, request = self.operation, self.operation.request
        return Intent(
            self.cluster.record,
            request,
            wanted,
            None if is_approved_whole(request) else plan,
            brings_spec=operation.draft is not None,
            unasked=operation.unasked,
        )


async def gate_before_start(cluster: Managed, operation: OperationRecord) -> Gate | None:
    """Of an operation that is approved whole. The others meet their gates as they plan."""
    if not is_approved_whole(operation.request):
        return None
    book = await Rulebook.of(cluster, operation)
    if not book.rules:
        return None
    revises = operation.kind in GOING_BACK
    wanted = await wanted_by(cluster, operation) if revises else cluster.record.document
    return await book.gate(wanted, None, Course())


async def wanted_by(cluster: Managed, operation: OperationRecord) -> Cluster:
    """Once its own change is recorded, an operation follows the spec, which others may revise."""
    current = cluster.record.document
    if operation.committed:
        return current
    if operation.draft:
        base = await cluster.store.clusters.document(cluster.record.uid, operation.revision)
        current = Autoscaler(cluster).respected_in(rebase(base, operation.draft, current))
    return await cluster.wanted(operation.request, current)


@activity.defn(name="count-approvals")
async def count_approvals(counting: Counting) -> Count:
    store = installation.get().store
    strangers = await store.signals.hear(counting.operation, counting.heard)
    gates = {each.id: each for each in await store.approvals.gates(counting.operation)}
    if counting.gate not in gates:
        raise NotFound.among("gate of a rule", counting.gate, gates)
    return Count(tally=gates[counting.gate].tally, strangers=strangers)
