"""The settings of a node's kubelet and containerd."""

import tomllib
from dataclasses import dataclass

from boatyard.errors import Refused
from boatyard.providers.hosts.adoption.adopter import Tree
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.hosts.adoption.units import Unit, flags
from boatyard.providers.hosts.adoption.views import pruned
from boatyard.providers.hosts.config import merged
from boatyard.providers.kubeadm.services import RESOLVED

KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
KUBEADM_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
OF_KUBEADM = ("container-runtime-endpoint", "pod-infra-container-image")
OF_THE_NODE = (
    *("config", "kubeconfig", "bootstrap-kubeconfig", "hostname-override", "node-ip"),
    *("node-labels", "register-with-taints", "provider-id", "cgroup-driver", *OF_KUBEADM),
)
USUAL_FOLDERS = {"root": "/var/lib/containerd", "state": "/run/containerd"}
CRI = "io.containerd.grpc.v1.cri"


def telling(config: Tree) -> Tree:
    """A KubeletConfiguration without what kubeadm and Boatyard fill in."""
    found: Tree = pruned(config | {"logging": pruned(config.get("logging"), 0)}, "0s")
    for name in ("apiVersion", "kind", "containerRuntimeEndpoint", "providerID"):
        found.pop(name, None)
    if found.get("resolvConf") == RESOLVED:
        del found["resolvConf"]
    return found


def beyond(config: Tree, base: Tree) -> Tree:
    parts = {
        key: beyond(value, base[key]) if isinstance(base.get(key), dict) else value
        for key, value in config.items()
        if value != base.get(key)
    }
    return {key: value for key, value in parts.items() if value != {}}


@dataclass(frozen=True)
class Services:
    seen: Seen

    @property
    def kubelet(self) -> Unit:
        return Unit(self.seen, "kubelet")

    @property
    def containerd(self) -> Unit:
        return Unit(self.seen, "containerd")

    @property
    def flags(self) -> dict[str, str]:
        return dict(flags(self.kubelet.command))

    @property
    def kubelet_args(self) -> dict[str, str]:
        return {name: value for name, value in self.flags.items() if name not in OF_THE_NODE}

    @property
    def kubelet_config(self) -> Tree:
        self.seen.needs(KUBELET_CONFIG)
        found = self.seen.mapping(KUBELET_CONFIG)
        driver = self.flags.get("cgroup-driver") or found.get("cgroupDriver") or "cgroupfs"
        return telling(found | {"cgroupDriver": driver})

    @property
    def socket(self) -> str:
        configured = self.seen.mapping(KUBELET_CONFIG).get("containerRuntimeEndpoint")
        return str(self.flags.get("container-runtime-endpoint") or configured or "")

    @property
    def containerd_config(self) -> Tree:
        try:
            found = tomllib.loads(self.seen.files.get(CONTAINERD_CONFIG, ""))
        except tomllib.TOMLDecodeError:
            raise Refused(f"{CONTAINERD_CONFIG} on {self.seen.name} is no TOML. Mend it.") from None
        return {key: value for key, value in found.items() if USUAL_FOLDERS.get(key) != value}

    @property
    def containerd_for_a_spec(self) -> Tree:
        """With no password of a registry, and no folder that a spec may not move."""
        found = {k: v for k, v in self.containerd_config.items() if k not in USUAL_FOLDERS}
        for plugin in found.get("plugins", {}).values():
            registry = plugin.get("registry", {})
            for access in registry.get("configs", {}).values():
                access.pop("auth", None)
            for name in ("auths", "headers"):
                registry.pop(name, None)
        registry = found.get("plugins", {}).get(CRI, {}).get("registry", {})
        # containerd refuses these beside the folder that Boatyard would name.
        if (registry.get("mirrors") or registry.get("configs")) and "config_path" not in registry:
            return merged(found, {"plugins": {CRI: {"registry": {"config_path": ""}}}})
        return found

    @property
    def proxy(self) -> Tree:
        given = {name.upper(): value for name, value in self.containerd.environment.items()}
        direct = [each.strip() for each in given.get("NO_PROXY", "").split(",") if each.strip()]
        return {
            "http": given.get("HTTP_PROXY"),
            "https": given.get("HTTPS_PROXY"),
            "noProxy": direct,
        }
