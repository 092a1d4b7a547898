"""Whether every node, host and member of etcd has its place in the spec. All of it is pure."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from boatyard.decide.markings import wanted_markings
from boatyard.errors import listing
from boatyard.model.plan import Finding
from boatyard.model.state import ClusterState, Node
from boatyard.providers.hosts.adoption.adopter import Resident, addresses_of, caution
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.hosts.adoption.views import DIFFERS
from boatyard.spec import ClusterSpec, Pool, Role
from boatyard.spec.values import Version
from boatyard.transport.kube.client import Object

UNACCOUNTED = "unaccounted"


def unaccounted(evidence: str, remedy: str) -> Finding:
    return Finding(id=UNACCOUNTED, evidence=evidence, remedy=remedy)


def node_on(seen: Seen, nodes: Iterable[Object]) -> Object | None:
    """By its address too, since clones share a machine id."""
    for node in nodes:
        if seen["id"] and node["status"]["nodeInfo"].get("machineID") == seen["id"]:
            addresses = addresses_of(node)
            if not addresses or any(map(seen.wiring.has, addresses)):
                return node
    return None


def of_a_stray(node: Object) -> Finding:
    where = listing(addresses_of(node)) or "no address"
    return unaccounted(
        f"Node {node['metadata']['name']} ({where}) is on no host that the spec leads to.",
        "List its host in a pool. If that is gone for good, delete the Node.",
    )


def of_a_stranger(seen: Seen) -> Finding:
    return unaccounted(
        f"Host {seen.name} runs {seen.unit}, and is no node of this cluster.",
        "Drop it from the spec, or let it join first.",
    )


def server_roles(pool: Pool) -> list[Role]:
    return [role for role in pool.roles if role is not Role.WORKER]


def likeliest(node: Node, pools: Sequence[Pool]) -> list[Pool]:
    """Of the pools that could have made its machine, by their labels and then by their names."""
    pools = [pool for pool in pools if pool.labels.items() <= node.labels.items()] or pools
    most = max((len(pool.labels) for pool in pools), default=0)
    pools = [pool for pool in pools if len(pool.labels) == most]
    return [pool for pool in pools if f"-{pool.name}-" in f"-{node.name}-"] or pools


def of_places(spec: ClusterSpec, placed: Sequence[tuple[Resident, Pool]]) -> Iterator[Finding]:
    """What the first `apply` would otherwise set about."""
    for name, times in Counter(resident.name for resident, _ in placed).items():
        if times > 1:
            yield unaccounted(f"The spec leads to node {name} twice.", "List its host once.")
    for pool in spec.pools:
        if (has := sum(each.name == pool.name for _, each in placed)) != pool.count:
            evidence = f"Pool {pool.name} has {has} of the nodes, and its count is {pool.count}."
            yield unaccounted(evidence, f"Write {has}, and scale it once it is adopted.")
    for resident, pool in placed:
        wanted, node = pool.version or spec.version, resident.node
        if wanted and not Version.parse(resident.version).satisfies(Version.parse(wanted)):
            yield Finding(
                id="version-differs",
                evidence=f"{node.name} runs {resident.version}, and the spec says {wanted}.",
                remedy="Write what it runs, and upgrade once it is adopted.",
                waivable=True,
            )
        if not is_marked(node, pool):
            yield Finding(
                id=DIFFERS,
                evidence=f"{node.name} has other labels or taints than pool {pool.name}.",
                remedy="Write those that it has, or the next apply sets them.",
                waivable=True,
            )


def is_marked(node: Node, pool: Pool) -> bool:
    wanted = wanted_markings(node, pool)
    return (wanted.labels, set(wanted.taints)) == (node.labels, set(node.taints))


def of_state(state: ClusterState) -> Iterator[Finding]:
    """As Boatyard would see the cluster once it is adopted."""
    if state.unreachable:
        yield Finding(id="unreachable", evidence=state.unreachable, remedy="Mend that first.")
        return
    voters = {node.name for node in state.nodes if Role.ETCD in node.roles}
    if odd := sorted(voters ^ {member.name for member in state.members}):
        yield unaccounted(
            f"The members of etcd are not the nodes with that role: {listing(odd)}.",
            "Remove a member whose node is gone, with etcdctl.",
        )
    if ailing := [member.name for member in state.members if not member.healthy]:
        evidence = f"These members of etcd do not answer: {listing(ailing)}."
        yield caution("etcd-unhealthy", evidence, "See `boatyard remediate` once it is adopted.")
