"""Makes a valid spec of a draft. What Boatyard's own rules refuse is taken out, and listed."""

import re
from dataclasses import replace

from boatyard import rules
from boatyard.convert.common import Draft
from boatyard.convert.fields import Field
from boatyard.convert.notes import Kind, Unconvertible
from boatyard.convert.parts import OPEN, Part
from boatyard.convert.secrecy import is_secret
from boatyard.spec.cluster import API_VERSION, KIND, Cluster
from boatyard.spec.document import Node
from boatyard.spec.problems import Fault, KeyPath, Problem, describe
from boatyard.spec.validation import validate
from boatyard.spec.variables import as_text

VITAL_IN_CONFIG = (
    *("name", "region", "location", "project", "resourceGroup", "vpc", "network", "serviceCidr"),
    *("ipFamily", "customNetworking", "virtualNetwork", "subnet", "cni", "datastore", "kmsKey"),
    *("endpoint", "authorizedNetworks", "authorizedIpRanges", "privateCluster", "privateNodes"),
    *("privateEndpoint", "networkPlugin", "podCidr", "outboundType", "autoMode"),
)
"""Without one of these it would be another cluster, or one that is open to more people."""
VITAL_IN_MACHINE = (
    *("driver", "credential", "hosts", "region", "vpcId", "subnets", "datacenter", "template"),
    *("cluster", "networks", "resourceGroup", "location", "vnet", "subnet", "publicAddress"),
)
FLANNEL = ("spec", "config", "options", "flannel-backend")
"""K3s's default encrypts nothing. RKE2 has no such key."""
NO_REFERENCE = "it seems to hold a secret, and a spec can refer to none here."


def settled(draft: Draft) -> Part:
    """Raises Unconvertible."""
    top = {"apiVersion": API_VERSION, "kind": KIND, "metadata": draft.metadata, "spec": draft.spec}
    tree = Part.of(draft.origin.anchors(top))
    assert tree
    # Secrets go first, since a rule's message might quote one.
    while problems := _secrets(tree, draft.origin.ledger.secrets) or _problems(tree):
        cuts = [(chain, each) for each in problems for chain in _culprits(tree, each)]
        if not cuts:
            raise _refusal(tree, problems)
        for chain, problem in cuts:
            _cut(chain, problem)
    for source in tree.all_sources():
        source.heed()
    return tree


def cluster_of(tree: Part) -> Cluster:
    cluster, _ = validate(Node.of(as_text(tree.data())), None)
    assert cluster
    return rules.canonical(cluster)


def _problems(tree: Part) -> list[Problem]:
    """A class's variable that has no default is judged once a cluster sets it."""
    found = validate(Node.of(as_text(tree.data())), rules.provider_rules)[1]
    return [each for each in found if OPEN not in str(tree.chain(each.path)[-1].value)]


def _secrets(tree: Part, known: set[str]) -> list[Problem]:
    return [
        Problem(path, NO_REFERENCE, "")
        for path, part in tree.walk()
        if type(part.value) in (str, int) and is_secret(path[-1], str(part.value), known)
    ]


def _is_vital(path: KeyPath) -> bool:
    match path:
        case ("metadata", "labels", *_):
            return False
        case ("spec", "config", key, *_):
            return key in VITAL_IN_CONFIG
        case ("spec", "pools", _, "machine", key, *_):
            return key in VITAL_IN_MACHINE
        case ("spec", "pools", _, "config", _, *_):
            return False
        case ("spec", "pools", _, key, *_):
            return key in ("name", "count", "roles", "machine", "config")
        case ("spec", key, *_):
            return key in ("provider", "version", "credential", "config", "pools")
    return True


def _culprits(tree: Part, problem: Problem) -> list[list[Part]]:
    """The way down to each part that must go."""
    chain = tree.chain(problem.path)
    if _is_vital(problem.path) or _is_vital(problem.path[: len(chain) - 1]):
        return []
    if problem.path == FLANNEL and tree.value["spec"].value["provider"].value == "k3s":
        return []
    if problem.path[-1] == "labels":
        named = re.findall(r"[\w./-]*\w", problem.message)
        if chains := [[*chain, part] for key, part in chain[-1].steps if key in named]:
            return chains
    return [chain]


def _cut(chain: list[Part], problem: Problem) -> None:
    *above, part = chain
    if sources := [each for each in part.all_sources() if each]:
        for source in sources:
            source.lose(problem.message)
    else:
        _nearest(chain).note(Kind.LOST, describe(replace(problem, suggestion="")))
    parent = above[-1]
    parent.remove(part)
    # An empty list may mean "everywhere", so none is left behind.
    if parent.value == [] or (parent.value == {} and not parent.sources):
        above[-2].remove(parent)


def _nearest(chain: list[Part]) -> Field:
    places = (each for part in reversed(chain) for each in (*part.sources, part.anchor))
    return next(each for each in places if each is not None)


def _refusal(tree: Part, problems: list[Problem]) -> Unconvertible:
    faults: list[Fault] = []
    for problem in problems:
        chain = tree.chain(problem.path)
        source = _nearest(chain)
        if problem.path == ("spec", "version") and "too old" in problem.message:
            provider = tree.value["spec"].value["provider"].value
            advice = f"{problem.suggestion} To convert it all the same, give --kubernetes-version."
            return source.lacking(f"support for {provider} {chain[-1].value}", advice)
        said = describe(replace(problem, suggestion=""))
        faults.append(source.fault(f"it gives no valid {said}", problem.suggestion))
    return Unconvertible(*faults)
