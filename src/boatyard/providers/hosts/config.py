"""The parts of a spec that mean the same to each of them."""

import ipaddress
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from boatyard.providers.hosts import values
from boatyard.releases.settings import Url
from boatyard.spec.marks import ESSENTIAL
from boatyard.spec.problems import Invalid
from boatyard.spec.values import Choice, Section

API_PORT = 6443
CLIENT_PORT = 2379
PEER_PORT = 2380
Range = ipaddress.IPv4Network | ipaddress.IPv6Network


class Endpoint(Section):
    """Where nodes and clients reach the API."""

    address: Annotated[values.Address | None, ESSENTIAL] = None
    """A name or an address that already leads to port 6443 of the control-plane hosts."""
    port: values.Port = API_PORT
    """Of `address`."""
    virtual_ip: Annotated[values.Ip | None, ESSENTIAL] = None
    """A free address on the control-plane hosts' network, which keepalived moves between them.
    Cannot change later."""
    interface: values.Interface | None = None
    """For the virtual IP. By default, the one on its network."""
    router_id: Annotated[int, Field(ge=1, le=255)] | None = None
    """Its VRRP id, which must be unique on that network. By default, from its last byte."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if bool(self.address) == bool(self.virtual_ip):
            raise Invalid("an endpoint is an address or a virtualIp", "give exactly one")
        if self.virtual_ip and self.port != API_PORT:
            raise Invalid(f"a virtual IP answers on port {API_PORT}", "leave port out")
        if self.address and (self.interface or self.router_id):
            raise Invalid("interface and routerId are for a virtualIp", "leave them out")
        return self

    @property
    def host(self) -> str:
        return self.address or self.virtual_ip or ""

    @property
    def place(self) -> str:
        return place(self.host, self.port)


class ApiAccess(Choice):
    AUTO = "auto"
    DIRECT = "direct"
    SSH = "ssh"


class Network(Section):
    pod_cidr: values.Ranges = "10.244.0.0/16"
    """The pods' addresses. For dual stack, two ranges with a comma. Cannot change later."""
    service_cidr: values.Ranges = "10.96.0.0/12"
    """The Services' addresses. For dual stack, two ranges with a comma. Cannot change later."""
    dns_domain: values.Domain = "cluster.local"
    """What the names of Services end in. Cannot change later."""
    node_cidr: values.Ranges | None = None
    """Picks each node's address, where hosts have several. By default, the one that Boatyard
    reaches it on. Cannot change later."""


class Proxy(Section):
    """For image pulls, packages, and the pre- and post-install commands."""

    http: Url | None = None
    """The proxy's URL for plain HTTP, with no password in it."""
    https: Url | None = None
    """The proxy's URL for HTTPS, with no password in it."""
    no_proxy: list[values.Bypass] = Field(default_factory=list)
    """What is reached directly, besides the cluster's own addresses."""


def place(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def networks(ranges: str) -> list[Range]:
    return [ipaddress.ip_network(each) for each in ranges.split(",")]


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = {
        key: merged(base[key], value)
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | over | both


def loopback_of(network: Network) -> str:
    """Where etcd listens on its own host, which follows from the cluster's IP family."""
    return "::1" if networks(network.service_cidr)[0].version == 6 else "127.0.0.1"
