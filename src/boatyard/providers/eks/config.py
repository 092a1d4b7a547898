"""`spec.config` on EKS."""

from typing import Annotated

from pydantic import Field, field_validator

from boatyard.plugin import ACCESS, ADVANCED, ESSENTIAL, Choice, ClusterConfig, Form, Section
from boatyard.providers.eks.network_config import (
    CustomNetworking,
    Endpoint,
    IpFamily,
    Proxy,
    Vpc,
)
from boatyard.providers.eks.values import (
    Bare,
    Document,
    Ipv4Range,
    KeyArn,
    Policy,
    PolicyArn,
    PrincipalArn,
    Region,
    ResourceName,
    RoleName,
    RoleRef,
    ServiceAccountName,
    SubnetId,
    Tags,
    like,
)
from boatyard.spec.placement import Placement

CNI, COREDNS, KUBE_PROXY, EBS_CSI = "vpc-cni", "coredns", "kube-proxy", "aws-ebs-csi-driver"
POD_IDENTITY_AGENT = "eks-pod-identity-agent"
CORE_ADDONS = (CNI, KUBE_PROXY, COREDNS)
USUAL_ADDONS = (*CORE_ADDONS, EBS_CSI)
LATEST, DEFAULT = "latest", "default"

AddonName = Annotated[ResourceName, Form(choices="addons")]
AddonVersion = Annotated[
    str,
    like(r"latest|default|v?\d+\.\d+\.\d+[\w.+-]*", "an add-on's version", "v1.19.2 or latest"),
    Form(choices="addonVersions"),
]


class AuthenticationMode(Choice):
    """In the only order in which EKS moves between them."""

    CONFIG_MAP = "CONFIG_MAP"
    API_AND_CONFIG_MAP = "API_AND_CONFIG_MAP"
    API = "API"


class LogType(Choice):
    API = "api"
    AUDIT = "audit"
    AUTHENTICATOR = "authenticator"
    CONTROLLER_MANAGER = "controllerManager"
    SCHEDULER = "scheduler"


class SupportType(Choice):
    STANDARD = "STANDARD"
    EXTENDED = "EXTENDED"


class Conflicts(Choice):
    NONE = "NONE"
    OVERWRITE = "OVERWRITE"
    PRESERVE = "PRESERVE"


class BuiltInPool(Choice):
    GENERAL_PURPOSE = "general-purpose"
    SYSTEM = "system"


class Grant(Section):
    """A role for pods: one that exists, or one that the cluster's stack makes from policies."""

    role_arn: RoleRef | None = None
    """A role that exists."""
    role_name: RoleName | None = None
    """What to call the role that is made. By default, CloudFormation names it."""
    attach_policy_arns: list[PolicyArn] = Field(default_factory=list)
    """Policies that exist."""
    attach_policy: Policy | None = None
    """A policy document, as JSON or YAML text."""

    @property
    def has_policies(self) -> bool:
        return bool(self.attach_policy_arns or self.attach_policy)


class Iam(Section):
    service_role: RoleRef | None = None
    """The control plane's role. By default, the cluster's stack makes one. Cannot change later."""
    permissions_boundary: PolicyArn | None = None
    """For every role that the stacks make."""
    with_oidc: bool = True
    """Register the cluster's issuer with IAM, so that service accounts can take roles."""
    service_accounts: dict[ServiceAccountName, Grant] = Field(default_factory=dict)
    """Roles that trust a service account through OIDC, by NAMESPACE/NAME."""
    pod_identity_associations: dict[ServiceAccountName, Grant] = Field(default_factory=dict)
    """Roles that EKS Pod Identity gives to a service account, by NAMESPACE/NAME."""


class AccessEntry(Section):
    kubernetes_groups: list[str] = Field(default_factory=list)
    """For RBAC bindings to name."""
    kubernetes_username: str | None = None
    """By default, EKS derives one."""
    access_policies: dict[ResourceName, list[str]] = Field(default_factory=dict)
    """By name, such as AmazonEKSViewPolicy, the namespaces. An empty list means the cluster."""


class Access(Section):
    authentication_mode: AuthenticationMode | None = None
    """By default, API_AND_CONFIG_MAP."""
    creator_is_admin: bool | None = None
    """Make the credential an administrator of a new cluster. By default, true. Cannot change
    later."""
    entries: dict[PrincipalArn, Annotated[AccessEntry, Bare]] = Field(default_factory=dict)
    """Users and roles, by ARN. Those of nodes, of AWS and of the credential need no listing."""


class Logging(Section):
    types: list[LogType] | None = None
    """What the control plane sends to CloudWatch."""
    retention_days: int | None = None
    """By default, logs are kept for ever."""


