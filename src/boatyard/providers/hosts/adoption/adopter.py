"""What each distribution adds to an adoption."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from boatyard.model.plan import Finding, Severity
from boatyard.model.records import ClusterRecord, Snapshot
from boatyard.model.state import Node
from boatyard.ports import Credentials, Host, Kubeconfig
from boatyard.providers.hosts import shell
from boatyard.providers.hosts.adoption.looking import AGENTS, Script, Seen
from boatyard.providers.hosts.adoption.units import UNITS, Unit
from boatyard.providers.hosts.adoption.views import View
from boatyard.spec import Pool, Role
from boatyard.transport.kube.api import read_node
from boatyard.transport.kube.client import Kube, Object

Tree = dict[str, Any]
LONGEST_NAME = 60
SECRET_NAME = re.compile(r"secret|passw|token|(access|api|private)[-_]?key", re.IGNORECASE)
WITH_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]*@")


@dataclass(frozen=True)
class Resident:
    """A Node, and the host that it runs on."""

    host: Host
    seen: Seen
    object: Object

    @property
    def node(self) -> Node:
        return read_node(self.object)

    @property
    def name(self) -> str:
        return str(self.object["metadata"]["name"])

    @property
    def version(self) -> str:
        return str(self.object["status"]["nodeInfo"]["kubeletVersion"]).removeprefix("v")

    @property
    def addresses(self) -> list[str]:
        return addresses_of(self.object)


def addresses_of(node: Object, kind: str = "InternalIP") -> list[str]:
    return [each["address"] for each in node["status"].get("addresses", ()) if each["type"] == kind]


@dataclass
class Harvest:
    """The secrets among a cluster's settings, as the credentials that its spec names."""

    cluster: str
    found: dict[str, tuple[str, Tree]] = field(default_factory=dict, repr=False)

    def keep(self, label: str, kind: str, **values: Any) -> str:
        content = kind, {key: value for key, value in values.items() if value}
        stem = re.sub(r"[^a-z0-9]+", "-", f"{self.cluster}-{label}".lower())
        name = stem = stem[:LONGEST_NAME].strip("-")
        number = 1
        while self.found.setdefault(name, content) != content:
            name = f"{stem}-{(number := number + 1)}"
        return name

    def secret(self, label: str, value: str) -> Tree:
        return {"credential": self.keep(label, "secret", value=value)}


class Adopter(ABC):
    """One for each adoption, since it keeps what it has read."""

    provider: str
    fixed: Sequence[str]
    """The names in a view that a cluster keeps for life."""

    @property
    def state(self) -> str:
        return f"/var/lib/boatyard/{self.provider}"

    @abstractmethod
    def paths(self, seen: Seen) -> Iterable[str]:
        """To read, as far as what has been read tells."""

    @abstractmethod
    def roles(self, seen: Seen) -> list[Role]:
        """Of etcd and the control plane."""

    @abstractmethod
    def enter(self, server: Seen) -> Kubeconfig:
        """Take the cluster's keys from a server. The kubeconfig works on that host."""

    async def read_cluster(self, kube: Kube) -> None:  # noqa: B027
        """The settings that are kept in Kubernetes."""

    @abstractmethod
    def findings(self, resident: Resident) -> Iterator[Finding]:
        """Whatever the spec says."""

    @abstractmethod
    def config(self, residents: Sequence[Resident], harvest: Harvest) -> Tree:
        """The cluster's own part of `spec.config`."""

    @abstractmethod
    def pool_config(self, resident: Resident, harvest: Harvest) -> Tree: ...

    @abstractmethod
    def labels(self, resident: Resident) -> list[str]:
        """The keys of those that the node registers with."""

    @abstractmethod
    async def views(
        self, cluster: ClusterRecord, pool: Pool, resident: Resident, credentials: Credentials
    ) -> tuple[View, View]:
        """As the node runs, and as Boatyard would set it up."""

    @abstractmethod
    def secrets(self, residents: Sequence[Resident]) -> dict[str, str]:
        """For the store, as if Boatyard had built the cluster."""

    @abstractmethod
    def settling(
        self, cluster: ClusterRecord, pool: Pool, resident: Resident, *, agrees: bool
    ) -> shell.Script:
        """Writes Boatyard's notes on the host, and nothing that a service reads."""

    async def snapshots(self, resident: Resident) -> list[Snapshot]:
        return []

    def virtual_ip(self, seen: Seen) -> str:
        """The one that an earlier Boatyard keeps on the host, if any."""
        noted = seen.files.get(f"{self.state}/found/network", "").partition("\n")[2]
        return noted.strip() if "boatyard-vip" in seen.said["unit"] else ""

    def supplanting(self, seen: Seen, watched: Iterable[str], *units: Unit) -> Script:
        """The start of the script that runs before the node first gets Boatyard's files."""
        script, paths = Script("supplanting", state=self.state), list(watched)
        script.call("no_agent", *AGENTS)
        for unit in units:
            folder = f"{UNITS}/{unit.name}.service.d"
            script.call("nothing_new", folder, *unit.paths)
            paths += [path for path in unit.drop_ins if path.startswith(folder)]
        for path in sorted(seen.sums.keys() & paths):
            script.call("unchanged", path, seen.sums[path])
        return script


def obstacle(name: str, seen: Seen, evidence: str, remedy: str, **more: Any) -> Finding:
    return Finding(id=name, evidence=f"Host {seen.name} {evidence}.", remedy=remedy, **more)


def caution(name: str, evidence: str, remedy: str) -> Finding:
    return Finding(id=name, severity=Severity.WARNING, evidence=evidence, remedy=remedy)
