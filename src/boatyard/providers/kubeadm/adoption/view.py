"""What a node runs with, and what a spec would give it, under the same names."""

import contextlib
from dataclasses import dataclass, field
from ipaddress import ip_address

from boatyard.errors import Refused
from boatyard.providers.hosts.adoption.adopter import Resident, Tree
from boatyard.providers.hosts.adoption.units import flags
from boatyard.providers.hosts.adoption.views import SPARE, View, flat, of_environment, pruned, word
from boatyard.providers.hosts.config import API_PORT, merged, networks, place
from boatyard.providers.kubeadm import documents, services
from boatyard.providers.kubeadm.adoption.control_plane import (
    PARTS,
    StaticPod,
    certificate_names,
    unusual,
)
from boatyard.providers.kubeadm.adoption.node import CONTAINERD_CONFIG, Services, telling
from boatyard.providers.kubeadm.config import PatchTarget
from boatyard.providers.kubeadm.paths import ENCRYPTION, PKI
from boatyard.providers.kubeadm.settings import Settings

FIXED = (
    *("endpoint", "virtual IP", "the node's address (see network.nodeCidr)", "network.podCidr"),
    *("network.serviceCidr", "network.dnsDomain", "etcd data-dir", "kubelet root-dir"),
    *("kube-apiserver encryption-provider-config", "containerd.root", "containerd.state"),
)
ADDRESS = FIXED[2]
CARRIED = (
    *("apiVersion", "kind", "clusterName", "kubernetesVersion", "controlPlaneEndpoint"),
    *("imageRepository", "networking", "apiServer", "controllerManager", "scheduler", "proxy"),
)
USUAL = {
    "kubeadm.certificatesDir": PKI,
    "kubeadm.encryptionAlgorithm": "RSA-2048",
    "kubeadm.certificateValidityPeriod": "8760h0m0s",
    "kubeadm.caCertificateValidityPeriod": "87600h0m0s",
}
ELSEWHERE = tuple(
    f"kubeadm.{name}"
    for name in ("dns.disabled", *(f"etcd.local.{n}" for n in ("dataDir", "imageTag", "extra")))
)


@dataclass
class Stored:
    """kubeadm's ClusterConfiguration, and which of its add-ons are there."""

    config: Tree = field(default_factory=dict)
    addons: dict[str, bool] = field(default_factory=dict)
    first_server: str = ""

    @property
    def endpoint(self) -> tuple[str, int]:
        text = self.config.get("controlPlaneEndpoint") or self.first_server
        host, _, port = text.rpartition(":")
        if port.isdecimal() and (":" not in host or host.endswith("]")) and host:
            return host.strip("[]").lower(), int(port)
        return text.strip("[]").lower(), API_PORT

    @property
    def network(self) -> dict[str, str]:
        given = self.config.get("networking", {})
        return {
            "podCidr": given.get("podSubnet", ""),
            "serviceCidr": given.get("serviceSubnet", "10.96.0.0/12"),
            "dnsDomain": given.get("dnsDomain", "cluster.local"),
        }

    @property
    def images(self) -> dict[str, str]:
        return {
            "repository": self.config.get("imageRepository", "registry.k8s.io"),
            "etcdTag": self.config.get("etcd", {}).get("local", {}).get("imageTag", ""),
        }

    def extra_args(self, pod: StaticPod) -> dict[str, str]:
        found = unusual(pod.component, pod.flags, self.network["dnsDomain"])
        # With no pod range kubeadm leaves this off, and Boatyard always gives one.
        if pod.component == "kube-controller-manager" and not self.network["podCidr"]:
            found.setdefault("allocate-node-cidrs", "false")
        return found

    def cert_names(self, resident: Resident) -> set[str]:
        ranges = networks(self.network["serviceCidr"])
        usual = {resident.name, self.endpoint[0], *(str(each[1]) for each in ranges)}
        return certificate_names(resident.seen) - usual


