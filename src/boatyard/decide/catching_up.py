"""Where a cluster has moved on from the records that a restore of Boatyard brought back."""

import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence

from boatyard.decide.machines import TAG_LENGTH, free_slots, fresh_names, name_tag, ordinal
from boatyard.decide.versions import control_versions, version_of
from boatyard.errors import listing
from boatyard.model.plan import Action, Step
from boatyard.model.records import ClusterRecord, Cordon
from boatyard.model.state import ClusterState, Instance, Machine, Membership, Node
from boatyard.spec.values import Version

NAMES_SKIPPED, NO_SLOT = 100, -1
# Past a pool's last recorded name, for machines that have no Node to give theirs.
NAMES_TRIED = 2000


def unlogged_cordons(
    state: ClusterState, logged: Collection[Cordon], running: Collection[str], maker: str
) -> list[Cordon]:
    """Marked as ours, by an operation that began or got further after the backup."""
    known = {cordon.node_uid for cordon in logged}
    return [
        Cordon(node=node.name, node_uid=node.uid, operation_uid=maker, disturbed=True)
        for node in state.nodes
        if node.uid and node.uid not in known and node.cordoned_by not in (None, *running)
    ]


def vanished(state: ClusterState) -> list[Machine]:
    """Neither their drivers nor the cluster know them. One that only died still has its Node.

    A lent host is ours only by a claim as old as the backup, and may serve another cluster by now.
    """
    return [
        node.machine
        for node in state.nodes
        if node.machine and node.membership is not Membership.JOINING
        if not node.instance or node.instance.lent
        if not (node.uid or any(m.name == node.name for m in state.members))
    ]


def moved_on(state: ClusterState, cordons: Collection[Cordon]) -> Iterator[Machine]:
    """With the versions that they run. A cordoned one may have a newer one half installed."""
    in_hand = {cordon.node for cordon in cordons}
    for node in state.nodes:
        if node.machine and node.version and (runs := version_of(node)):
            recorded = Version.parse(node.machine.version)
            if not runs.satisfies(recorded) and (runs > recorded or node.name not in in_hand):
                yield node.machine.model_copy(update={"version": str(runs)})


def recognised(
    record: ClusterRecord,
    state: ClusterState,
    ever: Sequence[Machine],
    unrecorded: Mapping[str, Sequence[Instance]],
) -> list[Machine]:
    """Records for those instances, by driver, whose ids show that we made them, and as what."""
    tags = {i.id[-TAG_LENGTH:]: (name, i) for name, each in unrecorded.items() for i in each}
    nodes, taken = {node.name: node for node in state.nodes}, {each.name for each in ever}
    found: list[Machine] = []
    for pool in record.spec.pools if tags else ():
        stem, slots = _stem(record, pool.name), free_slots(pool.name, ever)
        last = ordinal(next(fresh_names(record.name, pool.name, ever)))
        for name in (f"{stem}-{number}" for number in range(1, last + NAMES_TRIED)):
            if name in taken or (tag := name_tag(record.uid, name)) not in tags:
                continue
            (driver, instance), node = tags[tag], nodes.get(name)
            runs = version_of(node) if node else None
            made = Machine(
                id=instance.id,
                name=name,
                pool=pool.name,
                # Never that of another, for which it would pass as a surge and be removed unasked.
                slot=next(slots),
                roles=pool.roles,
                driver=driver,
                version=str(runs) if runs else ever[0].version,
                membership=Membership.JOINED if node else Membership.JOINING,
            )
            found.append(made)
    return found


def strays(record: ClusterRecord, state: ClusterState) -> list[Node]:
    """Named as ours are, and in no record."""
    stems = {_stem(record, pool.name) for pool in record.spec.pools}
    unknown = (node for node in state.nodes if not node.machine and ordinal(node.name))
    return [node for node in unknown if node.name.rpartition("-")[0] in stems]


def spacers(
    record: ClusterRecord, ever: Sequence[Machine], nodes: Sequence[Node], *, has_unnamed: bool
) -> Iterator[Machine]:
    """Records of machines that never were, so that new ones are named past every stray."""
    for pool in record.spec.pools:
        stem, own = _stem(record, pool.name), [each for each in ever if each.pool == pool.name]
        last = ordinal(next(fresh_names(record.name, pool.name, ever))) - 1
        seen = max((ordinal(n.name) for n in nodes if n.name.rpartition("-")[0] == stem), default=0)
        is_spaced = any(each.slot == NO_SLOT and ordinal(each.name) == last for each in own)
        if own and (seen > last or (has_unnamed and not is_spaced)):
            name = f"{stem}-{(max(seen, last) // NAMES_SKIPPED + 1) * NAMES_SKIPPED}"
            facts = {
                "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{record.uid}/{name}")),
                "name": name,
            }
            yield own[-1].model_copy(
                update=facts | {"slot": NO_SLOT, "membership": Membership.GONE}
            )


def surge_undo(record: ClusterRecord, state: ClusterState) -> list[Step]:
    """Removes each successor whose predecessor still serves, as a failed replacement does."""
    steps = []
    for pool in record.spec.pools:
        staying = [n for n in state.pool(pool.name) if n.membership is not Membership.LEAVING]
        served, surplus = set[int](), []
        for node in sorted(staying, key=lambda node: ordinal(node.name)):
            if node.machine and node.machine.slot in served:
                surplus.append(node.name)
            elif node.machine and node.ready:
                served.add(node.machine.slot)
        if going := surplus[: max(len(staying) - pool.count, 0)]:
            steps.append(Step(action=Action.REMOVE, pool=pool.name, nodes=going[:1]))
    return steps


def remarks(
    record: ClusterRecord, state: ClusterState, unrecorded: Sequence[Instance]
) -> list[str]:
    """What only a person can decide."""
    lines, running = [], control_versions(state.nodes)
    wanted = Version.parse(record.spec.version) if record.spec.version else None
    if wanted and running and not running[-1].satisfies(wanted) and running[-1] > wanted:
        lines.append(
            f"The control plane has reached {running[-1]}, and the spec says {wanted}. "
            f"Finish with `boatyard upgrade {record.name} --to {running[-1]}`."
        )
    if short := [p.name for p in record.spec.pools if len(state.pool(p.name)) < p.count]:
        lines.append(f"Short of nodes: pool {listing(short)}. `boatyard apply` adds them.")
    if over := [p.name for p in record.spec.pools if len(state.pool(p.name)) > p.count]:
        lines.append(
            f"More nodes than the spec says: pool {listing(over)}. Raise the count to keep them, "
            "or `boatyard apply` removes the surplus."
        )
    if keyless := [n.name for n in state.nodes if n.unwanted and n.instance and n.instance.silent]:
        lines.append(
            f"Boatyard cannot log in to {listing(keyless)}. `boatyard apply` replaces them."
        )
    if names := [n.name for n in strays(record, state)] or [i.address or i.id for i in unrecorded]:
        lines.append(
            f"Made after the backup, and so left alone: {listing(names)}. Apply the spec, and then "
            "drain these and remove them by hand."
        )
    return lines


def _stem(record: ClusterRecord, pool: str) -> str:
    return next(fresh_names(record.name, pool, ())).rpartition("-")[0]
