"""`spec.config` and `spec.pools[].config` for AKS."""

from typing import Annotated

from pydantic import Field, field_validator

from boatyard.plugin import (
    ACCESS,
    ADVANCED,
    ESSENTIAL,
    Choice,
    ClusterConfig,
    Form,
    Invalid,
    PoolConfig,
    Section,
)
from boatyard.providers.aks import values
from boatyard.providers.aks.credential import Guid


class Tier(Choice):
    FREE = "Free"
    STANDARD = "Standard"
    PREMIUM = "Premium"


class Plugin(Choice):
    AZURE = "azure"
    KUBENET = "kubenet"
    NONE = "none"


class PluginMode(Choice):
    OVERLAY = "overlay"


class Dataplane(Choice):
    AZURE = "azure"
    CILIUM = "cilium"


class Policy(Choice):
    NONE = "none"
    AZURE = "azure"
    CALICO = "calico"
    CILIUM = "cilium"


class Outbound(Choice):
    LOAD_BALANCER = "loadBalancer"
    USER_DEFINED_ROUTING = "userDefinedRouting"
    MANAGED_NAT_GATEWAY = "managedNATGateway"
    USER_ASSIGNED_NAT_GATEWAY = "userAssignedNATGateway"
    NONE = "none"


class BalancerSku(Choice):
    STANDARD = "standard"
    BASIC = "basic"


class Channel(Choice):
    NONE = "none"
    PATCH = "patch"
    STABLE = "stable"
    RAPID = "rapid"
    NODE_IMAGE = "node-image"


class OsChannel(Choice):
    NONE = "None"
    UNMANAGED = "Unmanaged"
    SECURITY_PATCH = "SecurityPatch"
    NODE_IMAGE = "NodeImage"


class Mode(Choice):
    SYSTEM = "System"
    USER = "User"


class OsType(Choice):
    LINUX = "Linux"
    WINDOWS = "Windows"


class DiskType(Choice):
    MANAGED = "Managed"
    EPHEMERAL = "Ephemeral"


class Eviction(Choice):
    DELETE = "Delete"
    DEALLOCATE = "Deallocate"


class Entra(Section):
    azure_rbac: bool
    """Whether Azure's role assignments, or Kubernetes' own, decide what a user may do."""
    admin_groups: list[Guid] | None = None
    """The object ids of the groups whose members administer the cluster."""