class Addon(Grant):
    enabled: Annotated[bool, ESSENTIAL] = True
    """False removes it."""
    version: Annotated[AddonVersion | None, ESSENTIAL] = None
    """Exact, `latest` or `default`. Left out, it starts at the default and moves at upgrades."""
    configuration_values: Document = "{}"
    """As JSON or YAML text. They outrank what Boatyard fills in, and null removes a value."""
    resolve_conflicts: Conflicts | None = None
    """For fields edited in the cluster. By default OVERWRITE, but PRESERVE in an upgrade."""
    pod_identity: bool = False
    """Give it its role through EKS Pod Identity, in place of OIDC."""


class FargateSelector(Section):
    namespace: str
    """It may hold the wildcards * and ?."""
    labels: dict[str, str] = Field(default_factory=dict)
    """A pod must have them all."""


class FargateProfile(Section):
    selectors: Annotated[list[FargateSelector], Field(min_length=1, max_length=5)]
    """The pods that run on Fargate."""
    subnets: list[SubnetId] | None = None
    """By default, the private subnets for nodes."""
    pod_execution_role: RoleRef | None = None
    """By default, the cluster's stack makes one."""


class Upgrades(Section):
    support_type: SupportType | None = None
    """With STANDARD, EKS upgrades the cluster by itself when standard support ends."""
    ignore_insights: list[str] = Field(default_factory=list)
    """The names or ids of failing insights that are not to stop an upgrade or a rollback."""
    force_pools: bool = False
    """Let EKS delete the pods that a disruption budget holds on a managed node for 15 minutes."""


class AutoMode(Section):
    enabled: bool | None = None
    """False ends its nodes and deletes its load balancers."""
    node_pools: list[BuiltInPool] | None = None
    """By default, both. With an empty list, you bring NodePools of your own."""
    node_role: RoleRef | None = None
    """For the built-in pools. By default, the cluster's stack makes one. Cannot change later."""


def _usual_addons() -> dict[str, Addon]:
    return dict.fromkeys(USUAL_ADDONS, Addon())


class EksConfig(ClusterConfig):
    region: Region
    """Such as eu-west-1. Cannot change later."""
    tags: Tags = Field(default_factory=dict)
    """For the cluster, and for what is made for it."""
    vpc: Vpc = Vpc()
    """A new network, or one that exists."""
    ip_family: IpFamily | None = None
    """Of pods and services. By default, ipv4. Cannot change later."""
    service_cidr: Ipv4Range | None = None
    """By default, EKS picks 10.100.0.0/16 or 172.20.0.0/16. Cannot change later."""
    custom_networking: Annotated[
        CustomNetworking, Form(section="advanced", label="CNI custom networking")
    ] = CustomNetworking()
    """Subnets for pods, apart from those of the nodes. Cannot change later."""
    endpoint: Annotated[Endpoint, Form(section="access", essential=True)] = Endpoint()
    """Who can reach the Kubernetes API."""
    iam: Annotated[Iam, ACCESS] = Iam()
    """The roles of the control plane and of pods."""
    access: Annotated[Access, Form(section="access", essential=True, label="Users and roles")] = (
        Access()
    )
    """Who may use the Kubernetes API."""
    kms_key: Annotated[KeyArn | None, ACCESS] = None
    """Encrypts Kubernetes secrets. It can be added later, but never changed."""
    logging: Logging = Logging()
    """The control plane's logs."""
    proxy: Annotated[Proxy, ADVANCED] = Proxy()
    """How nodes reach the outside."""
    addons: Annotated[
        dict[AddonName, Annotated[Addon, Bare]], Form(section="advanced", label="Managed add-ons")
    ] = Field(default_factory=_usual_addons)
    """By name. vpc-cni, kube-proxy, coredns and aws-ebs-csi-driver need no listing."""
    system_components_placement: Annotated[Placement, ADVANCED] = Placement()
    """Where the add-ons' pods run."""
    fargate_profiles: Annotated[dict[ResourceName, FargateProfile], ADVANCED] = Field(
        default_factory=dict
    )
    """By name."""
    auto_mode: Annotated[AutoMode, Form(section="advanced", label="EKS Auto Mode")] = AutoMode()
    """EKS launches nodes as pods need them, and runs networking, balancers and volumes."""
    upgrades: Annotated[Upgrades, Form(section="advanced", label="EKS upgrades")] = Upgrades()
    """What may hold an upgrade back."""

    @field_validator("addons")
    @classmethod
    def _with_the_usual(cls, addons: dict[str, Addon]) -> dict[str, Addon]:
        # One spelling for each state, so that a spec and the cloud have the same keys.
        return {
            name: addon if addon.enabled else Addon(enabled=False)
            for name, addon in (_usual_addons() | addons).items()
            if addon.enabled or name in USUAL_ADDONS
        }

    @field_validator("auto_mode")
    @classmethod
    def _bare_when_off(cls, wish: AutoMode) -> AutoMode:
        return AutoMode(enabled=False) if wish.enabled is False else wish

    @property
    def ipv6(self) -> bool:
        return self.ip_family is IpFamily.IPV6

    @property
    def enabled_addons(self) -> dict[str, Addon]:
        return {name: addon for name, addon in self.addons.items() if addon.enabled}
