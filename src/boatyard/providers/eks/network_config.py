"""The parts of `spec.config` that describe the network."""

from typing import Annotated

from pydantic import Field

from boatyard.plugin import Choice, Section
from boatyard.providers.eks.values import (
    GroupId,
    Ipv4Range,
    Range,
    SubnetId,
    SubnetRef,
    Text,
    VpcId,
    Zone,
    like,
)

USUAL_VPC_RANGE = "192.168.0.0/16"

ProxyUrl = Annotated[
    str,
    like(
        r"https?://[\w.\[\]:-]+/?",
        "a proxy's address without a password, which every pod could read from user data",
        "http://proxy.example.com:3128",
    ),
]
Host = Annotated[str, like(r"[\w.*:/\[\]-]+", "a host, domain or range", ".example.com")]
Certificates = Annotated[
    Text,
    like(
        r"(\s*-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----\s*)+",
        "a certificate in PEM",
        "-----BEGIN CERTIFICATE-----",
    ),
]


class IpFamily(Choice):
    IPV4 = "ipv4"
    IPV6 = "ipv6"


class Nat(Choice):
    SINGLE = "Single"
    HIGHLY_AVAILABLE = "HighlyAvailable"
    DISABLE = "Disable"


class ZoneRanges(Section):
    public: Ipv4Range
    """For load balancers and NAT gateways."""
    private: Ipv4Range
    """For nodes."""
    control_plane: Ipv4Range | None = None
    """For the control plane's interfaces, which otherwise share the private subnet."""


class Vpc(Section):
    """With `subnets` or `controlPlaneSubnets`, a VPC that exists. Otherwise a new one."""

    id: VpcId | None = None
    """The VPC that the subnets must be in. Cannot change later."""
    subnets: list[SubnetRef] | None = None
    """Where nodes go, each by its id, range or zone. By default, `controlPlaneSubnets`."""
    control_plane_subnets: list[SubnetId] | None = None
    """Where the control plane's interfaces go. By default, `subnets`."""
    security_groups: Annotated[list[GroupId], Field(max_length=5)] | None = None
    """For the control plane's interfaces, besides the group that EKS makes."""
    cidr: Ipv4Range | None = None
    """The range of a new VPC. By default, 192.168.0.0/16. Cannot change later."""
    zones: list[Zone] | None = None
    """The zones of a new VPC. By default three, among them those that pools name. Cannot change
    later."""
    ranges: dict[Zone, ZoneRanges] | None = None
    """The subnets of a new VPC, by zone. By default, `cidr` is divided evenly. Cannot change
    later."""
    separate_control_plane: bool | None = None
    """Give the control plane of a new VPC small subnets of its own. Cannot change later."""
    nat: Nat | None = None
    """The NAT gateways of a new VPC: one, which is the default, one for each zone, or none."""

    @property
    def existing(self) -> bool:
        return bool(self.subnets or self.control_plane_subnets)


class CustomNetworking(Section):
    """Pods take their addresses from subnets of their own."""

    cidr: Ipv4Range | None = None
    """A range to add to the VPC, and to divide into a subnet for each zone."""
    subnets: dict[Zone, SubnetId] | None = None
    """Subnets that exist, by zone."""
    security_groups: list[GroupId] = Field(default_factory=list)
    """For pods, besides the cluster's own."""

    @property
    def on(self) -> bool:
        return bool(self.cidr or self.subnets)


class Endpoint(Section):
    public_access: bool | None = None
    """By default, true."""
    private_access: bool | None = None
    """From inside the VPC. By default, true."""
    public_access_cidrs: Annotated[list[Range], Field(min_length=1, max_length=40)] | None = None
    """Who may reach the public endpoint. By default, everyone."""


class Proxy(Section):
    http_proxy: ProxyUrl | None = None
    """For containerd, the kubelet and nodeadm."""
    https_proxy: ProxyUrl | None = None
    """By default, `httpProxy`."""
    no_proxy: list[Host] = Field(default_factory=list)
    """Besides the VPC, the services, instance metadata and the cluster's endpoint."""
    ca: Certificates | None = None
    """What the nodes must trust, if the proxy opens TLS."""

    @property
    def on(self) -> bool:
        return bool(self.http_proxy or self.https_proxy)
