"""What a spec can say to the `rke2` and `k3s` providers."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from boatyard.providers.hosts import config as hosts
from boatyard.providers.hosts import values as common
from boatyard.providers.rancher import values
from boatyard.releases import settings
from boatyard.spec.certificates import Certificate
from boatyard.spec.labels import Selector
from boatyard.spec.marks import ACCESS, ADVANCED, LONG, Form
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName
from boatyard.spec.values import AbsolutePath, Choice, Name, Section, unique


class Reference(Section):
    credential: CredentialName
    """The name of a stored credential."""


class Source(settings.Source):
    preloaded: AbsolutePath | None = None
    """An air-gap folder that is on every host already, as from a node image."""
    checksums: list[common.Checksum] = Field(default_factory=list)
    """If given, the SHA-256 of each release's sha256sum-ARCH.txt must be among them."""

    @model_validator(mode="after")
    def _only(self) -> Self:
        if self.preloaded and (self.folder or self.mirror):
            raise Invalid("there are two sources", "keep one of folder, mirror and preloaded")
        return self


class Method(Choice):
    ENDPOINT = "control-plane-endpoint"
    ADDRESS = "address"
    INTERNAL_FIRST = "internal-first"
    INTERNAL = "internal-only-ips"
    EXTERNAL = "external-only-ips"


class Registration(Section):
    """Where a node asks to join."""

    method: Method | None = None
    """By default the endpoint if that is a virtual IP, or else internal-first."""
    address: common.Address | None = None
    """For the method `address`: a name or an address that leads to the servers' join port."""

    @model_validator(mode="after")
    def _together(self) -> Self:
        if bool(self.address) != (self.method is Method.ADDRESS):
            raise Invalid("an address goes with `method: address`", "give both, or neither")
        return self


class DirectEndpoint(Section):
    """Another way to the API, which the kubeconfig offers as a second context."""

    address: common.Address
    """A name or an address that leads to the API servers. Their certificate gains it."""
    port: common.Port = hosts.API_PORT
    """Of `address`."""
    ca_certificate: Certificate | None = None
    """If a proxy there ends TLS with its own certificate: the authority of that, as PEM."""


class Network(hosts.Network):
    pod_cidr: common.Ranges = "10.42.0.0/16"
    """The pods' addresses. For dual stack, two ranges with a comma. Cannot change later."""
    service_cidr: common.Ranges = "10.43.0.0/16"
    """The Services' addresses. For dual stack, two ranges with a comma. Cannot change later."""


class Component(Section):
    extra_args: common.Arguments = Field(default_factory=dict)
    """Flags, by name without dashes."""


class Level(Choice):
    PRIVILEGED = "privileged"
    BASELINE = "baseline"
    RESTRICTED = "restricted"


class PodSecurity(Section):
    enforce: Level
    """Pods that break this standard are refused, unless their namespace's labels set another."""
    audit: Level | None = None
    """Pods that break this one are noted in the audit log. By default, as `enforce`."""
    warn: Level | None = None
    """Pods that break this one draw a warning. By default, as `enforce`."""
    exempt_namespaces: list[Name] = Field(default_factory=list)
    """Besides those of the cluster's own components."""
    exempt_users: list[str] = Field(default_factory=list)
    """Whose requests are not checked."""
    exempt_runtime_classes: list[Name] = Field(default_factory=list)
    """Pods with one of these RuntimeClasses are not checked."""


class Encryption(Choice):
    AESCBC = "aescbc"
    SECRETBOX = "secretbox"


class CloudProvider(Section):
    name: str
    """`external`, or for RKE2 also `rancher-vsphere`, `harvester` or `ovirt`. Cannot change
    later."""
    config: Reference | None = None
    """A credential of type secret that holds its configuration file."""


class Mirror(Section):
    endpoints: list[settings.Url] = Field(default_factory=list)
    """The URLs to try before the registry itself, in order."""
    rewrite: dict[str, str] = Field(default_factory=dict)
    """By a regular expression on an image's name, its replacement."""