class AksConfig(ClusterConfig):
    resource_group: values.GroupName
    """The group that holds the cluster, which is made if it is absent. Cannot change later."""
    location: values.Location | None = None
    """The region, such as westeurope. Required. Cannot change later."""
    tier: Annotated[Tier | None, ESSENTIAL] = None
    """The control plane's pricing tier."""
    dns_prefix: values.DnsPrefix | None = None
    """The start of the API server's host name. By default, from the cluster's name. Cannot change
    later."""
    node_resource_group: values.NodeGroupName | None = None
    """The group that AKS makes for machines, disks and load balancers, and deletes with them.
    Cannot change later."""
    tags: values.Tags | None = None
    """All of the cluster's tags, besides Boatyard's own."""
    linux_admin_username: Annotated[values.UserName | None, ACCESS] = None
    """The account on the nodes that sshPublicKey opens. By default, azureuser. Cannot change
    later."""
    ssh_public_key: Annotated[values.SshKey | None, ACCESS] = None
    """One line of an authorized_keys file. Cannot change later."""

    managed_identity: Annotated[bool | None, ACCESS] = None
    """By default true. False puts the credential's own client id and secret on the nodes. Cannot
    change later."""
    user_assigned_identity: Annotated[values.IdentityId | None, ACCESS] = None
    """The resource id of the cluster's identity. By default, AKS makes one. Cannot change later."""

    network_plugin: Annotated[Plugin | None, Form(section="advanced", essential=True)] = None
    """By default azure, in overlay mode. Naming azure with no `networkPluginMode` gives pods the
    subnet's addresses. Cannot change later."""
    network_plugin_mode: Annotated[PluginMode | None, ADVANCED] = None
    """With overlay, pods take addresses from podCidr and not from the subnet. Cannot change
    later."""
    network_dataplane: Annotated[Dataplane | None, ADVANCED] = None
    """What carries the pods' traffic. Cannot change later."""
    network_policy: Annotated[Policy | None, Form(section="advanced", essential=True)] = None
    """What enforces NetworkPolicies. Cannot change later."""
    virtual_network: values.NetworkName | None = None
    """The name of an existing network, on which you make the cluster's identity a Network
    Contributor. By default, AKS makes one. Cannot change later."""
    virtual_network_resource_group: values.GroupName | None = None
    """Where `virtualNetwork` is. By default, the cluster's group. Cannot change later."""
    subnet: values.NetworkName | None = None
    """The subnet of virtualNetwork for pools that name none. Cannot change later."""
    pod_cidr: Annotated[values.Cidr | None, ADVANCED] = None
    """The pods' IPv4 addresses, with kubenet or overlay. Cannot change later."""
    service_cidr: Annotated[values.Cidr | None, ADVANCED] = None
    """The Services' IPv4 addresses. Cannot change later."""
    dns_service_ip: Annotated[values.Ip | None, ADVANCED] = None
    """By default, the tenth address of serviceCidr. Cannot change later."""
    docker_bridge_cidr: Annotated[str | None, Form(hidden=True)] = None
    """Refused: AKS no longer has a Docker bridge."""
    outbound_type: Annotated[Outbound | None, ADVANCED] = None
    """How traffic leaves the cluster. Cannot change later."""
    load_balancer_sku: Annotated[BalancerSku | None, ADVANCED] = None
    """By default, standard. Only an imported cluster can have basic. Cannot change later."""

    private_cluster: Annotated[bool | None, Form(section="access", essential=True)] = None
    """Give the API server only an address inside the network, which Boatyard must then reach.
    Cannot change later."""
    private_dns_zone: Annotated[values.DnsZone | None, ACCESS] = None
    """For a private cluster: system, none, or the resource id of a zone. Cannot change later."""
    authorized_ip_ranges: Annotated[
        list[values.Range] | None, Form(section="access", essential=True)
    ] = None
    """Who may reach a public API server. Include Boatyard's address. An empty list admits
    everyone."""
    entra: Annotated[Entra | None, Form(section="access", essential=True, label="Entra ID")] = None
    """Sign in to Kubernetes through Entra ID. It cannot be turned off again."""
    disable_local_accounts: Annotated[bool | None, ACCESS] = None
    """Turn the administrator's certificate off. Needs entra."""

    upgrade_channel: Channel | None = None
    """Let AKS upgrade the cluster by itself."""
    node_os_upgrade_channel: OsChannel | None = None
    """How AKS patches the nodes' operating system by itself."""
    http_application_routing: Annotated[bool | None, ADVANCED] = None
    """The older ingress add-on."""
    monitoring: Annotated[bool | None, ADVANCED] = None
    """Send logs and metrics to a Log Analytics workspace."""
    log_analytics_workspace_group: Annotated[values.GroupName | None, ADVANCED] = None
    """The workspace's resource group. By default, the cluster's."""
    log_analytics_workspace_name: Annotated[values.WorkspaceName | None, ADVANCED] = None
    """Made if it is absent. By default, the cluster's name and `-logs`."""

    @field_validator("docker_bridge_cidr")
    @classmethod
    def _no_docker_bridge(cls, value: str | None) -> None:
        if value is not None:
            raise Invalid("AKS no longer has a Docker bridge, or a range for it", "remove the key")


class AksPoolConfig(PoolConfig):
    mode: Annotated[Mode | None, ESSENTIAL] = None
    """System pools run AKS's own pods. If no pool says System, the first that can be is."""
    vm_size: values.VmSize | None = None
    """Such as Standard_D4s_v5. By default, AKS chooses. Cannot change later."""
    os_type: OsType | None = None
    """Windows needs an imported cluster that has a Windows profile. Cannot change later."""
    os_sku: Annotated[str, Field(pattern=r"^[A-Za-z0-9]+$")] | None = None
    """The node image, such as Ubuntu or AzureLinux. A change reimages the nodes."""
    os_disk_size_gb: Annotated[int, Field(ge=30, le=2048)] | None = None
    """By default, what suits the vmSize. Cannot change later."""
    os_disk_type: DiskType | None = None
    """By default Ephemeral, where the vmSize has room. Cannot change later."""
    max_pods: Annotated[int, Field(ge=10, le=250)] | None = None
    """The most pods on each node. By default, AKS chooses. Cannot change later."""
    vnet_subnet_id: values.SubnetId | None = None
    """The resource id of the pool's subnet. By default, the cluster's. Cannot change later."""
    spot: bool | None = None
    """Use spare capacity, which Azure may take back. AKS adds its own label and NoSchedule taint,
    so leave those out. Cannot change later."""
    spot_max_price: values.Price | None = None
    """US dollars an hour, or -1 for up to the usual price. Cannot change later."""
    spot_eviction_policy: Eviction | None = None
    """What becomes of a machine that Azure takes back. Cannot change later."""
    drain_timeout_minutes: Annotated[int, Field(ge=1, le=1440)] | None = None
    """How long AKS waits for a node to drain before it fails an upgrade. By default, 30."""
    node_soak_minutes: Annotated[int, Field(ge=0, le=30)] | None = None
    """How long AKS waits after each node of an upgrade."""
    tags: values.Tags | None = None
    """All the tags of the pool and its scale set, besides Boatyard's own."""
