"""What a pool's machines accept from outside their cluster."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from boatyard.machines.vm.settings import VmSettings
from boatyard.machines.vm.values import Order
from boatyard.spec import Role
from boatyard.spec.problems import Invalid, quoted

API_PORT = 6443
# Of K3s and RKE2. A node comes from outside if it joins at a public address or balancer.
JOIN_PORTS = frozenset({API_PORT, 9345})
ANYWHERE = ("0.0.0.0/0", "::/0")


@dataclass(frozen=True, order=True)
class Opening:
    protocol: str
    first: int
    last: int

    @classmethod
    def tcp(cls, port: int) -> "Opening":
        return cls("tcp", port, port)

    @classmethod
    def parse(cls, text: str) -> "Opening":
        found = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?(?:/(tcp|udp))?", text.lower(), re.ASCII)
        if found and 0 < int(found[1]) <= int(found[2] or found[1]) < 2**16:
            return cls(found[3] or "tcp", int(found[1]), int(found[2] or found[1]))
        raise Invalid(
            f"{quoted(text)} is not a port or a range of ports",
            "write one like 443, 30000-32767 or 8472/udp",
        )

    @property
    def ports(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}-{self.last}"


def _ports(value: Any) -> str:
    opening = Opening.parse(str(value).strip())
    return f"{opening.ports}/{opening.protocol}"


def _range(text: str) -> str:
    try:
        address = ipaddress.ip_interface(text.strip())
    except ValueError:
        advice = "write one like 203.0.113.0/24"
        raise Invalid(f"{quoted(text)} is not an address range", advice) from None
    if address.ip != address.network.network_address:
        raise Invalid(f"{text} does not begin its range", f"write {address.network}")
    return str(address.network)


class FirewallSettings(VmSettings):
    open_ports: list[Annotated[int | str, BeforeValidator(_ports)]] = Field(default_factory=list)
    """To open besides SSH, the API and the port for joining: 443, 30000-32767 or 8472/udp."""
    allow_from: list[Annotated[str, AfterValidator(_range)]] = Field(
        default_factory=lambda: list(ANYWHERE), min_length=1
    )
    """The address ranges that may reach SSH, the API and `openPorts`. Include Boatyard's own. By
    default, anywhere."""

    @property
    def has_own_rules(self) -> bool:
        return bool(self.open_ports) or set(self.allow_from) != set(ANYWHERE)

    def openings(self, order: Order) -> list[Opening]:
        ports = {self.ssh_port, *JOIN_PORTS.intersection(order.ports)}
        if Role.CONTROL_PLANE in order.roles:
            ports.add(API_PORT)
        return sorted({*map(Opening.tcp, ports), *(Opening.parse(str(p)) for p in self.open_ports)})

    def pool_openings(self, order: Order) -> list[Opening]:
        """For a firewall that also covers the machines that this one is to replace."""
        return sorted({*self.openings(order), *map(Opening.tcp, order.pool_ssh_ports)})
