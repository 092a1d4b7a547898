"""Whatever else would go on changing the cluster's nodes."""

from collections.abc import Iterable, Iterator, Sequence

from boatyard.errors import listing
from boatyard.model.plan import Finding
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.transport.kube.client import Kube, Object

UPGRADER, CLUSTER_AGENT = "system-upgrade-controller", "cattle-cluster-agent"
MACHINE_NOTE = "cluster.x-k8s.io/machine"
HAND_OVER = "docs/adopt.md has the steps."


async def deployments(kube: Kube) -> list[Object]:
    return await kube.items("/apis/apps/v1/deployments")


def of_hosts(hosts: Iterable[Seen]) -> Iterator[Finding]:
    agents = [f"{unit} on {each.name}" for each in hosts for unit in each.said["agent"]]
    if agents:
        yield Finding(
            id="manager-active",
            evidence=f"The old manager's agent runs, or starts with its host: {listing(agents)}.",
            remedy=f"Turn it off with `systemctl disable --now`. {HAND_OVER}",
        )


def of_deployments(found: Iterable[Object], *names: str) -> Iterator[Finding]:
    for each in found:
        metadata, spec = each["metadata"], each["spec"]
        images = [one.get("image", "") for one in spec["template"]["spec"]["containers"]]
        runs = spec.get("replicas", 1) or each.get("status", {}).get("replicas")
        for name in names:
            if runs and any(name in text for text in (metadata["name"], *images)):
                what = "An upgrade controller" if name == UPGRADER else "Rancher's agent"
                yield Finding(
                    id="upgrader-active" if name == UPGRADER else "manager-active",
                    evidence=f"{what} runs: {metadata['namespace']}/{metadata['name']}.",
                    remedy=f"Scale that Deployment to 0. {HAND_OVER}",
                )


def of_nodes(nodes: Sequence[Object]) -> Iterator[Finding]:
    """Cluster API has no agent, and its pause shows only in its management cluster."""
    if any(MACHINE_NOTE in node["metadata"].get("annotations", {}) for node in nodes):
        yield Finding(
            id="cluster-api",
            evidence="The nodes are Machines of Cluster API or Rancher, which replaces one that "
            "looks unhealthy. From here it cannot be seen whether that is paused.",
            remedy=f"Pause it first. {HAND_OVER}",
            waivable=True,
        )