class RegistryAccess(Section):
    credential: Annotated[CredentialName | None, Form(credential="registry")] = None
    """A credential of type registry."""
    ca_certificate: Certificate | None = None
    """What to trust there, as PEM."""
    insecure_skip_verify: bool = False
    """Accept any certificate there."""


class Registries(Section):
    mirrors: dict[values.Registry, Mirror] = Field(default_factory=dict)
    """By registry, where its images are pulled from instead."""
    configs: dict[values.Registry, RegistryAccess] = Field(default_factory=dict)
    """By registry or mirror, how to sign in and what to trust."""


class Ntp(Section):
    servers: list[common.Address] = Field(min_length=1)
    """Names or addresses, for the host's chrony or systemd-timesyncd."""


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise Invalid("the text holds a NUL character", "remove it")
    return text


class File(Section):
    path: values.FilePath
    """Where it goes on the host. If it is dropped, what it replaced comes back."""
    content: Annotated[Annotated[str, AfterValidator(_no_nul)] | None, LONG] = None
    """Its text. Give this or `credential`."""
    credential: Annotated[CredentialName | None, Form(credential="secret")] = None
    """A credential of type secret that holds the content."""
    mode: values.Mode | None = None
    """By default 0644, or 0600 for a secret."""
    owner: values.Owner | None = None
    """USER or USER:GROUP. By default, root."""
    restart: bool = True
    """A change drains the node and restarts its service."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.content is None) == (self.credential is None):
            raise Invalid("a file has a content or a credential", "give exactly one")
        return self


class System(Choice):
    LINUX = "linux"
    WINDOWS = "windows"


DISTINCT_FILES = unique("path", lambda file: f"file '{file.path}'", "keep one")


class NodeConfig(Section):
    """For the cluster, by selector, and for a pool. A later key wins, and commands add up."""

    options: Annotated[dict[values.Key, values.Option], ADVANCED] = Field(default_factory=dict)
    """Keys of config.yaml. One that ends in + adds to a list."""
    unchecked_options: Annotated[dict[values.Key, values.Option], ADVANCED] = Field(
        default_factory=dict
    )
    """The same, for keys that are newer than Boatyard's list."""
    kubelet: Annotated[Component, ADVANCED] = Component()
    """Its flags. A change rolls the pools that it reaches."""
    kube_proxy: Annotated[Component, ADVANCED] = Component()
    """Its flags. A change rolls the pools that it reaches."""
    environment: Annotated[dict[values.VariableName, values.Variable], ADVANCED] = Field(
        default_factory=dict
    )
    """For the service, and so for its containerd and kubelet."""
    files: Annotated[list[File], DISTINCT_FILES, ADVANCED] = Field(default_factory=list)
    """Written to each host before the service starts."""
    pre_install: Annotated[list[common.Script], ADVANCED] = Field(default_factory=list)
    """Shell commands, run as root before anything is installed."""
    post_install: Annotated[list[common.Script], ADVANCED] = Field(default_factory=list)
    """Shell commands, run as root once the node is healthy."""


class PoolConfig(NodeConfig):
    os: System = System.LINUX
    """Only linux works: windows is refused."""


class Selected(NodeConfig):
    selector: Selector
    """Of a pool's labels, and of node-role.kubernetes.io/ROLE=true for each of its roles."""


