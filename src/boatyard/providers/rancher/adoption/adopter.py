"""What RKE2 and K3s add to an adoption."""

import csv
import json
import re
import secrets
import shlex
from collections.abc import Iterable, Iterator, Sequence

from boatyard.errors import Refused
from boatyard.model.plan import Finding
from boatyard.model.records import ClusterRecord, Snapshot
from boatyard.ports import Credentials, Kubeconfig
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
from boatyard.providers.hosts.adoption.rivals import HAND_OVER
from boatyard.providers.hosts.adoption.units import UNITS, variables
from boatyard.providers.hosts.adoption.views import View
from boatyard.providers.hosts.config import API_PORT, place
from boatyard.providers.hosts.site import KEYS
from boatyard.providers.rancher import imprint, keys, own_snapshots
from boatyard.providers.rancher.adoption import deriving, view
from boatyard.providers.rancher.adoption.layout import RANCHERS, Layout
from boatyard.providers.rancher.credentials import Vault
from boatyard.providers.rancher.flavour import FLAVOURS
from boatyard.providers.rancher.recipe import LIBRARIES
from boatyard.providers.rancher.settings import Settings
from boatyard.providers.rancher.site import JOINED, script_for
from boatyard.spec import Pool, Role

PEMS = [f"{name}.{kind}" for name in keys.AUTHORITIES for kind in ("crt", "key")]
TOKEN = re.compile(r"(K10[0-9a-f]{64})::\w+:(.+)")
UNSUPPORTED = ("config", "rootless", "disable-agent", "https-listen-port", "supervisor-port")


