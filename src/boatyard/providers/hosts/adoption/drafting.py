"""Writes the spec of a cluster as it runs."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boatyard.errors import Refused
from boatyard.providers.hosts.adoption.adopter import Adopter, Harvest, Resident, Tree
from boatyard.providers.hosts.adoption.views import pruned, word
from boatyard.rules import canonical, provider_rules
from boatyard.spec import Cluster, Metadata, Role
from boatyard.spec.values import Version

ROLE = "node-role.kubernetes.io/"
RESERVED_TAINTS = (f"{ROLE}control-plane", f"{ROLE}etcd")
PASSING_TAINTS = (
    *("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/"),
    *("node.cilium.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"),
)
OWN_LABELS = ("rke.cattle.io/machine", "kubernetes.io/hostname")
NAMES = {(): "workers", (Role.ETCD,): "etcd"}


def draft(
    adopter: Adopter,
    metadata: Metadata,
    residents: Sequence[Resident],
    machine: Tree,
    entries: Mapping[str, Any],
) -> Cluster:
    """`machine` is for every pool, and `entries` lists the host of each node."""
    harvest = Harvest(metadata.name)
    config, alike = adopter.config(residents, harvest), dict[str, tuple[Tree, list[Resident]]]()
    version = _version([each for each in residents if adopter.roles(each.seen)])
    for each in residents:
        pool = _pool(adopter, each, harvest, version)
        # kubeadm has one pool for the control plane, however its nodes differ.
        is_one = adopter.provider == "kubeadm" and adopter.roles(each.seen)
        alike.setdefault("" if is_one else word(pool), (pool, []))[1].append(each)
    pools: list[Tree] = []
    for pool, members in sorted(alike.values(), key=lambda one: one[0]["roles"] == [Role.WORKER]):
        hosts = {"hosts": [entries[each.name] for each in members]}
        name = next(n for n in _names(pool["roles"]) if all(n != p["name"] for p in pools))
        pools.append({"name": name, "count": len(members), "machine": machine | hosts} | pool)
    config |= _shared([pool["config"] for pool in pools])
    spec = {"provider": adopter.provider, "version": version, "config": config, "pools": pools}
    head = {"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": metadata}
    return _sound(head | {"spec": spec | {"deletionProtection": True}})


def _version(servers: Sequence[Resident]) -> str:
    versions = sorted({Version.parse(each.version) for each in servers})
    return str(versions[0]) if len(versions) == 1 else "{}.{}".format(*versions[-1].series)


def _pool(adopter: Adopter, resident: Resident, harvest: Harvest, version: str) -> Tree:
    node, roles = resident.node, adopter.roles(resident.seen)
    keys = set(adopter.labels(resident)) - set(OWN_LABELS)
    is_reserved = roles and any(taint.key in RESERVED_TAINTS for taint in node.taints)
    left_out = (*PASSING_TAINTS, *(RESERVED_TAINTS if roles else ()))
    lags = not roles and not Version.parse(resident.version).satisfies(Version.parse(version))
    return {
        "roles": roles if is_reserved else [*roles, Role.WORKER],
        "version": resident.version if lags else None,
        "labels": {key: value for key, value in node.labels.items() if key in keys},
        "taints": [t.model_dump() for t in node.taints if not t.key.startswith(left_out)],
        "config": pruned(adopter.pool_config(resident, harvest)),
    }


def _names(roles: Sequence[Role]) -> Iterator[str]:
    stem = NAMES.get(tuple(role for role in roles if role is not Role.WORKER), "control")
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))


def _shared(configs: Sequence[Tree]) -> Tree:
    """Takes out of the pools what all of them say. Options may be the cluster's already."""
    first = configs[0]
    keys = [k for k in first if k != "options" and all(c.get(k) == first[k] for c in configs)]
    found = {key: first[key] for key in keys}
    for config, key in itertools.product(configs, keys):
        del config[key]
    return found


def _sound(tree: Tree) -> Cluster:
    """Without the settings that no spec may have, which the comparison then names as lost."""
    while problem := next(iter(provider_rules(Cluster.model_validate(tree))), None):
        if "config" not in problem.path[:-1] or not _dropped(tree, problem.path):
            where = ".".join(map(str, problem.path))
            raise Refused(f"No spec fits this cluster. At {where}: {problem.message}")
    return canonical(Cluster.model_validate(tree))


def _dropped(tree: Any, path: Sequence[str | int]) -> bool:
    try:
        for step in path[:-1]:
            tree = tree[step]
        del tree[path[-1]]
    except (LookupError, TypeError):
        return False
    return True
