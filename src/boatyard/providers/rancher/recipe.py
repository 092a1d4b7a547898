"""The steps that joining, converging and bootstrap data put into their scripts."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from boatyard.providers.hosts import virtual_ip
from boatyard.providers.hosts.node import digest, may_set
from boatyard.providers.rancher import documents, imprint
from boatyard.providers.rancher.credentials import Vault
from boatyard.providers.rancher.keys import Keys
from boatyard.providers.rancher.registration import pointer
from boatyard.providers.rancher.settings import Settings
from boatyard.providers.rancher.site import Script, script_for

LIBRARIES = ("running", "installing")


@dataclass(frozen=True)
class Identity:
    """What sets a node apart from the rest of its pool. It finds out for itself what is unset."""

    name: str | None = None
    addresses: list[str] = field(default_factory=list)
    reached_at: str | None = None
    public_address: str | None = None
    provider_id: str | None = None
    vip_interface: str = ""


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    vault: Vault
    keys: Keys
    owner: str
    version: str

    @cached_property
    def digests(self) -> dict[str, str]:
        return imprint.imprint(self.settings)

    def script(self) -> Script:
        """What is to be hidden comes first, since any later step may quote it."""
        settings = self.settings
        hidden = self.vault.hidden() | self.keys.hidden(server=settings.server)
        variables = documents.variables(settings, self.vault)
        proxy = [f"{k}={v}" for k, v in variables.items() if k.lower().endswith("_proxy")]
        script = script_for(settings, self.owner, *LIBRARIES)
        script.define("use_proxy", *(["export", *proxy] if proxy else [":"]))
        return script.call("claim").call("keep_hidden", "\n".join(sorted(hidden)))

    def prepare(self, script: Script) -> None:
        settings, config = self.settings, self.settings.config
        digest = self.digests[imprint.PRE_INSTALL]
        script.call("commands", "preInstall", digest, *settings.pre_install)
        for program in settings.packages:
            script.call("hiding", "need", program, program)
        servers = config.ntp.servers if config.ntp else []
        script.call("keep_time", " ".join(servers)).call("harden", "yes" if config.cis else "")

    def configure(self, script: Script, node: Identity, url: str | None, attempt: str) -> str:
        """Return a digest of all that the service reads only as it starts."""
        settings, etc = self.settings, self.settings.flavour.etc
        files, own = documents.files(settings, self.vault, self.version), self._own_keys(node)
        # They count only as a node registers, so they are no reason to restart it.
        taints = [f"{taint.key}={taint.value}:{taint.effect}" for taint in settings.taints]
        keys = own | ({"node-taint+": taints} if taints else {})
        keys |= self.keys.tokens(server=settings.server, joins=bool(url))
        script.call("supplant").call("begin_placing")
        for file in files:
            script.call("place", file.path, file.mode, file.content, file.owner)
        script.call("end_placing")
        script.call(
            "write", f"{etc}/config.yaml.d/51-boatyard-node.yaml", "600", documents.text(keys)
        )
        script.call("point", pointer(settings, url))
        if node.name:
            script.call(
                "write", "/etc/rancher/node/password", "600", self.keys.node_password(node.name)
            )
        self._virtual_ip(script, node)
        script.call("owe_commands", self._post_digest, attempt)
        parts = {k: v for k, v in self.digests.items() if k not in imprint.NO_RESTART}
        # An etcd-only node has the API server's flags in its file, and no use for them.
        contents = [file.content for file in files if file.restart and settings.control]
        secrets = sorted(self.vault.hidden())
        return digest([self.version, parts, own, contents, secrets])

    def begin(self, script: Script, node: Identity, url: str | None, attempt: str) -> None:
        labels = [f"{k}={v}" for k, v in self.settings.pool.labels.items() if may_set(k)]
        if labels:
            path = f"{self.settings.flavour.etc}/config.yaml.d/53-boatyard-labels.yaml"
            script.call("write", path, "600", documents.text({"node-label+": labels}))
        script.call("begin", self.configure(script, node, url, attempt))

    def post_install(self, script: Script) -> None:
        script.call("commands", "postInstall", self._post_digest, *self.settings.post_install)

    @property
    def _post_digest(self) -> str:
        return self.digests[imprint.POST_INSTALL] if self.settings.post_install else ""

    def _own_keys(self, node: Identity) -> dict[str, Any]:
        settings, cloud = self.settings, self.settings.config.cloud_provider
        keys: dict[str, Any] = {"node-name": node.name, "node-ip": ",".join(node.addresses)}
        # RKE2 refuses an external address beside a cloud provider, which reports that itself.
        if not cloud and "node-external-ip" not in settings.options:
            keys["node-external-ip"] = node.public_address
        if cloud and node.provider_id and "provider-id" not in settings.kubelet_args:
            keys["kubelet-arg+"] = [f"provider-id={node.provider_id}"]
        if settings.server:
            keys["tls-san+"] = sorted(set(filter(None, [node.reached_at, node.public_address])))
            # Or it would send every node to its external address.
            if node.public_address and "advertise-address" not in settings.options:
                keys["advertise-address"] = node.addresses[0]
        found = self.keys.own(node.name)
        keys = found | {key: value for key, value in keys.items() if value}
        # etcd knows a member by the address that it was found with.
        return keys | {key: found[key] for key in ("node-ip",) if found.get(key)}

    def _virtual_ip(self, script: Script, node: Identity) -> None:
        settings, endpoint = self.settings, self.settings.config.endpoint
        if not (endpoint and settings.virtual_ip):
            return
        state, tls = settings.flavour.state, f"{settings.data}/server/tls"
        host = f"[{settings.loopback}]" if ":" in settings.loopback else settings.loopback
        ask = ["curl", "-fsg", "--max-time", "4", "-o", "/dev/null", f"https://{host}:6443/readyz"]
        ask += ["--cacert", f"{tls}/server-ca.crt", "--cert", f"{tls}/client-admin.crt"]
        ask += ["--key", f"{tls}/client-admin.key"]
        # RKE2's API server outlives the service that answers on the join port.
        serving = f"systemctl is-active --quiet {settings.unit} && exec {shlex.join(ask)}\n"
        script.call("write", f"{state}/serving", "600", serving)
        config = virtual_ip.keepalived(endpoint, node.vip_interface, state)
        script.call("keep_virtual_ip", virtual_ip.unit(state), config)
