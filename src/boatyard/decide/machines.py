"""How machines are named, and how their records combine with what the cluster reports."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from boatyard.model.state import ClusterState, Instance, Machine, Membership, Node
from boatyard.spec import Role

# A node's name is also a label value, of at most 63 characters.
LONGEST_PREFIX = 56
TAG_LENGTH = 12


def ordinal(name: str) -> int:
    """An adopted node keeps its name, which may end in anything."""
    last = name.rpartition("-")[2]
    return int(last) if last.isdecimal() else 0


def fresh_names(cluster: str, pool: str, ever: Iterable[Machine]) -> Iterator[str]:
    """Names that no machine of the cluster has had, so a name always means one machine."""
    stem = cluster[: LONGEST_PREFIX - len(pool) - 1].rstrip("-") + f"-{pool}"
    last = max((ordinal(m.name) for m in ever if m.name.rpartition("-")[0] == stem), default=0)
    return (f"{stem}-{number}" for number in count(last + 1))


def machine_id(cluster_uid: str, name: str, operation_uid: str) -> str:
    """It ends in the tag of its name, by which a machine is known even if its record is lost."""
    own = str(uuid.uuid5(uuid.UUID(operation_uid), name))
    return own[:-TAG_LENGTH] + name_tag(cluster_uid, name)


def name_tag(cluster_uid: str, name: str) -> str:
    return hashlib.sha256(f"{cluster_uid}/{name}".encode()).hexdigest()[:TAG_LENGTH]


def free_slots(pool: str, ever: Iterable[Machine]) -> Iterator[int]:
    staying = (Membership.JOINING, Membership.JOINED)
    taken = {m.slot for m in ever if m.pool == pool and m.membership in staying}
    return (slot for slot in count() if slot not in taken)


def combine(
    seen: ClusterState, machines: Sequence[Machine], instances: Sequence[Instance]
) -> ClusterState:
    """One node for each machine, registered or not, followed by the nodes that are not ours."""
    registered = {node.name: node for node in seen.nodes}
    supplied = {instance.id: instance for instance in instances}
    unseen = "cannot be seen" if seen.unreachable else "has not registered"
    nodes = []
    for machine in machines:
        instance, fault = supplied.get(machine.id), seen.faults.get(machine.name)
        if machine.membership is Membership.GONE:
            if not (instance and instance.answers):
                continue
            machine = machine.model_copy(update={"membership": Membership.LEAVING})
            fault = "has come back since it was removed, and must be cleaned"
        node = registered.pop(machine.name, None) or Node(name=machine.name, problem=unseen)
        facts = {
            "machine": machine,
            "pool": machine.pool,
            "roles": machine.roles,
            "instance": instance,
            "problem": _problem(instance, fault or node.problem),
        }
        nodes.append(node.model_copy(update=facts))
    return seen.model_copy(update={"nodes": [*nodes, *registered.values()]})


def is_founded(machines: Sequence[Machine]) -> bool:
    return any(has_joined(role, machines) for role in (Role.ETCD, Role.CONTROL_PLANE))


def has_joined(role: Role, machines: Iterable[Machine]) -> bool:
    return any(m.membership is Membership.JOINED and role in m.roles for m in machines)


def precedes_the_api(machine: Machine, machines: Sequence[Machine]) -> bool:
    """A first node with etcd alone has nowhere to register until a control-plane node joins it."""
    return has_etcd_alone(machine) and not has_joined(Role.CONTROL_PLANE, machines)


def has_etcd_alone(machine: Machine) -> bool:
    return Role.ETCD in machine.roles and Role.CONTROL_PLANE not in machine.roles


def _problem(instance: Instance | None, reported: str | None) -> str | None:
    """A machine that is only out of our reach still serves its pods, and so is healthy."""
    if instance is None:
        return "has no machine"
    if not instance.powered:
        return "is powered off"
    return reported and (instance.silent or reported)
