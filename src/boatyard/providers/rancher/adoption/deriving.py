"""The settings of a spec, from a layout. What is left out here, the comparison names."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from boatyard.providers.hosts.adoption.adopter import SECRET_NAME, WITH_PASSWORD, Harvest, Tree
from boatyard.providers.hosts.adoption.views import pruned
from boatyard.providers.rancher.adoption.layout import RANCHERS, Layout
from boatyard.providers.rancher.adoption.view import account, arguments, in_effect, objects
from boatyard.providers.rancher.key_rules import CRITICAL, RESERVED, SECRET, TYPED
from boatyard.providers.rancher.options import SWITCHES
from boatyard.spec import Role

COMPONENTS = {
    "apiServer": "kube-apiserver-arg",
    "controllerManager": "kube-controller-manager-arg",
    "scheduler": "kube-scheduler-arg",
    "cloudController": "kube-cloud-controller-manager-arg",
    "etcd": "etcd-arg",
}
NETWORK = {"podCidr": "cluster-cidr", "serviceCidr": "service-cidr", "dnsDomain": "cluster-domain"}
POD_SECURITY = "pod-security-admission-config-file"


def cluster_config(layouts: Sequence[Layout], harvest: Harvest) -> Tree:
    """From a node with the control plane, but for what only another kind has."""
    first = next(each for each in layouts if Role.CONTROL_PLANE in each.roles)
    with_etcd = next((each for each in layouts if Role.ETCD in each.roles), first)
    keys, files, rke2 = in_effect(first), first.seen.files, first.flavour.static_pods
    names = {name for each in layouts for name in in_effect(each).get("tls-san", ())}
    cnis = [each for each in keys.get("cni", ()) if each != "multus"]
    encrypts = rke2 or first.is_on("secrets-encryption")
    config: Tree = {
        "dataDir": first.data if "data-dir" in keys else None,
        "network": {name: first.one(key) for name, key in NETWORK.items() if key in keys},
        "tlsNames": sorted(names),
        "cni": cnis[0] if cnis else None,
        "multus": "multus" in keys.get("cni", ()),
        "ingress": first.one("ingress-controller"),
        "disable": keys.get("disable", []) + [n for n in SWITCHES if f"disable-{n}" in keys],
        "cis": "cis" in first.one("profile"),
        "auditPolicy": files.get(first.one("audit-policy-file")),
        "secretsEncryption": encrypts and (first.one("secrets-encryption-provider") or "aescbc"),
        "options": {key: first.one(key) for key in CRITICAL if key in keys},
        "registries": _registries(first, harvest),
        "registration": _registration(layouts, names),
    }
    for name, key in COMPONENTS.items():
        config[name] = {"extraArgs": dict(arguments(with_etcd if name == "etcd" else first, key))}
    if name := first.one("cloud-provider-name"):
        text = files.get(first.one("cloud-provider-config"))
        config["cloudProvider"] = {"name": name, "config": text and harvest.secret("cloud", text)}
    if endpoint := first.one("datastore-endpoint"):
        pems = {"caCertificate": "ca", "clientCertificate": "cert", "clientKey": "key"}
        values = {name: files.get(first.one(f"datastore-{k}file")) for name, k in pems.items()}
        name = harvest.keep("datastore", "datastore", endpoint=endpoint, **values)
        config["datastore"] = {"credential": name}
    registries = config.pop("registries")
    found: Tree = pruned({k: v for k, v in config.items() if v}) | _manifests(first)
    return found | ({"registries": registries} if any(registries.values()) else {})


def pool_config(layout: Layout, harvest: Harvest) -> Tree:
    known, options = layout.flavour.keys(server=layout.server), dict[str, Tree]()
    for key, values in in_effect(layout).items():
        if key in (*TYPED, *RESERVED, *CRITICAL, "audit-policy-file"):
            continue
        is_secret = key in (*SECRET, "etcd-s3-access-key") or WITH_PASSWORD.search(values[0])
        plain = values if len(values) > 1 else values[0]
        part = options.setdefault("options" if key in known else "uncheckedOptions", {})
        part[key] = harvest.secret(key, values[0]) if is_secret else plain
    environment = {
        name: harvest.secret(name, value)
        if SECRET_NAME.search(name) or WITH_PASSWORD.search(value)
        else value
        for name, value in layout.environment.items()
        if value
    }
    return options | {
        "kubelet": {"extraArgs": dict(arguments(layout, "kubelet-arg"))},
        "kubeProxy": {"extraArgs": dict(arguments(layout, "kube-proxy-arg"))},
        "environment": environment,
        "files": list(_files(layout, harvest)),
    }


def _files(layout: Layout, harvest: Harvest) -> Iterator[Tree]:
    """Any of them may hold a secret, so each is a credential."""
    files = layout.seen.files
    if POD_SECURITY in in_effect(layout) and (path := layout.one(POD_SECURITY)) in files:
        yield {"path": path, "content": files[path]}
    for path in sorted(set(layout.named_files(in_effect(layout))) & files.keys()):
        if files[path].strip() and "\0" not in files[path]:
            yield {"path": path} | harvest.secret(path.rpartition("/")[2], files[path])
    for name in RANCHERS if Role.CONTROL_PLANE in layout.roles else ():
        if SECRET_NAME.search(text := files.get(path := f"{layout.manifests}/rancher/{name}", "")):
            yield {"path": path, "restart": False} | harvest.secret(name, text)


def _manifests(layout: Layout) -> Tree:
    """Those with a word that hints at a secret stay files."""
    added, charts = (layout.seen.files.get(f"{layout.manifests}/rancher/{n}", "") for n in RANCHERS)
    found: Tree = {}
    if objects(added) and not SECRET_NAME.search(added):
        found["manifests"] = {"addons": added}
    for each in objects(charts) if not SECRET_NAME.search(charts) else ():
        text = (each.get("spec") or {}).get("valuesContent") or ""
        if any(objects(text)):
            found.setdefault("chartValues", {})[each["metadata"]["name"]] = text
    return found


def _registries(layout: Layout, harvest: Harvest) -> Tree:
    registries, files, configs = layout.registries, layout.seen.files, {}
    for host, access in registries["configs"].items():
        auth, tls = account(access.get("auth", {})), access.get("tls", {})
        values = {
            "username": auth.get("username"),
            "password": auth.get("password"),
            "identityToken": auth.get("identity_token"),
            "clientCertificate": files.get(tls.get("cert_file")),
            "clientKey": files.get(tls.get("key_file")),
        }
        texts = {name: str(value) for name, value in values.items() if value}
        name = harvest.keep(f"registry-{host}", "registry", registry=host, **texts) if texts else ""
        trust = {"caCertificate": files.get(tls.get("ca_file"))}
        trust["insecureSkipVerify"] = tls.get("insecure_skip_verify")
        configs[host] = pruned({"credential": name} | trust)
    mirrors = {
        host: pruned({"endpoints": each.get("endpoint"), "rewrite": each.get("rewrite")})
        for host, each in registries["mirrors"].items()
    }
    return {"mirrors": mirrors, "configs": configs}


def _registration(layouts: Sequence[Layout], names: set[str]) -> Tree:
    """A name in the certificate that is no host's own is a fixed address in front of them."""
    for layout in layouts:
        host = urlsplit(layout.one("server")).hostname
        if host in names and not any(each.seen.wiring.has(host) for each in layouts):
            return {"method": "address", "address": host}
    return {}
