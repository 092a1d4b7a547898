"""The settings that a node starts with: its files, its unit's arguments and its variables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from boatyard.errors import Refused
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.hosts.adoption.units import Unit, flags
from boatyard.providers.hosts.adoption.views import pruned, word
from boatyard.providers.rancher.flavour import Flavour
from boatyard.providers.rancher.key_rules import RESERVED_VARIABLE
from boatyard.providers.rancher.settings import as_list
from boatyard.spec import Role

Keys = dict[str, list[str]]
ALIASES = {
    "c": "config",
    "d": "data-dir",
    "i": "node-ip",
    "o": "write-kubeconfig",
    "s": "server",
    "t": "token",
    "kube-controller-arg": "kube-controller-manager-arg",
    "kube-cloud-controller-arg": "kube-cloud-controller-manager-arg",
}
FROM_VARIABLES = {
    "CONFIG_FILE": "config",
    "DATA_DIR": "data-dir",
    "NODE_NAME": "node-name",
    **{f"DATASTORE_{n.upper()}": f"datastore-{n}" for n in ("endpoint", "cafile", "certfile")},
    "DATASTORE_KEYFILE": "datastore-keyfile",
}
SWITCHED = {"yes": "true", "on": "true", "no": "false", "off": "false"}
"""They read YAML 1.1, in which these are booleans, and would refuse them as text."""
ADDS_UP = re.compile(r"disable|tls-san|cni|node-(label|taint|(external-)?ip)|.*-(arg|cidr)")
WITH_COMMAS = re.compile(r"disable|tls-san|cni|node-(label|(external-)?ip)|.*-cidr")
BY_CONTENT = (
    *("audit-policy-file", "pod-security-admission-config-file", "cloud-provider-config"),
    *("datastore-cafile", "datastore-certfile", "datastore-keyfile"),
)
"""The keys that name a file for which Boatyard has a place of its own."""
NAMES_A_FILE = re.compile(r".*(config|conf|-file|-ca)")
OF_THE_HOST = ("resolv-conf", "token-file", "agent-token-file", "write-kubeconfig", "log-file")
RANCHERS = ("addons.yaml", "managed-chart-config.yaml")
"""The manifests in which Rancher puts a cluster's settings."""


@dataclass(frozen=True)
class Layout:
    flavour: Flavour
    seen: Seen

    @property
    def unit(self) -> Unit:
        return Unit(self.seen, self.seen.unit or "")

    @property
    def server(self) -> bool:
        """K3s's installer names the unit after any role that it is not told."""
        return self.unit.command[1:2] != ["agent"]

    @property
    def config_files(self) -> list[str]:
        main = f"{self.flavour.etc}/config.yaml"
        drop_ins = [p for p in self.seen.under(f"{main}.d") if p.endswith((".yaml", ".yml"))]
        return [path for path in (main, *drop_ins) if path in self.seen.files]

    @cached_property
    def keys(self) -> Keys:
        """Arguments outrank files, and files outrank variables."""
        found: Keys = {}
        for name, value in self.unit.environment.items():
            if key := self._key_of(name):
                found[key] = [value]
        for path in self.config_files:
            for key, given in self.seen.mapping(path).items():
                name = ALIASES.get(str(key).rstrip("+"), str(key).rstrip("+"))
                meant = SWITCHED.get(word(given).lower(), given)
                before = found.get(name, []) if str(key).endswith("+") else []
                found[name] = before + [word(each) for each in as_list(meant) if each is not None]
        for flag, value in flags(self.unit.command):
            name = ALIASES.get(flag, flag)
            found[name] = [*(found.get(name, []) if ADDS_UP.fullmatch(name) else []), value]
        for name in filter(WITH_COMMAS.fullmatch, found):
            found[name] = [part.strip() for each in found[name] for part in each.split(",")]
        return {name: kept for name, values in found.items() if (kept := [*filter(None, values)])}

    def one(self, key: str) -> str:
        return ",".join(self.keys.get(key, ()))

    def is_on(self, key: str) -> bool:
        return self.one(key).lower() == "true"

    def arguments(self, key: str) -> list[tuple[str, str]]:
        pairs = (each.lstrip("-").partition("=") for each in self.keys.get(key, ()))
        return [(name, value if equals else "true") for name, equals, value in pairs]

    @property
    def data(self) -> str:
        return self.one("data-dir").rstrip("/") or f"/var/lib/rancher/{self.flavour.name}"

    @property
    def manifests(self) -> str:
        return f"{self.data}/server/manifests"

    @property
    def roles(self) -> list[Role]:
        if not self.server:
            return []
        has_etcd = not (self.is_on("disable-etcd") or self.one("datastore-endpoint"))
        return [Role.ETCD] * has_etcd + [Role.CONTROL_PLANE] * (not self.is_on("disable-apiserver"))

    @property
    def environment(self) -> dict[str, str]:
        return {
            name: value
            for name, value in self.unit.environment.items()
            if name != "HOME" and not (RESERVED_VARIABLE.fullmatch(name) or self._key_of(name))
        }

    @property
    def registries_file(self) -> str:
        return self.one("private-registry") or f"{self.flavour.etc}/registries.yaml"

    @property
    def registries(self) -> dict[str, Any]:
        found = self.seen.mapping(self.registries_file)
        for part in (found.get(name) or {} for name in ("mirrors", "configs")):
            if not (
                isinstance(part, dict) and all(isinstance(v or {}, dict) for v in part.values())
            ):
                where = f"{self.registries_file} on host {self.seen.name}"
                raise Refused(f"In {where}, mirrors and configs must be mappings. Mend it.")
        # A mirror with nothing under it is one for the embedded registry.
        mirrors = {host: pruned(each or {}) for host, each in (found.get("mirrors") or {}).items()}
        return {"mirrors": mirrors, "configs": pruned(found.get("configs") or {}, False)}

    def named_files(self, keys: Keys) -> Iterator[str]:
        """Those that settings name, and that the program does not make itself."""
        pairs = [(key, self.one(key)) for key in keys if key not in BY_CONTENT]
        pairs += [p for key in keys if key.endswith("-arg") for p in self.arguments(key)]
        own = tuple(f"{self.data}/{each}/" for each in ("server/tls", "server/cred", "agent"))
        for name, value in pairs:
            is_path = NAMES_A_FILE.fullmatch(name) and value.startswith("/")
            if is_path and name not in OF_THE_HOST and not value.startswith(own):
                yield value

    def paths(self) -> Iterator[str]:
        etc, folder = self.flavour.etc, self.manifests
        yield from (f"{etc}/config.yaml", f"{etc}/config.yaml.d/", "/etc/rancher/node/password")
        yield from (
            *self.unit.environment_files,
            self.registries_file,
            *self.named_files(self.keys),
        )
        yield from filter(None, map(self.one, BY_CONTENT))
        for access in self.registries["configs"].values():
            yield from (str(v) for k, v in access.get("tls", {}).items() if k.endswith("_file"))
        if self.server:
            yield from (f"{folder}/", f"{folder}/rancher/", f"{self.data}/server/db/etcd/member")

    def _key_of(self, variable: str) -> str | None:
        prefix, _, name = variable.partition("_")
        return FROM_VARIABLES.get(name) if prefix == self.flavour.name.upper() else None
