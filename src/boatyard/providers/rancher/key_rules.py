"""Which keys a spec may pass on. The programs skip one that they do not know, so a typo would
otherwise go unnoticed."""

import re
from collections.abc import Iterable, Iterator

from boatyard.providers.hosts.checks import CONFIG
from boatyard.providers.rancher.config import Config, NodeConfig
from boatyard.providers.rancher.flavour import Flavour
from boatyard.providers.rancher.settings import Settings
from boatyard.spec import Problem
from boatyard.spec.problems import KeyPath, nearest

OURS = "Boatyard sets this itself, or relies on its default."
_TYPED = {
    "the pool's roles": "disable-etcd disable-apiserver disable-controller-manager",
    "the pool's labels": "node-label",
    "the pool's taints": "node-taint",
    "registration": "server",
    "dataDir": "data-dir",
    "network": "cluster-cidr service-cidr cluster-domain node-ip",
    "tlsNames": "tls-san",
    "cni": "cni",
    "ingress": "ingress-controller",
    "disable": "disable disable-kube-proxy disable-scheduler disable-cloud-controller "
    "disable-network-policy disable-helm-controller",
    "datastore": "datastore-endpoint datastore-cafile datastore-certfile datastore-keyfile",
    "secretsEncryption": "secrets-encryption secrets-encryption-provider",
    "cloudProvider": "cloud-provider-name cloud-provider-config",
    "registries": "private-registry",
    "cis": "profile",
    "kubelet.extraArgs": "kubelet-arg",
    "kubeProxy.extraArgs": "kube-proxy-arg",
    "apiServer.extraArgs": "kube-apiserver-arg",
    "controllerManager.extraArgs": "kube-controller-manager-arg kube-controller-arg",
    "scheduler.extraArgs": "kube-scheduler-arg",
    "cloudController.extraArgs": "kube-cloud-controller-manager-arg kube-cloud-controller-arg",
    "etcd.extraArgs": "etcd-arg",
}
TYPED = {key: setting for setting, keys in _TYPED.items() for key in keys.split()}
RESERVED = (
    *("token", "token-file", "agent-token", "agent-token-file", "config", "cluster-init"),
    *("cluster-reset", "cluster-reset-restore-path", "node-name", "with-node-id", "rootless"),
    *("node-name-from-cloud-provider-metadata", "disable-agent", "https-listen-port"),
    *("supervisor-port", "apiserver-port", "bind-address", "log", "cluster-secret"),
)
EXTENSIBLE = re.compile(r"(disable|tls-san|[\w-]+-arg)\+")
SECRET = ("etcd-s3-secret-key", "etcd-s3-session-token", "vpn-auth")
CRITICAL = (
    *("cluster-dns", "egress-selector-mode", "embedded-registry", "supervisor-metrics"),
    *("flannel-backend", "flannel-ipv6-masq", "flannel-external-ip"),
)
"""All servers must agree on them."""
RESERVED_VARIABLE = re.compile(
    r"(RKE2|K3S)_(URL|(AGENT_)?TOKEN\w*|CONFIG_FILE|DATA_DIR|CLUSTER_\w+)"
)
RESERVED_FLAGS = {
    "apiServer": ("secure-port", "etcd-servers", "service-cluster-ip-range"),
    "controllerManager": ("secure-port", "cluster-cidr", "service-cluster-ip-range"),
    "scheduler": ("secure-port",),
    "etcd": ("name", "data-dir", "listen-client-urls", "listen-peer-urls", "force-new-cluster"),
    "kubelet": ("hostname-override", "healthz-port", "node-labels", "register-with-taints"),
}


def of_cluster(flavour: Flavour, config: Config) -> Iterator[Problem]:
    known = flavour.keys(server=True) | flavour.keys(server=False)
    yield from _layer(CONFIG, config, flavour, known)
    for number, selected in enumerate(config.by_selector):
        yield from _layer((*CONFIG, "bySelector", number), selected, flavour, known)
    parts = config.model_dump(include={"api_server", "controller_manager", "scheduler", "etcd"})
    for part, given in parts.items():
        yield from _flags((*CONFIG, part), given["extraArgs"])


def of_pool(path: KeyPath, settings: Settings) -> Iterator[Problem]:
    flavour = settings.flavour
    yield from _layer(path, settings.own, flavour, flavour.keys(server=settings.server))


def _layer(
    path: KeyPath, layer: NodeConfig, flavour: Flavour, known: frozenset[str]
) -> Iterator[Problem]:
    for part, given in (("options", layer.options), ("uncheckedOptions", layer.unchecked_options)):
        for key, value in given.items():
            name, at = key.rstrip("+"), (*path, part, key)
            if name in RESERVED:
                yield Problem(at, OURS, "Remove this key.")
            elif part == "options" and name not in known:
                yield _unknown(at, name, flavour, known)
            elif name in TYPED and not EXTENSIBLE.fullmatch(key):
                yield Problem(at, "this has a setting of its own.", f"Use {TYPED[name]}.")
            elif name in SECRET and not isinstance(value, dict):
                advice = "Store it as a credential of type secret, and write {credential: NAME}."
                yield Problem(at, "a spec holds no secrets.", advice)
            elif name in CRITICAL and (path, part) != (CONFIG, "options"):
                yield Problem(
                    at, "all servers must agree on it.", "Move it to spec.config.options."
                )
    yield from _flags((*path, "kubelet"), layer.kubelet.extra_args)
    for name, value in layer.environment.items():
        at = (*path, "environment", name)
        if RESERVED_VARIABLE.fullmatch(name):
            yield Problem(at, OURS, "Remove this variable.")
        elif isinstance(value, str) and re.search(r"://[^/\s]*:[^/\s]*@", value):
            advice = "Store it as a credential of type secret, and write {credential: NAME}."
            yield Problem(at, "the URL holds a password.", advice)
    ours = (f"{flavour.etc}/{name}" for name in ("config.yaml", "registries.yaml", "boatyard/"))
    taken = (*ours, "/var/lib/boatyard/", "/etc/rancher/node/")
    for number, file in enumerate(layer.files):
        if file.path.startswith(taken):
            advice = "Use options or registries, or choose another path."
            yield Problem((*path, "files", number, "path"), "Boatyard writes there itself.", advice)


def _unknown(at: KeyPath, name: str, flavour: Flavour, known: frozenset[str]) -> Problem:
    for server, others in ((True, "servers"), (False, "workers")):
        if name in flavour.keys(server=server):
            return Problem(at, f"only {others} have this key.", "Move it to spec.config.options.")
    close = nearest(name, known)
    newer = "A key that is newer than Boatyard goes under uncheckedOptions."
    advice = f"Did you mean '{close}'? {newer}" if close else newer
    return Problem(at, f"{flavour.title} has no such key.", advice)


def _flags(path: KeyPath, given: Iterable[str]) -> Iterator[Problem]:
    for name in given:
        if name in RESERVED_FLAGS[str(path[-1])]:
            yield Problem((*path, "extraArgs", name), OURS, "Remove this key.")
