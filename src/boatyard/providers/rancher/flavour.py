"""All in which RKE2 and K3s differ, apart from their releases' file names."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources

from boatyard.spec.values import Version


@dataclass(frozen=True)
class Flavour:
    name: str
    title: str
    build: str
    """What stands between a patch and its revision."""
    project: str
    oldest: str
    join_port: int
    server_unit: str
    static_pods: bool
    """Its etcd and control plane outlive its service, and it mounts their files for them."""
    cnis: tuple[str, ...]
    ingresses: tuple[str, ...]
    packaged: tuple[str, ...]
    cloud_providers: tuple[str, ...]

    @property
    def state(self) -> str:
        """Boatyard's own folder on a host. scripts/common.sh says what is in it."""
        return f"/var/lib/boatyard/{self.name}"

    @property
    def etc(self) -> str:
        return f"/etc/rancher/{self.name}"

    def is_too_old(self, version: Version) -> bool:
        return first_after(version, [self.oldest]) is not None

    def keys(self, *, server: bool) -> frozenset[str]:
        return _keys(f"{self.name}-{'server' if server else 'agent'}")


RKE2 = Flavour(
    name="rke2",
    title="RKE2",
    build="+rke2r",
    project="rancher/rke2",
    oldest="1.29",
    join_port=9345,
    server_unit="rke2-server",
    static_pods=True,
    cnis=("canal", "calico", "cilium", "flannel", "none"),
    ingresses=("ingress-nginx", "traefik", "none"),
    packaged=(
        *("rke2-coredns", "rke2-ingress-nginx", "rke2-metrics-server", "rke2-security-responder"),
        *("rke2-snapshot-controller", "rke2-snapshot-controller-crd", "rke2-traefik"),
        *("rke2-snapshot-validation-webhook", "rke2-traefik-crd"),
    ),
    cloud_providers=("external", "harvester", "ovirt", "rancher-vsphere"),
)
K3S = Flavour(
    name="k3s",
    title="K3s",
    build="+k3s",
    project="k3s-io/k3s",
    # Before it, the reset that restores a snapshot may corrupt etcd.
    oldest="1.23.6",
    join_port=6443,
    server_unit="k3s",
    static_pods=False,
    cnis=("flannel", "none"),
    ingresses=("traefik", "none"),
    packaged=("coredns", "local-storage", "metrics-server", "runtimes", "servicelb", "traefik"),
    cloud_providers=("external",),
)
FLAVOURS = {flavour.name: flavour for flavour in (RKE2, K3S)}


def first_after(version: Version, firsts: Iterable[str]) -> Version | None:
    """The next release that has something, or None if `version` has it. `firsts` has the first
    patch of each minor that got it. Later minors have it from their start, and a version with no
    patch stands for its newest."""
    releases = map(Version.parse, firsts)
    first = next((each for each in releases if each.series >= version.series), None)
    if first is None or first.series > version.series:
        return first
    return first if version.patch is not None and version.patch < (first.patch or 0) else None


@functools.cache
def _keys(program: str) -> frozenset[str]:
    text = (resources.files(__package__) / "keys.txt").read_text()
    groups = re.findall(r"^\[(.*)\]\n([^\[]*)", text, re.MULTILINE)
    return frozenset(key for who, keys in groups if program in who.split() for key in keys.split())
