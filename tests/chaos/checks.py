"""What must hold whatever the faults. Each check is given plain facts, and yields complaints."""

from collections import Counter
from dataclasses import dataclass, field

from tests.support.secrecy import leaking


@dataclass
class Remains:
    """A cluster at rest. `machines` and `nodes` come from the provider, and not from Boatyard."""

    wanted: int
    recorded: list[str]
    machines: list[str]
    nodes: list[str]
    cordoned: list[str] = field(default_factory=list)
    marked: list[str] = field(default_factory=list)
    """The nodes and workloads that bear a drain's taint, label or spare replica."""
    held: dict[str, list] = field(default_factory=dict)
    """What the store still has of leases, surges and undo logs."""


@dataclass
class Moment:
    after: str
    members: int = 0
    voting: int = 0
    serving: int | None = None
    """Workers in service, or ready pods under a disruption budget."""
    machines: int = 0


def endings(kind, operations):
    """One request makes one operation, which succeeds."""
    if [each.kind for each in operations] != [kind]:
        yield f"One {kind} was asked for, and there are: {[each.kind for each in operations]}."
    for each in operations:
        if each.state != "succeeded":
            yield f"{each.workflow_id} is {each.state}: {each.message}"


def machines(seen):
    for name, count in Counter(seen.machines).items():
        if count > 1:
            yield f"The machine {name} is doubled."
    for name in sorted({*seen.machines, *seen.nodes} - set(seen.recorded)):
        yield f"{name} is orphaned: Boatyard has no record of it."
    for name in sorted(set(seen.recorded) - (set(seen.machines) & set(seen.nodes))):
        yield f"{name} is recorded, and lacks its machine or its node."
    if len(seen.recorded) != seen.wanted:
        yield f"The spec asks for {seen.wanted} machines, and there are: {seen.recorded}."


def leftovers(seen):
    for name in seen.cordoned:
        yield f"{name} is still cordoned."
    for name in seen.marked:
        yield f"{name} still bears a mark of a drain."
    for what, rows in seen.held.items():
        if rows:
            yield f"The store still has {what}: {rows}."


def limits(moments, least_serving, most_machines):
    for each in moments:
        if each.members and each.voting * 2 <= each.members:
            yield f"Quorum was broken after {each.after}: {each.voting} of {each.members}."
        if each.serving is not None and each.serving < least_serving:
            yield f"The budget was broken after {each.after}: {each.serving} of {least_serving}."
        if each.machines > most_machines:
            yield f"The surge was exceeded after {each.after}: {each.machines} machines."


def secrecy(places, secrets):
    for place in leaking(places, secrets):
        yield f"A secret is in {place}."


def workflows(expected, running, ran):
    for name in running:
        yield f"The workflow {name} is still running."
    for name in sorted(set(expected) - set(ran)):
        yield f"No {name} workflow ran, though the story is said to cover it."