def live(stored: Stored, resident: Resident, settings: Settings) -> View:
    node, seen = Services(resident.seen), resident.seen
    view = {"endpoint": place(*stored.endpoint), ADDRESS: "".join(resident.addresses[:1])}
    view |= flat("network", stored.network) | flat("images", stored.images)
    if not stored.network["podCidr"]:
        view["network.podCidr"] = settings.config.network.pod_cidr
    view |= flat("kubelet", node.kubelet_config)
    view |= {f"kubelet {name}": value for name, value in node.kubelet_args.items()}
    view |= flat("containerd", node.containerd_config)
    given = flags(node.containerd.command)
    view |= {f"containerd {name}": value for name, value in given if value != CONTAINERD_CONFIG}
    view |= of_environment("containerd's variable", node.containerd.environment)
    own = {k: v for k, v in node.kubelet.environment.items() if not _holds_flags(k)}
    view |= of_environment("the kubelet's variable", own)
    if not settings.control:
        return view
    view |= flat("addons", stored.addons)
    view |= {f"certificate name {name}": SPARE for name in stored.cert_names(resident)}
    for component in PARTS:
        pod = StaticPod(seen, component)
        view |= _component(component, stored.extra_args(pod), pod.volumes)
        # What a patch does cannot be told from here, so one is taken at its word.
        if not settings.patches(PatchTarget(component)):
            view |= {f"{component} {name}": word(value) for name, value in pod.extras.items()}
    rest = flat("kubeadm", pruned({k: v for k, v in stored.config.items() if k not in CARRIED}))
    return view | {
        k: v for k, v in rest.items() if USUAL.get(k) != v and not k.startswith(ELSEWHERE)
    }


def wanted(settings: Settings, resident: Resident) -> View:
    config, network, seen = settings.config, settings.config.network, resident.seen
    view = {"endpoint": config.endpoint.place, ADDRESS: _address(settings, resident)}
    view |= flat("network", network.model_dump(exclude={"node_cidr"}))
    view |= flat("images", config.images.model_dump() | {"etcdTag": config.images.etcd_tag or ""})
    view |= flat("kubelet", telling(merged(documents.kubelet(config), settings.kubelet_config)))
    view |= {f"kubelet {name}": value for name, value in settings.kubelet_args.items()}
    # Boatyard's own defaults count only where the host says otherwise.
    has = flat("containerd", Services(seen).containerd_config)
    whole = flat("containerd", services.containerd(settings, resident.version))
    view |= {name: value for name, value in whole.items() if name in has}
    asked = flat("containerd", settings.containerd)
    view |= {name: value for name, value in asked.items() if value or name in has}
    view |= of_environment("containerd's variable", services.proxy_variables(config))
    if not settings.control:
        return view
    if Services(seen).kubelet_config.get("fileCheckFrequency") == "2s":
        view.setdefault("kubelet.fileCheckFrequency", "2s")
    view |= flat("addons", config.addons.model_dump())
    view |= {f"certificate name {name}": SPARE for name in config.api_server.cert_names}
    given = config.model_dump()
    for component, part in PARTS.items():
        arguments = given[part]["extraArgs"]
        if component == "kube-apiserver" and config.encryption_at_rest:
            arguments = arguments | {"encryption-provider-config": ENCRYPTION}
        if component == "kube-controller-manager":
            arguments = {"cluster-name": settings.cluster_name} | arguments
        extra = unusual(component, list(arguments.items()), network.dns_domain)
        view |= _component(component, extra, given[part].get("extraVolumes", []))
    return view


def _component(component: str, arguments: dict[str, str], volumes: list[Tree]) -> View:
    view = {f"{component} {name}": value for name, value in arguments.items()}
    return view | {f"{component} volume {each['mountPath']}": word(each) for each in volumes}


def _address(settings: Settings, resident: Resident) -> str:
    config, wiring = settings.config, resident.seen.wiring
    with contextlib.suppress(Refused):
        where = wiring.place(config.network, config.endpoint, None, resident.host.address)
        return str(ip_address(where.address))
    return ""


def _holds_flags(variable: str) -> bool:
    return variable.startswith("KUBELET_") or variable == "REGISTRATION"
