"""A layout as a view. The spec's is taken from the very files that Boatyard would write."""

import base64
import contextlib
import re
from typing import Any

from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.hosts.adoption.units import UNITS
from boatyard.providers.hosts.adoption.views import SPARE, View, flat, of_environment, word
from boatyard.providers.hosts.values import documents as parsed
from boatyard.providers.rancher import documents
from boatyard.providers.rancher.adoption.layout import BY_CONTENT, RANCHERS, Keys, Layout
from boatyard.providers.rancher.credentials import Vault
from boatyard.providers.rancher.key_rules import CRITICAL
from boatyard.providers.rancher.settings import Settings
from boatyard.spec import Role
from boatyard.spec.problems import Invalid

OWN = ("node-ip", "node-external-ip", "advertise-address")
"""A node keeps these, whatever its pool says."""
ELSEWHERE = (
    *("token", "token-file", "agent-token", "agent-token-file", "server", "cluster-init"),
    *("node-name", "with-node-id", "node-label", "node-taint", "private-registry", *OWN),
    *("disable-etcd", "disable-apiserver", "disable-controller-manager", "cluster-secret"),
)
FIXED = (
    *("data-dir", "cluster-cidr", "service-cidr", "cluster-domain", "cni", "datastore-endpoint"),
    *("secrets-encryption", "secrets-encryption-provider", "cloud-provider-name", *CRITICAL),
    *("disable-kube-proxy", "disable-cloud-controller", "disable-network-policy", "virtual IP"),
)
DEFAULTS = {
    "cluster-cidr": "10.42.0.0/16",
    "service-cidr": "10.43.0.0/16",
    "cni": "canal",
    "cluster-domain": "cluster.local",
    "secrets-encryption-provider": "aescbc",
    "flannel-backend": "vxlan",
    "tls-san-security": "true",
    "https-listen-port": "6443",
}
USUAL_FLAGS = (("secure-port", "10257"), ("secure-port", "10259"))
"""Rancher writes these for its probes."""
OF_THE_CONTROL_PLANE = re.compile(
    r"kube-(apiserver|controller-manager|scheduler|cloud-controller-manager)-.*|disable-scheduler"
    r"|audit-policy-file|pod-security-admission-config-file"
)


def in_effect(layout: Layout) -> Keys:
    """Without the keys that say nothing, or that are for a role that the node lacks."""
    flavour, roles = layout.flavour, layout.roles
    idle = set() if layout.server else flavour.keys(server=True) - flavour.keys(server=False)
    usual = DEFAULTS | {"data-dir": f"/var/lib/rancher/{flavour.name}"}
    usual |= {"secrets-encryption": "true"} if flavour.static_pods else {}

    def counts(key: str) -> bool:
        if key in ELSEWHERE or key in idle or layout.one(key) == usual.get(key, "false"):
            return False
        if OF_THE_CONTROL_PLANE.fullmatch(key):
            return Role.CONTROL_PLANE in roles
        return Role.ETCD in roles or not key.startswith("etcd-")

    return {key: values for key, values in layout.keys.items() if counts(key)}


def arguments(layout: Layout, key: str) -> list[tuple[str, str]]:
    return [p for p in layout.arguments(key) if p not in USUAL_FLAGS and p[0] != "provider-id"]


def account(auth: dict[str, Any]) -> dict[str, Any]:
    """With `auth`, which is both in base64, as a username and a password."""
    found = dict(auth)
    with contextlib.suppress(KeyError, ValueError):
        name, password = base64.b64decode(found["auth"]).decode().split(":", 1)
        found = {"username": name, "password": password} | found
        del found["auth"]
    return found


def objects(text: str) -> list[dict[str, Any]]:
    with contextlib.suppress(Invalid):
        return [each for each in parsed(text) if isinstance(each, dict)]
    return []


def view(layout: Layout) -> View:
    files, found = layout.seen.files, dict[str, str]()
    for key, values in in_effect(layout).items():
        if key.endswith("-arg"):
            for flag, value in arguments(layout, key):
                # Some flags may be given twice, which a spec cannot say.
                found[f"{key} {flag}"] = f"{found.get(f'{key} {flag}', '')}\n{value}"
        elif key in ("tls-san", "disable"):
            found |= {f"{key} {each}": SPARE if key == "tls-san" else "yes" for each in values}
        elif key in BY_CONTENT:
            found[key] = _content(files.get(values[0], values[0]))
        else:
            found[key] = "cis" if key == "profile" and "cis" in values[0] else ",".join(values)
    named = layout.named_files(in_effect(layout))
    found |= {f"file {path}": _content(files[path]) for path in named if path in files}
    found |= of_environment("variable", layout.environment) | _registries(layout)
    return found | (_objects(layout) if Role.CONTROL_PLANE in layout.roles else {})


def rendered(settings: Settings, vault: Vault, version: str) -> Layout:
    files = {each.path: each.content for each in documents.files(settings, vault, version)}
    seen, own = Seen("the spec", files=files), f"{UNITS}/{settings.unit}.service"
    files[own] = f"ExecStart={settings.flavour.name} {'server' if settings.server else 'agent'}"
    seen.said["unit"] = [settings.unit]
    seen.said[f"unit/{settings.unit}"] = [own, f"{own}.d/boatyard.conf"]
    return Layout(settings.flavour, seen)


def _content(text: str) -> str:
    return word(objects(text) or text.strip())


def _registries(layout: Layout) -> View:
    registries, files = layout.registries, layout.seen.files
    found = {f"mirror of {host}": word(each) for host, each in registries["mirrors"].items()}
    for host, access in registries["configs"].items():
        tls = {key: files.get(str(v), str(v)).strip() for key, v in access.get("tls", {}).items()}
        found |= flat(f"registry {host}", {"auth": account(access.get("auth", {})), "tls": tls})
    return found


def _objects(layout: Layout) -> View:
    seen, folder, found = layout.seen, layout.manifests, View()
    paths = [f"{folder}/rancher/{name}" for name in RANCHERS]
    paths += [path for path in seen.under(folder) if path.startswith(f"{folder}/boatyard-")]
    for each in (one for path in paths for one in objects(seen.files.get(path, ""))):
        kind, name = each.get("kind"), (each.get("metadata") or {}).get("name")
        if kind == "HelmChartConfig":
            values = objects((each.get("spec") or {}).get("valuesContent") or "")
            found |= flat(f"chart {name}", values[0] if values else {})
        else:
            found[f"manifest of {kind} {name}"] = word(each)
    return found