class RancherAdopter(Adopter):
    fixed = view.FIXED

    def __init__(self, provider: str) -> None:
        self.provider, self.flavour = provider, FLAVOURS[provider]
        self._texts: dict[str, str] = {}

    def paths(self, seen: Seen) -> Iterable[str]:
        layout = self._layout(seen)
        names = [
            "token",
            "agent-token",
            "cred/passwd",
            *(f"tls/{name}" for name in PEMS),
        ] * layout.server
        own = [f"{layout.data}/server/{name}" for name in names]
        return [*layout.paths(), *own, f"{self.state}/found/network"]

    def roles(self, seen: Seen) -> list[Role]:
        return self._layout(seen).roles

    def enter(self, server: Seen) -> Kubeconfig:
        layout = self._layout(server)
        folder = f"{layout.data}/server"
        texts = {name: server.needs(f"{folder}/tls/{name}") for name in PEMS}
        token = server.needs(f"{folder}/token")
        # With no token of their own, agents use the servers'.
        agent = server.files.get(f"{folder}/agent-token") or token
        for name, text in (("token", token), ("agent-token", agent)):
            if not (parts := TOKEN.fullmatch(text.strip())):
                raise Refused(f"{folder}/{name} on host {server.name} is no token. Mend it.")
            texts["pin"], texts[name] = parts.groups()
        # Before 1.24.4, K3s keeps the agents' token only among its passwords.
        if f"{folder}/agent-token" not in server.files:
            rows = csv.reader(server.files.get(f"{folder}/cred/passwd", "").splitlines())
            passwords = {row[1]: row[0] for row in rows if len(row) > 1}
            texts["agent-token"] = passwords.get("node") or texts["token"]
        texts["node-passwords"] = secrets.token_hex(24)
        self._texts = texts = pki.with_clients(texts, "client-ca", "etcd/server-ca")
        loopback = "::1" if ":" in layout.one("service-cidr").partition(",")[0] else "127.0.0.1"
        where = place(loopback, API_PORT)
        return pki.kubeconfig("found", where, texts["server-ca.crt"], pki.admin_of(texts))

    def findings(self, resident: Resident) -> Iterator[Finding]:
        seen, layout, title = resident.seen, self._layout(resident.seen), self.flavour.title
        for key in view.in_effect(layout).keys() & UNSUPPORTED:
            evidence = f"sets {key}, with which Boatyard cannot run {title}"
            yield obstacle("unsupported", seen, evidence, "Take it out, and restart the service.")
        if [word.rpartition("/")[2] for word in layout.unit.command[:1]] != [self.provider]:
            evidence = f"starts {title} through another program, which hides its arguments"
            yield obstacle("unsupported", seen, evidence, "Have its unit start it directly.")
        usual = self.flavour.server_unit if layout.server else f"{self.provider}-agent"
        if seen.unit != usual:
            evidence = f"runs {title} as the unit {seen.unit}, and Boatyard knows it as {usual}"
            yield obstacle("unsupported", seen, evidence, "Install it again under that name.")
        has_member = f"{layout.data}/server/db/etcd/member" in seen.said["there"]
        if Role.ETCD in layout.roles and not (has_member or self.flavour.static_pods):
            remedy = "Add `cluster-init: true` and restart it, which moves the data to etcd."
            yield obstacle("unsupported", seen, "keeps the cluster in SQLite", remedy)
        agent = f"{layout.manifests}/rancher/cluster-agent.yaml"
        if agent in seen.files:
            evidence = f"has {agent}, which brings Rancher's agent back at each start"
            yield obstacle("manager-active", seen, evidence, f"Move it away. {HAND_OVER}")
        if seen["rpm"]:
            evidence = "has RKE2 from RPMs, beside which its installer refuses Boatyard's tarball"
            remedy = "Such a node can only be upgraded by replacing it."
            yield obstacle("from-rpms", seen, evidence, remedy, waivable=True)
        if not layout.server and self._texts["token"] == self._texts["agent-token"]:
            evidence = "The cluster has no agent token, so its workers hold the servers' token."
            yield caution("one-token", evidence, "New workers get it too.")

    def config(self, residents: Sequence[Resident], harvest: Harvest) -> Tree:
        config = deriving.cluster_config([self._layout(each.seen) for each in residents], harvest)
        if shared := next(filter(None, (self.virtual_ip(each.seen) for each in residents)), None):
            config.pop("registration", None)
            config["endpoint"] = {"virtualIp": shared}
        return config

    def pool_config(self, resident: Resident, harvest: Harvest) -> Tree:
        return deriving.pool_config(self._layout(resident.seen), harvest)

    def labels(self, resident: Resident) -> list[str]:
        return [name for name, _ in self._layout(resident.seen).arguments("node-label")]

    async def views(
        self, cluster: ClusterRecord, pool: Pool, resident: Resident, credentials: Credentials
    ) -> tuple[View, View]:
        settings = Settings.of(cluster.document, pool)
        vault = await Vault.open(credentials, cluster.project, settings)
        layout = self._layout(resident.seen)
        live, wanted = (
            view.view(layout),
            view.view(view.rendered(settings, vault, resident.version)),
        )
        # The certificate has a node's own addresses anyway.
        for address in (
            resident.host.address,
            *(a for k in view.OWN for a in layout.keys.get(k, ())),
        ):
            live.pop(f"tls-san {address}", None)
        live["virtual IP"] = self.virtual_ip(resident.seen)
        return live, wanted | {"virtual IP": settings.virtual_ip or ""}

    def secrets(self, residents: Sequence[Resident]) -> dict[str, str]:
        texts = dict(self._texts)
        for each in residents:
            layout = self._layout(each.seen)
            own: Tree = {"node-ip": ",".join(each.addresses)}
            own |= {key: layout.one(key) for key in view.OWN if layout.one(key)}
            if provider_id := dict(layout.arguments("kubelet-arg")).get("provider-id"):
                own["kubelet-arg+"] = [f"provider-id={provider_id}"]
            texts[f"own/{each.name}"] = json.dumps(own)
            texts[f"password/{each.name}"] = each.seen.needs("/etc/rancher/node/password").strip()
        return {KEYS: json.dumps(texts)}

    def settling(
        self, cluster: ClusterRecord, pool: Pool, resident: Resident, *, agrees: bool
    ) -> shell.Script:
        settings = Settings.of(cluster.document, pool)
        owner, digests = f"{cluster.uid}/{resident.name}", imprint.imprint(settings)
        hidden = keys.Keys(self._texts).hidden(server=settings.server)
        script = script_for(settings, owner, *LIBRARIES).call("claim")
        script.call("keep_hidden", "\n".join(sorted(hidden)))
        script.call("write", f"{self.state}/supplant", "600", self._supplant(resident.seen))
        script.call("note", "preInstall", digests[imprint.PRE_INSTALL])
        if settings.post_install:
            script.call("note", "postInstall", digests[imprint.POST_INSTALL])
        script.call("note", "version", resident.version).call("note", "service", "")
        return script.call("note", "phase", JOINED)

    async def snapshots(self, resident: Resident) -> list[Snapshot]:
        layout = self._layout(resident.seen)
        if Role.ETCD not in layout.roles:
            return []
        folder = own_snapshots.folder(layout.data, layout.one("etcd-snapshot-dir"))
        return await own_snapshots.on(resident.host, resident.name, folder)

    def _supplant(self, seen: Seen) -> str:
        layout, etc = self._layout(seen), self.flavour.etc
        unit = layout.unit
        theirs = [path for path in layout.config_files if "-boatyard" not in path]
        theirs += [f"{etc}/registries.yaml", *(f"{layout.manifests}/rancher/{n}" for n in RANCHERS)]
        emptied = [
            path
            for path in unit.environment_files
            if variables(seen.files.get(path, "")).keys() - {"HOME"}
            # Rancher's is rke2-sa.env. One that others read too, such as /etc/environment, stays.
            if self.provider in path.rpartition("/")[2]
        ]
        script = self.supplanting(seen, [*theirs, *emptied], unit)
        script.call("nothing_new", f"{etc}/config.yaml.d", *theirs).call("begin")
        for path in theirs:
            script.call("set_aside", path)
        for path in emptied:
            script.call("replace", path, "HOME=/root\n" * ("HOME" in variables(seen.files[path])))
        silenced = dict(unit.silenced())
        for path, text in silenced.items():
            script.call("replace", path, text)
        role = "server" if layout.server else "agent"
        if unit.command[1:] != [role] or silenced:
            start = f"[Service]\nExecStart=\nExecStart={shlex.join([unit.command[0], role])}\n"
            script.call("replace", f"{UNITS}/{unit.name}.service.d/boatyard-start.conf", start)
        return str(script.call("finish"))

    def _layout(self, seen: Seen) -> Layout:
        return Layout(self.flavour, seen)
