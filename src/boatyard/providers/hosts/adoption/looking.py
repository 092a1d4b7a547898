"""What a host says of itself and of the node on it. Its files may hold secrets."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from ipaddress import ip_interface
from typing import Any

from boatyard.errors import Refused
from boatyard.ports import Host
from boatyard.providers.hosts import shell
from boatyard.providers.hosts.values import documents
from boatyard.providers.hosts.wiring import Wiring
from boatyard.spec.problems import Invalid

AGENTS = ("rancher-system-agent", "rancherd", "elemental-system-agent")
PROVIDERS = {
    "rke2-server": "rke2",
    "rke2-agent": "rke2",
    "k3s": "k3s",
    "k3s-agent": "k3s",
    "kubelet": "kubeadm",
}
"""By the unit that runs the node."""
STEP = "describe its node"


class Script(shell.Script):
    package = "boatyard.providers.hosts.adoption"


@dataclass
class Seen:
    name: str
    said: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files: dict[str, str] = field(default_factory=dict, repr=False)
    sums: dict[str, str] = field(default_factory=dict, repr=False)

    def hear(self, output: str) -> None:
        for line in output.splitlines():
            key, _, value = line.partition(" ")
            if key == "file":
                encoded, _, path = value.partition(" ")
                content = base64.b64decode(encoded)
                self.files[path] = content.decode(errors="replace")
                self.sums[path] = hashlib.sha256(content).hexdigest()
            elif value:
                self.said[key].append(value)

    def __getitem__(self, key: str) -> str:
        return self.said[key][0] if self.said[key] else ""

    @property
    def unit(self) -> str | None:
        return next((unit for unit in PROVIDERS if unit in self.said["unit"]), None)

    @property
    def provider(self) -> str | None:
        return PROVIDERS.get(self.unit or "")

    @property
    def wiring(self) -> Wiring:
        pairs = map(str.split, self.said["address"])
        addresses = [(link, ip_interface(each)) for link, each in pairs]
        return Wiring(self.name, self["machine"], addresses, self.said["default"])

    def under(self, folder: str) -> list[str]:
        return sorted(path for path in self.files if path.rpartition("/")[0] == folder)

    def needs(self, path: str, remedy: str = "Mend the node, and try again.") -> str:
        if not self.files.get(path):
            raise Refused(f"Host {self.name} has no {path}, which adoption needs. {remedy}")
        return self.files[path]

    def mapping(self, path: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        try:
            found: Any = [*documents(self.files.get(path, "")), {}][0]
        except Invalid:
            found = None
        if not isinstance(found, dict):
            raise Refused(f"{path} on host {self.name} is not a YAML mapping. Mend it.")
        return found


async def look(host: Host) -> Seen:
    script = Script("looking").call("identify").call("tenure", *AGENTS)
    script.call("units", *PROVIDERS, "containerd", "boatyard-vip")
    seen = Seen(host.name)
    seen.hear(await script.run(host, STEP))
    return seen


async def read(host: Host, seen: Seen, paths_of: Callable[[Seen], Iterable[str]]) -> None:
    """In rounds, since one file names the next."""
    asked: set[str] = set()
    while more := {path for path in paths_of(seen) if path.isprintable()} - asked:
        asked |= more
        seen.hear(await Script("looking").call("show", *sorted(more)).run(host, STEP))
