"""What each stack was made from. It is kept in the stack's template.

A template cannot be read back into the settings that gave it, and some settings, such as a proxy,
have no other place in AWS.
"""

from pydantic import ConfigDict, Field

from boatyard.plugin import Section
from boatyard.providers.eks.config import Grant
from boatyard.providers.eks.network_config import CustomNetworking, Proxy, Vpc
from boatyard.providers.eks.pool_config import EksPoolConfig
from boatyard.spec import Taint
from boatyard.spec.placement import Placement

ADDON, SERVICE_ACCOUNT, ASSOCIATION = "addon", "service-account", "pod-identity"


class Record(Section):
    # A later release may have written it.
    model_config = ConfigDict(extra="ignore")

    tags: dict[str, str] = Field(default_factory=dict)
    boundary: str | None = None
    proxy: Proxy = Proxy()


class PodRole(Section):
    grant: Grant
    """With no policies, an add-on's usual ones."""
    service_account: str
    """As NAMESPACE/NAME."""
    pod_identity: bool = False


class ClusterRecord(Record):
    network: Vpc | None = None
    """The VPC that the stack makes, with every default filled in."""
    vpc_id: str | None = None
    """The VPC that was there already."""
    node_subnets: list[str] | None = None
    ipv6: bool = False
    custom_networking: CustomNetworking = CustomNetworking()
    pod_zones: list[str] = Field(default_factory=list)
    makes_service_role: bool = False
    makes_fargate_role: bool = False
    allows_auto_mode: bool = False
    """The service role has its policies."""
    makes_auto_node_role: bool = False
    kms_key: str | None = None
    oidc_provider: str | None = None
    roles: dict[str, PodRole] = Field(default_factory=dict)
    """By `role_key`."""
    placement: Placement = Placement()
    earlier_placement: Placement = Placement()
    """What add-ons may still have, until each is updated."""


class PoolRecord(Record):
    config: EksPoolConfig
    """As the spec gave it, without what EKS itself keeps."""
    ami_type: str | None = None
    version: str | None = None
    """Of a self-managed pool on Amazon's image."""
    image: str | None = None
    root_device: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    taints: list[Taint] = Field(default_factory=list)
    """Like the labels, only where the user data carries them."""
    subnets: list[str] = Field(default_factory=list)
    max_pods: int | None = None
    """What custom networking leaves room for, where nothing else tells the kubelet."""
    runs_cni: bool = False
    """The node role has the CNI's policy, since the add-on has no role."""


def role_key(kind: str, name: str) -> str:
    return f"{kind}:{name}"
