"""What a release of K3s does not have yet, or has no longer. A server skips a key that it does
not know, and an old agent dies of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from boatyard.model.plan import Finding
from boatyard.providers.hosts.checks import CONFIG
from boatyard.providers.hosts.config import networks
from boatyard.providers.rancher.config import NodeConfig
from boatyard.providers.rancher.flavour import K3S, first_after
from boatyard.providers.rancher.settings import Settings, as_list
from boatyard.spec import Cluster, Problem
from boatyard.spec.problems import KeyPath
from boatyard.spec.values import Version

_FIRSTS = {
    "egress-selector-mode": "1.23.7",
    "enable-pprof flannel-cni-conf servicelb-namespace": "1.23.8 1.24.2",
    "docker": "1.23.0 1.24.4",
    "flannel-external-ip": "1.23.13 1.24.7 1.25.3",
    "prefer-bundled-bin": "1.23.15 1.24.9 1.25.5",
    "vpn-auth vpn-auth-file": "1.25.11 1.26.6 1.27.3",
    "helm-job-image": "1.24.16 1.25.12 1.26.7 1.27.4",
    "tls-san-security": "1.24.17 1.25.13 1.26.8 1.27.5 1.28.1",
    "image-service-endpoint": "1.26.10 1.27.7 1.28.3",
    "disable-apiserver-lb": "1.25.16 1.26.11 1.27.8 1.28.4",
    "default-runtime": "1.26.12 1.27.9 1.28.5",
    "disable-default-registry-endpoint embedded-registry": "1.26.13 1.27.10 1.28.6 1.29.1",
    "kine-tls": "1.27.13 1.28.9 1.29.4",
    "supervisor-metrics write-kubeconfig-group": "1.27.15 1.28.11 1.29.6 1.30.2",
    "etcd-s3-config-secret etcd-s3-proxy": "1.29.7",
    "nonroot-devices": "1.29.11",
    "apiserver-bind-address node-external-dns node-internal-dns": "1.29.12",
    "etcd-s3-session-token": "1.29.14",
    "etcd-snapshot-reconcile-interval": "1.29.15",
}
FIRSTS = {key: firsts.split() for keys, firsts in _FIRSTS.items() for key in keys.split()}
"""As `first_after` reads them. Keys that came after 1.29 are not among them."""
FIRSTS_OF_AGENTS = FIRSTS | {"enable-pprof": FIRSTS["supervisor-metrics"]}
IPV6_FIRST = ("1.26.10", "1.27.7", "1.28.3")
"""Until these, a cluster with both families listens on IPv4's loopback, whatever their order."""
ANY_DATA_DIR = ("1.31.0",)
"""Until this, k3s-killall.sh finds containers only by a `k3s/data/` in their shim's path."""
TOGETHER = (
    "To move a running cluster to that, release it, change all of its servers together, and adopt "
    "it again."
)
GONE_KEYS = {
    "no-flannel": ("1.24", f"Use `cni: none`. {TOGETHER}"),
    "no-deploy": ("1.25", "Use disable."),
    "disable-selinux": ("1.26", "Remove this key."),
}
GONE_BACKENDS = {"wireguard": "1.26", "ipsec": "1.27"}


@dataclass(frozen=True)
class Need:
    path: KeyPath
    what: str
    firsts: Sequence[str]
    otherwise: str = ""


def problems(cluster: Cluster) -> Iterator[Problem]:
    found: list[Problem] = []
    for number, pool in enumerate(cluster.spec.pools):
        if wish := pool.version or cluster.spec.version:
            settings, version = Settings.of(cluster, pool), Version.parse(wish)
            found += (*_too_new(settings, number, version), *_gone(settings, number, version))
    yield from dict.fromkeys(found)


def objections(before: Cluster, after: Cluster) -> Iterator[Finding]:
    """An upgrade gives the nodes their new settings with the first minor on its way."""
    if not (before.spec.version and after.spec.version):
        return
    was = Version.parse(before.spec.version)
    hop = Version(was.major, was.minor + 1)
    if hop.series >= Version.parse(after.spec.version).series:
        return
    lacking = {
        need.what
        for number, pool in enumerate(after.spec.pools)
        for need in _needs(Settings.of(after, pool), number)
        if first_after(hop, need.firsts)
    }
    for what in sorted(lacking):
        yield Finding(
            id="setting-too-new",
            evidence=f"The upgrade passes through K3s {hop}, which has no {what}.",
            remedy="Upgrade without that first, and then add it.",
        )


def not_deployed(cluster: Cluster) -> set[str]:
    """What the servers leave out by `no-deploy`, for which `disable` can stand in on one server
    at a time."""
    found: set[str] = set()
    for settings in (Settings.of(cluster, pool) for pool in cluster.spec.pools):
        if settings.server and settings.flavour is K3S:
            given = (settings.options.get(key, []) for key in ("no-deploy", "no-deploy+"))
            listed = ",".join(str(each) for value in given for each in as_list(value))
            found |= set(listed.replace(",", " ").split())
    return found


def _too_new(settings: Settings, number: int, version: Version) -> Iterator[Problem]:
    for need in _needs(settings, number):
        if first := first_after(version, need.firsts):
            advice = f"It came with {first}. {need.otherwise}".strip()
            yield Problem(need.path, f"K3s {version} has no {need.what} yet.", advice)


def _needs(settings: Settings, number: int) -> Iterator[Need]:
    known = K3S.keys(server=settings.server)
    firsts, whose = (FIRSTS, "") if settings.server else (FIRSTS_OF_AGENTS, " for workers")
    for path, layer in _layers(settings, number):
        for key in layer.options:
            if (name := key.rstrip("+")) in firsts and name in known:
                what = f"key {name}{whose * (firsts[name] != FIRSTS[name])}"
                yield Need((*path, "options", key), what, firsts[name])
    if [each.version for each in networks(settings.config.network.service_cidr)] == [6, 4]:
        at = (*CONFIG, "network", "serviceCidr")
        yield Need(at, "dual stack with IPv6 first", IPV6_FIRST, "Or put the IPv4 ranges first.")
    if not settings.data.rstrip("/").endswith("/k3s"):
        what = "way to stop the containers of such a data directory"
        yield Need((*CONFIG, "dataDir"), what, ANY_DATA_DIR, "Or use a path that ends in /k3s.")


def _gone(settings: Settings, number: int, version: Version) -> Iterator[Problem]:
    for path, layer in _layers(settings, number):
        for key in layer.unchecked_options:
            end, advice = GONE_KEYS.get(key.rstrip("+"), (None, ""))
            if end and version.series >= Version.parse(end).series:
                at = (*path, "uncheckedOptions", key)
                yield Problem(at, f"K3s dropped this key in {end}.", advice)
    backend = str(settings.config.options.get("flannel-backend"))
    if (end := GONE_BACKENDS.get(backend)) and version.series >= Version.parse(end).series:
        yield Problem(
            (*CONFIG, "options", "flannel-backend"),
            f"K3s dropped the backend {backend} in {end}.",
            f"Use wireguard-native. {TOGETHER}",
        )


def _layers(settings: Settings, number: int) -> Iterator[tuple[KeyPath, NodeConfig]]:
    yield CONFIG, settings.config
    for index, selected in enumerate(settings.config.by_selector):
        if selected in settings.layers:
            yield (*CONFIG, "bySelector", index), selected
    yield ("spec", "pools", number, "config"), settings.own
