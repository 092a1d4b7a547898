"""What the `local` provider asks of a spec."""

from collections.abc import Iterator

from boatyard.decide.roles import controls
from boatyard.errors import listing
from boatyard.processes import programs
from boatyard.spec import ClusterSpec, Problem, Role
from boatyard.spec.values import Version

MOST_NODES = 1000


def problems(spec: ClusterSpec) -> Iterator[Problem]:
    yield from _version_problems(spec)
    if spec.site:
        yield Problem(("spec", "site"), "a local cluster runs beside Boatyard.", "Remove this key.")
    control = [(number, pool) for number, pool in enumerate(spec.pools) if controls(pool)]
    if len(control) != 1:
        yield Problem(
            ("spec", "pools"),
            f"a local cluster has one control-plane pool, and this has {len(control)}.",
            "Give exactly one pool `roles: [etcd, control-plane]`.",
        )
    for number, pool in control:
        if not {Role.ETCD, Role.CONTROL_PLANE} <= set(pool.roles):
            yield Problem(
                ("spec", "pools", number, "roles"),
                "on a local cluster, etcd and the control plane share their nodes.",
                "Write [etcd, control-plane].",
            )
        if pool.count not in (1, 3):
            yield Problem(
                ("spec", "pools", number, "count"),
                f"a local control plane has 1 or 3 nodes, not {pool.count}.",
                "Write 3 to survive the loss of one.",
            )
    for number, pool in enumerate(spec.pools):
        if pool.machine and pool.machine.driver != "local":
            yield Problem(
                ("spec", "pools", number, "machine", "driver"),
                f"a local cluster cannot use '{pool.machine.driver}' machines.",
                "Leave `machine` out.",
            )
    nodes = sum(pool.autoscaling.max if pool.autoscaling else pool.count for pool in spec.pools)
    if nodes > MOST_NODES:
        yield Problem(
            ("spec", "pools"),
            f"a local cluster has at most {MOST_NODES} nodes, and this has {nodes}.",
            "Lower the counts.",
        )


def _version_problems(spec: ClusterSpec) -> Iterator[Problem]:
    offered = programs.kubernetes()
    choices = (
        f"Use one of: {listing(map(str, offered))}."
        if offered
        else "conda-forge has none for this platform; put your own kube-apiserver on the PATH."
    )
    if spec.version is None:
        yield Problem(("spec", "version"), "a local cluster needs a version.", choices)
    elif not any(version.satisfies(Version.parse(spec.version)) for version in offered):
        yield Problem(("spec", "version"), f"there is no Kubernetes {spec.version} here.", choices)
