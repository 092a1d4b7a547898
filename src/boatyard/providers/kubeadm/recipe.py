"""The steps that joining, staging and converging put into their scripts."""

from dataclasses import dataclass
from functools import cached_property

from boatyard.errors import BoatyardError, HostFailed, Passing
from boatyard.ports import Watcher
from boatyard.providers.hosts.node import digest as digest_of
from boatyard.providers.hosts.pki import kubeconfig
from boatyard.providers.hosts.wiring import Placement
from boatyard.providers.kubeadm import catalogue, documents, imprint, services
from boatyard.providers.kubeadm.catalogue import Release
from boatyard.providers.kubeadm.config import Cni, PatchTarget
from boatyard.providers.kubeadm.documents import Documents
from boatyard.providers.kubeadm.facts import Facts
from boatyard.providers.kubeadm.paths import MIRRORS, STATE
from boatyard.providers.kubeadm.shell import Script
from boatyard.providers.kubeadm.site import Box
from boatyard.releases.delivery import deliver
from boatyard.releases.files import File, fetch

LIBRARIES = ("staging", "installing", "joining", "converging", "resetting")
PHASES = {
    PatchTarget.ETCD: ("etcd", "local"),
    PatchTarget.API_SERVER: ("control-plane", "apiserver"),
    PatchTarget.CONTROLLER_MANAGER: ("control-plane", "controller-manager"),
    PatchTarget.SCHEDULER: ("control-plane", "scheduler"),
}
ADDONS = {
    "coredns": ("deployment/coredns", "service/kube-dns", "configmap/coredns"),
    "kube-proxy": ("daemonset/kube-proxy", "configmap/kube-proxy"),
}
OFF = "off"


@dataclass(frozen=True)
class Recipe:
    box: Box
    facts: Facts
    version: str

    @cached_property
    def where(self) -> Placement:
        return self.facts.placement(self.box.settings, self.box.host.address)

    @cached_property
    def documents(self) -> Documents:
        return Documents(self.box.settings, self.version, self.box.name, self.where.address)

    @cached_property
    def digests(self) -> dict[str, str]:
        return imprint.imprint(self.box.settings)

    @property
    def addons(self) -> dict[str, str]:
        wanted = self.box.settings.config.addons
        return {
            "coredns": self.digests[imprint.CORE_DNS] if wanted.core_dns else OFF,
            "kube-proxy": self.digests[imprint.KUBE_PROXY] if wanted.kube_proxy else OFF,
        }

    @property
    def staging_mark(self) -> str:
        config = self.box.settings.config
        return f"{self.version}/{digest_of([config.images, config.addons])}"

    def script(self) -> Script:
        return self.box.script(*LIBRARIES, version=self.version)

    async def upload(self, watcher: Watcher) -> Release:
        settings, host = self.box.settings, self.box.host
        try:
            release = await catalogue.release(settings.config.source, self.version, self.facts.arch)
        except Passing:
            raise
        except BoatyardError as error:
            raise HostFailed(host.name, "get its programs", str(error)) from None
        release = release if settings.control else release.for_worker()
        if self.facts.version == self.version:
            # A source that has changed since must not change programs behind a version's back.
            release = Release({}, release.images)
        lacking = (file for file in release.files if file.sha256 not in self.facts.files)
        await deliver(host, lacking, f"{STATE}/inbox", watcher)
        return release

    def unpack_programs(self, script: Script, release: Release) -> None:
        for digest, file in {file.sha256: file for file in release.programs.values()}.items():
            kind = "archive" if file.name.endswith("gz") else "program"
            script.call("beside", "receive", digest, kind, file.name)
        script.call("gather")
        for name, file in release.programs.items():
            script.call("offer", name, file.sha256)

    def import_images(self, script: Script, release: Release) -> None:
        for digest, file in {file.sha256: file for file in release.images.values()}.items():
            script.call("beside", "receive", digest, "image", file.name)
        addons = self.box.settings.config.addons
        unused = [
            *([] if self.box.settings.control else catalogue.CONTROL_PLANE_ONLY),
            *([] if addons.core_dns else ["coredns"]),
            *([] if addons.kube_proxy else ["kube-proxy"]),
        ]
        script.call("gather").call("pull_images", self.documents.for_init(), " ".join(unused))
        script.call("note", "staged", self.staging_mark)

    def pre_install(self, script: Script) -> None:
        digest = self.digests[imprint.PRE_INSTALL]
        script.call("commands", "preInstall", digest, *self.box.settings.pre_install)

    def write_files(self, script: Script) -> None:
        settings = self.box.settings
        script.call("supplant")
        script.call("forget_under", f"{MIRRORS}/").call("rm", "-rf", f"{STATE}/patches")
        outside = services.host_files(settings, self.version, self.box.name, self.where)
        for path, text in outside.items():
            script.call("configure", path, "644", text)
        for path, text in services.own_files(settings, self.where).items():
            script.call("write", path, "600", text)

    def note_joined(self, script: Script) -> None:
        """kubeadm has just given the node all of these."""
        applied = {"kubelet": self.digests[imprint.KUBELET]}
        if self.box.settings.control:
            applied |= {str(component): self.digests[component] for component in PHASES}
            applied |= {f"addon-{name}": digest for name, digest in self.addons.items()}
            applied["certificate"] = self.digests[imprint.CERTIFICATE]
        for name, digest in applied.items():
            script.call("note", name, digest)

    def reconfigure_control_plane(self, script: Script) -> None:
        script.call("write", f"{STATE}/kubeadm.yaml", "600", self.documents.for_init())
        elsewhere = self.documents.for_init(certificatesDir=f"{STATE}/pki")
        script.call("renew_certificate", self.digests[imprint.CERTIFICATE], elsewhere)
        for component, phase in PHASES.items():
            script.call("rewrite", component, self.digests[component], *phase)
        if self.box.settings.virtual_ip:
            script.call("refresh", "boatyard-vip")

    def reconfigure_addons(self, script: Script) -> None:
        for name, wanted in self.addons.items():
            script.call("addon", name, wanted, *ADDONS[name])

    async def finish(self, script: Script) -> None:
        settings = self.box.settings
        if settings.control and settings.config.cni and not settings.config.cni.installed:
            manifest = await cni_manifest(settings.config.cni)
            script.call("apply_cni", self.digests[imprint.CNI], manifest)
        digest = self.digests[imprint.POST_INSTALL]
        script.call("commands", "postInstall", digest, *settings.post_install)

    def discovery(self, authority: str, token: str) -> str:
        """With the authority in hand, a join need not wait for a signature on cluster-info."""
        settings = self.box.settings
        place = settings.config.endpoint.place
        return documents.text(kubeconfig("join", place, authority, {"token": token}))


async def cni_manifest(cni: Cni) -> str:
    if cni.url and cni.sha256:
        return (await fetch(File(cni.url, cni.sha256))).read_text(errors="replace")
    return cni.manifest or ""
