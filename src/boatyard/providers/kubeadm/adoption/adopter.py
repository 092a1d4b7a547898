"""What kubeadm adds to an adoption."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence

import tomli_w

from boatyard.errors import Refused, listing
from boatyard.model.plan import Finding
from boatyard.model.records import ClusterRecord
from boatyard.ports import Credentials, Kubeconfig
from boatyard.providers import keyring
from boatyard.providers.hosts import pki, shell
from boatyard.providers.hosts.adoption.adopter import (
    Adopter,
    Harvest,
    Resident,
    Tree,
    caution,
    obstacle,
)
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.hosts.adoption.views import View, pruned
from boatyard.providers.hosts.config import API_PORT, place
from boatyard.providers.hosts.site import KEYS
from boatyard.providers.hosts.values import documents as parsed
from boatyard.providers.kubeadm import documents, imprint, stored
from boatyard.providers.kubeadm.adoption import node, view
from boatyard.providers.kubeadm.adoption.control_plane import MANIFESTS, PARTS, StaticPod
from boatyard.providers.kubeadm.adoption.node import Services
from boatyard.providers.kubeadm.config import Config
from boatyard.providers.kubeadm.facts import JOINED
from boatyard.providers.kubeadm.paths import ENCRYPTION, PKI
from boatyard.providers.kubeadm.pki import FOR_THE_CONTROL_PLANE
from boatyard.providers.kubeadm.recipe import LIBRARIES, OFF, PHASES
from boatyard.providers.kubeadm.settings import Settings
from boatyard.providers.kubeadm.site import script_for
from boatyard.spec import Pool, Role
from boatyard.transport.kube.client import Kube

APPS = "/apis/apps/v1/namespaces/kube-system"
ADDONS = {
    "coreDns": ("dns", "deployments/coredns"),
    "kubeProxy": ("proxy", "daemonsets/kube-proxy"),
}
KEYS_FLAG = "encryption-provider-config"


class KubeadmAdopter(Adopter):
    provider = "kubeadm"
    fixed = view.FIXED

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._ring: keyring.Ring | None = None
        self.stored = view.Stored()

    def paths(self, seen: Seen) -> Iterable[str]:
        services = Services(seen)
        yield from (node.KUBELET_CONFIG, node.KUBEADM_FLAGS, node.CONTAINERD_CONFIG)
        yield from (f"{MANIFESTS}/", f"{self.state}/found/network")
        yield from (*services.kubelet.environment_files, *services.containerd.environment_files)
        if self.roles(seen):
            yield from (f"{PKI}/{name}" for name in (*FOR_THE_CONTROL_PLANE, "apiserver.crt"))
            yield ENCRYPTION

    def roles(self, seen: Seen) -> list[Role]:
        return [Role.ETCD, Role.CONTROL_PLANE] * (f"{MANIFESTS}/kube-apiserver.yaml" in seen.files)

    def enter(self, server: Seen) -> Kubeconfig:
        remedy = "Boatyard runs neither an external etcd nor an external authority."
        server.needs(f"{MANIFESTS}/etcd.yaml", remedy)
        texts = {name: server.needs(f"{PKI}/{name}", remedy) for name in FOR_THE_CONTROL_PLANE}
        self._texts = texts = pki.with_clients(texts, "ca", "etcd/ca")
        given = dict(StaticPod(server, "kube-apiserver").flags)
        self._ring = _ring(server) if given.get(KEYS_FLAG) == ENCRYPTION else None
        self.stored.first_server = address = given.get("advertise-address", "")
        where = place("::1" if ":" in address else "127.0.0.1", API_PORT)
        return pki.kubeconfig("found", where, texts["ca.crt"], pki.admin_of(texts))

    async def read_cluster(self, kube: Kube) -> None:
        if not (found := await kube.find(stored.CLUSTER)):
            raise Refused(
                "The cluster has no ConfigMap kubeadm-config, so kubeadm did not make it."
            )
        self.stored.config = parsed(found["data"]["ClusterConfiguration"])[0]
        for name, (section, path) in ADDONS.items():
            # One that kubeadm was told to leave out is somebody else's, whatever it is called.
            is_off = self.stored.config.get(section, {}).get("disabled")
            self.stored.addons[name] = not is_off and bool(await kube.find(f"{APPS}/{path}"))

    def findings(self, resident: Resident) -> Iterator[Finding]:
        seen, services = resident.seen, Services(resident.seen)
        usual = not services.socket or services.socket.endswith("/run/containerd/containerd.sock")
        if not (usual and services.containerd.command):
            remedy = "Move the node to containerd, at its usual socket."
            yield obstacle("unsupported", seen, "has another container runtime", remedy)
        if [word.rpartition("/")[2] for word in services.kubelet.command[:1]] != ["kubelet"]:
            evidence = "starts the kubelet through another program, which hides its arguments"
            yield obstacle("unsupported", seen, evidence, "Have its unit start it directly.")
        config = services.containerd_config
        if config.get("plugins") and config.get("version") not in (2, 3):
            remedy = "Rewrite it in version 2 or 3, and restart containerd."
            yield obstacle("unsupported", seen, "has containerd's settings in version 1", remedy)
        if lacks := seen.said["lacks"]:
            yield obstacle("unsupported", seen, f"lacks {listing(lacks)}", "Install that.")
        pods = [StaticPod(seen, component) for component in PARTS if self.roles(seen)]
        own = [p for p in seen.under(MANIFESTS) if p.rpartition("/")[2][:-5] not in PARTS]
        own += [volume["hostPath"] or volume["name"] for pod in pods for volume in pod.volumes]
        if own:
            evidence = f"{resident.name} relies on what no spec holds: {listing(own)}."
            yield caution(
                "own-files", evidence, "They stay. Write them for new nodes in preInstall."
            )
        if pods and KEYS_FLAG in dict(pods[0].flags) and not self._ring:
            evidence = "Secrets are encrypted with keys that Boatyard neither holds nor rotates."
            yield caution("own-keys", evidence, "Keep that file: no snapshot opens without it.")
        if not seen["owner"]:
            evidence = "The next upgrade puts Boatyard's containerd, runc and CNI plug-ins in use."
            yield caution("own-runtime", evidence, "docs/kubeadm.md has their versions.")

    def config(self, residents: Sequence[Resident], harvest: Harvest) -> Tree:
        servers = [each for each in residents if self.roles(each.seen)]
        first, (host, port) = servers[0].seen, self.stored.endpoint
        pods = {part: StaticPod(first, component) for component, part in PARTS.items()}
        config: Tree = {
            part: {"extraArgs": self.stored.extra_args(pod), "extraVolumes": pod.volumes}
            for part, pod in pods.items()
        }
        names = {name for each in servers for name in self.stored.cert_names(each)}
        config["apiServer"]["certNames"] = sorted(names)
        if self._ring:
            config["encryptionAtRest"] = bool(config["apiServer"]["extraArgs"].pop(KEYS_FLAG))
        shared = self.virtual_ip(first)
        config |= {
            "endpoint": {"virtualIp": shared} if shared else {"address": host, "port": port},
            "cni": {"installed": True},
            "network": self.stored.network,
            "images": self.stored.images,
            "addons": self.stored.addons,
            "proxy": Services(first).proxy,
        }
        found: Tree = pruned(config)
        return found

    def pool_config(self, resident: Resident, harvest: Harvest) -> Tree:
        services, network = Services(resident.seen), pruned(self.stored.network)
        base = documents.kubelet(Config.model_validate({"network": network}))
        pods = [StaticPod(resident.seen, name) for name in PARTS if self.roles(resident.seen)]
        kubelet = node.beyond(services.kubelet_config, base)
        return {
            "kubelet": {"config": kubelet, "extraArgs": services.kubelet_args},
            "containerd": {"config": tomli_w.dumps(services.containerd_for_a_spec)},
            "patches": [pod.patch for pod in pods if pod.patch],
        }

    def labels(self, resident: Resident) -> list[str]:
        given = Services(resident.seen).flags.get("node-labels", "")
        return [each.partition("=")[0] for each in given.split(",")]

    async def views(
        self, cluster: ClusterRecord, pool: Pool, resident: Resident, credentials: Credentials
    ) -> tuple[View, View]:
        settings = Settings.of(cluster.document, pool)
        live, wanted = view.live(self.stored, resident, settings), view.wanted(settings, resident)
        if settings.config.encryption_at_rest and not self._ring:
            wanted[f"kube-apiserver {KEYS_FLAG}"] = "Boatyard's own keys"
        live["virtual IP"] = self.virtual_ip(resident.seen)
        return live, wanted | {"virtual IP": settings.virtual_ip or ""}

    def secrets(self, residents: Sequence[Resident]) -> dict[str, str]:
        ring = {keyring.SECRET: self._ring.text} if self._ring else {}
        return {KEYS: json.dumps(self._texts)} | ring

    def settling(
        self, cluster: ClusterRecord, pool: Pool, resident: Resident, *, agrees: bool
    ) -> shell.Script:
        settings, version = Settings.of(cluster.document, pool), resident.version
        digests = imprint.imprint(settings)
        applied = {"kubelet": digests[imprint.KUBELET]}
        if settings.control:
            applied |= {str(component): digests[component] for component in PHASES}
            applied["certificate"] = digests[imprint.CERTIFICATE]
            applied["addon-coredns"] = digests[imprint.CORE_DNS]
            applied["addon-kube-proxy"] = digests[imprint.KUBE_PROXY]
        applied = applied if agrees else dict.fromkeys(applied, "found")
        for name, note in (("coreDns", "addon-coredns"), ("kubeProxy", "addon-kube-proxy")):
            if note in applied and not self.stored.addons[name]:
                applied[note] = OFF
        applied["preInstall"] = digests[imprint.PRE_INSTALL]
        applied["postInstall"] = digests[imprint.POST_INSTALL]
        libraries = (*LIBRARIES, "adopting")
        script = script_for(settings, cluster.uid, resident.name, *libraries, version=version)
        script.call("claim_running")
        script.call("write", f"{self.state}/supplant", "600", self._supplant(resident.seen))
        for name, value in (applied | {"version": version, "phase": JOINED}).items():
            script.call("note", name, value)
        return script

    def _supplant(self, seen: Seen) -> str:
        services = Services(seen)
        units = services.kubelet, services.containerd
        watched = [node.KUBELET_CONFIG, node.CONTAINERD_CONFIG, *units[0].environment_files]
        watched += [f"{MANIFESTS}/{component}.yaml" for component in PARTS]
        script = self.supplanting(seen, watched, *units).call("begin")
        for unit in units:
            script.call("lead", f"/usr/local/bin/{unit.name}", unit.command[0])
            for path, text in unit.silenced():
                script.call("replace", path, text)
        # Our unit reads this file too, so a flag that stayed there could never be dropped.
        kept = " ".join(f"--{k}={v}" for k, v in services.flags.items() if k in node.OF_KUBEADM)
        script.call("replace", node.KUBEADM_FLAGS, f'KUBELET_KUBEADM_ARGS="{kept}"\n')
        return str(script.call("finish"))


def _ring(server: Seen) -> keyring.Ring | None:
    """If the file is one that Boatyard writes."""
    with contextlib.suppress(LookupError, TypeError, ValueError):
        found = json.loads(server.files[ENCRYPTION])
        keys = found["resources"][0]["providers"][0]["secretbox"]["keys"]
        ring = keyring.Ring({each["name"]: each["secret"] for each in keys})
        return ring if json.loads(ring.configuration) == found else None
    return None