class Config(NodeConfig):
    channel: Annotated[values.Channel | None, Form(choices=("stable", "latest"))] = None
    """`stable`, `latest` or a minor such as v1.33. Followed by every apply, while the spec has no
    version."""
    source: Source = Source()
    """Where the release files come from. By default, upstream."""
    endpoint: Annotated[hosts.Endpoint | None, Form(section="access", essential=True)] = None
    """Where clients reach the API. By default, at one of the control-plane nodes."""
    direct_endpoint: Annotated[DirectEndpoint | None, ACCESS] = None
    """Another way to the API, which the kubeconfig offers as a second context."""
    registration: Annotated[Registration, ACCESS] = Registration()
    """Where nodes ask to join. A change counts from a node's next start."""
    api_access: Annotated[hosts.ApiAccess, ACCESS] = hosts.ApiAccess.AUTO
    """How Boatyard reaches the API: at the endpoint, through a host, or whichever answers."""
    tls_names: Annotated[list[common.CertificateName], ACCESS] = Field(default_factory=list)
    """More names and addresses for the API's certificate."""
    datastore: Reference | None = None
    """A credential of type datastore, in place of nodes with the etcd role. Cannot be added or
    removed later."""
    data_dir: values.DataDir | None = None
    """By default /var/lib/rancher/rke2 or /var/lib/rancher/k3s. It is emptied when the node leaves.
    Cannot change later."""
    network: Network = Network()
    """The address ranges of pods and services."""
    cni: Annotated[
        str | None,
        Form(
            section="advanced",
            essential=True,
            choices=("canal", "calico", "cilium", "flannel", "none"),
        ),
    ] = None
    """For RKE2 canal, the default, calico, cilium, flannel or none. For K3s flannel, the default,
    or none. Cannot change later."""
    multus: Annotated[bool, ADVANCED] = False
    """Put Multus in front of the CNI. RKE2 only."""
    ingress: Annotated[str | None, ADVANCED] = None
    """traefik, none, or for RKE2 ingress-nginx. By default, the release's own choice."""
    disable: Annotated[list[str], ADVANCED] = Field(default_factory=list)
    """Packaged components, or kube-proxy, scheduler or cloud-controller."""
    api_server: Annotated[Component, ADVANCED] = Component()
    """Its flags. A change rolls the nodes that run it."""
    controller_manager: Annotated[Component, ADVANCED] = Component()
    """Its flags. A change rolls the nodes that run it."""
    scheduler: Annotated[Component, ADVANCED] = Component()
    """Its flags. A change rolls the nodes that run it."""
    cloud_controller: Annotated[Component, ADVANCED] = Component()
    """Its flags. A change rolls the nodes that run it."""
    etcd: Annotated[Component, ADVANCED] = Component()
    """Its flags. A change rolls the nodes that run it."""
    cis: Annotated[bool, ACCESS] = False
    """RKE2's CIS profile, with the user and kernel settings that it needs."""
    pod_security: Annotated[PodSecurity | None, ACCESS] = None
    """The cluster's defaults for Pod Security admission. A change rolls the control plane."""
    audit_policy: Annotated[values.AuditPolicy | None, ACCESS] = None
    """The API server's audit policy, as YAML text. A change rolls the control plane."""
    secrets_encryption: Annotated[Encryption | None, ACCESS] = None
    """The cipher for Secrets in etcd. By default aescbc for RKE2, and none for K3s. Cannot change
    later."""
    cloud_provider: Annotated[CloudProvider | None, ADVANCED] = None
    """The cloud's controller that the nodes expect. A change rolls all nodes."""
    registries: Annotated[Registries, ADVANCED] = Registries()
    """Mirrors and logins for image pulls. A change rolls all nodes."""
    proxy: Annotated[hosts.Proxy, ADVANCED] = hosts.Proxy()
    """How nodes reach the outside. Add the nodes' own range to `noProxy`. A change rolls all
    nodes."""
    ntp: Annotated[Ntp | None, ADVANCED] = None
    """Where the hosts get the time. By default, they are left as they are."""
    manifests: Annotated[dict[Name, common.Manifest], ADVANCED] = Field(default_factory=dict)
    """By a name of your choice, text that the servers apply."""
    chart_values: Annotated[dict[Name, values.ChartValues], ADVANCED] = Field(default_factory=dict)
    """By the name of a packaged chart, its values as a mapping or as YAML text."""
    by_selector: Annotated[list[Selected], ADVANCED] = Field(default_factory=list)
    """Settings for the pools that a selector picks, laid over the cluster's and under a pool's
    own."""
    generation: Annotated[int, ADVANCED] = 0
    """Change it to roll every node, as after a credential has been updated."""
