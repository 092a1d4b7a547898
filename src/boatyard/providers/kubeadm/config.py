"""What a spec can say to the `kubeadm` provider."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from boatyard.providers.hosts import values
from boatyard.providers.hosts.config import ApiAccess, Endpoint, Network, Proxy
from boatyard.releases.settings import Source, Url
from boatyard.spec.marks import ACCESS, ADVANCED, Form
from boatyard.spec.problems import Invalid
from boatyard.spec.values import AbsolutePath, Choice, Name, Section


class Cni(Section):
    manifest: values.Manifest | None = None
    """The text of the manifest."""
    url: Url | None = None
    """Where to download it instead."""
    sha256: values.Checksum | None = None
    """Of the file at `url`."""
    installed: bool = False
    """The cluster was adopted with its CNI, which Boatyard leaves alone."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if bool(self.manifest) + bool(self.url) + self.installed != 1:
            raise Invalid("a CNI comes from a manifest or a url", "give exactly one")
        if bool(self.url) != bool(self.sha256):
            raise Invalid("url and sha256 go together", "give the file's SHA-256 with its url")
        return self


class Images(Section):
    repository: values.Repository = "registry.k8s.io"
    """Of the control plane, etcd, CoreDNS, kube-proxy and pause."""
    etcd_tag: values.Tag | None = None
    """By default, the one that kubeadm chooses."""


class Volume(Section):
    name: Name
    """Of the volume in the component's pod."""
    host_path: AbsolutePath
    """A file or a folder on each control-plane host."""
    mount_path: AbsolutePath
    """Where the component sees it."""
    read_only: bool = True
    """False lets the component write there, as for an audit log."""


class Etcd(Section):
    extra_args: values.Arguments = Field(default_factory=dict)
    """Flags, by name without dashes. Those that Boatyard relies on are refused."""


class Component(Etcd):
    extra_volumes: list[Volume] = Field(default_factory=list)
    """Paths of the host to mount in its pod, for the files that its flags name."""


class ApiServer(Component):
    cert_names: list[values.CertificateName] = Field(default_factory=list)
    """More names and addresses for its certificate."""


class Kubelet(Section):
    config: Annotated[dict[str, Any], AfterValidator(values.typed)] = Field(default_factory=dict)
    """Fields of a KubeletConfiguration."""
    extra_args: values.Arguments = Field(default_factory=dict)
    """Flags, by name without dashes. Those that Boatyard relies on are refused."""


class Containerd(Section):
    config: values.Toml | None = None
    """TOML, merged over Boatyard's own config.toml."""


class PatchTarget(Choice):
    API_SERVER = "kube-apiserver"
    CONTROLLER_MANAGER = "kube-controller-manager"
    SCHEDULER = "kube-scheduler"
    ETCD = "etcd"
    KUBELET = "kubeletconfiguration"


class PatchType(Choice):
    STRATEGIC = "strategic"
    MERGE = "merge"
    JSON = "json"


class Patch(Section):
    target: PatchTarget
    """The static pod, or the kubelet's configuration, that it is applied to."""
    type: PatchType = PatchType.STRATEGIC
    """A strategic merge patch, a JSON merge patch, or a JSON patch."""
    patch: values.PatchText
    """As YAML or JSON text."""


class Addons(Section):
    core_dns: bool = True
    """Have kubeadm install CoreDNS. Turning it off deletes it."""
    kube_proxy: bool = True
    """Have kubeadm install kube-proxy. Turning it off deletes it."""


class PoolConfig(Section):
    """A pool's settings are merged over the cluster's, and its lists come after them."""

    kubelet: Annotated[Kubelet, ADVANCED] = Kubelet()
    """Its configuration and flags. A change rolls the pools that it reaches."""
    containerd: Annotated[Containerd, ADVANCED] = Containerd()
    """Its configuration. A change rolls the pools that it reaches."""
    patches: Annotated[list[Patch], ADVANCED] = Field(default_factory=list)
    """For kubeadm to apply to what it writes on each node."""
    pre_install: Annotated[list[values.Script], ADVANCED] = Field(default_factory=list)
    """Shell commands, run as root before anything is installed."""
    post_install: Annotated[list[values.Script], ADVANCED] = Field(default_factory=list)
    """Shell commands, run as root once the node has joined."""
    ignore_preflight_errors: Annotated[list[values.Check], ADVANCED] = Field(default_factory=list)
    """The checks of kubeadm's that may fail, such as NumCPU."""


class Config(PoolConfig):
    endpoint: Annotated[Endpoint, Form(section="access", essential=True)] = (
        Endpoint.model_construct()
    )
    """Where nodes and clients reach the API. Required on SSH hosts; on virtual machines, by default
    the first control-plane node. Cannot change later."""
    api_access: Annotated[ApiAccess, ACCESS] = ApiAccess.AUTO
    """How Boatyard reaches the API: at the endpoint, through a host, or whichever answers."""
    source: Source = Source()
    """Where the release files come from. By default, upstream."""
    cni: Annotated[Cni | None, Form(section="advanced", essential=True)] = None
    """The manifest of the pods' network. Without it, the CNI must be among the add-ons."""
    network: Network = Network()
    """The address ranges of pods and services."""
    images: Images = Images()
    """Where the control plane's images come from."""
    api_server: Annotated[ApiServer, ACCESS] = ApiServer()
    """Its flags, its volumes and the names in its certificate."""
    controller_manager: Annotated[Component, ADVANCED] = Component()
    """Its flags and volumes. A change rolls the control plane."""
    scheduler: Annotated[Component, ADVANCED] = Component()
    """Its flags and volumes. A change rolls the control plane."""
    etcd: Annotated[Etcd, ADVANCED] = Etcd()
    """Its flags. A change rolls the control plane."""
    proxy: Annotated[Proxy, ADVANCED] = Proxy()
    """How nodes reach the outside. A change rolls all nodes."""
    registry_mirrors: Annotated[dict[values.Registry, list[Url]], ADVANCED] = Field(
        default_factory=dict
    )
    """By registry, the mirrors to try before it."""
    encryption_at_rest: Annotated[bool, ACCESS] = False
    """Encrypt Secrets in etcd, with secretbox. Cannot change later."""
    addons: Annotated[Addons, Form(section="advanced", label="Managed add-ons")] = Addons()
    """The two that kubeadm brings itself."""
