"""The files of a node, as text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr

from boatyard.errors import Refused
from boatyard.providers.hosts.node import proxy_environment
from boatyard.providers.rancher import options
from boatyard.providers.rancher.config import PodSecurity
from boatyard.providers.rancher.credentials import DatastoreCredential, RegistryCredential, Vault
from boatyard.providers.rancher.settings import Settings, fixed_names
from boatyard.spec.values import Version

DIRECT_ACCOUNT = "boatyard-direct"
OWN_NAMESPACES = ("kube-system", "calico-system", "tigera-operator", "compliance-operator-system")
Document = dict[str, Any]


@dataclass(frozen=True)
class Placed:
    path: str
    content: str = field(repr=False)
    mode: str = "600"
    owner: str = ""
    restart: bool = True


def text(*documents: Document) -> str:
    """JSON is YAML, and leaves no doubt about what is text."""
    return "\n---\n".join(json.dumps(d, ensure_ascii=False, indent=1) for d in documents) + "\n"


def files(settings: Settings, vault: Vault, version: str) -> list[Placed]:
    """Those that all the nodes of a pool have alike, while they run that version."""
    found = [*_config(settings, vault, version), *_registries(settings, vault)]
    found += _service(settings, vault)
    if settings.control:
        folder = f"{settings.data}/server/manifests"
        found += (
            Placed(f"{folder}/boatyard-{name}.yaml", content, restart=False)
            for name, content in _manifests(settings).items()
        )
    for file in settings.files:
        content = vault.text(file.credential) if file.credential else file.content or ""
        mode = file.mode or ("600" if file.credential else "644")
        found.append(Placed(file.path, content, mode, file.owner or "", file.restart))
    return found


def variables(settings: Settings, vault: Vault) -> dict[str, str]:
    config = settings.config
    found = proxy_environment(config.proxy, config.network, *fixed_names(config))
    return found | {name: _revealed(value, vault) for name, value in settings.environment.items()}


def _config(settings: Settings, vault: Vault, version: str) -> Iterator[Placed]:
    config, etc = settings.config, settings.flavour.etc
    keys = {key: _revealed(value, vault) for key, value in options.options(settings).items()}
    keys |= {key: value == "true" for key, value in keys.items() if value in ("true", "false")}
    if config.datastore and settings.server:
        store = vault.get(config.datastore.credential, DatastoreCredential)
        keys["datastore-endpoint"] = store.endpoint.get_secret_value()
        pems = (store.ca_certificate, store.client_certificate, _plain(store.client_key))
        for kind, pem in zip(("ca", "cert", "key"), pems, strict=True):
            if pem:
                keys[f"datastore-{kind}file"] = path = f"{etc}/boatyard/datastore-{kind}.pem"
                yield Placed(path, pem)
    yield Placed(f"{etc}/config.yaml.d/50-boatyard.yaml", text(dict(sorted(keys.items()))))
    if config.cloud_provider and config.cloud_provider.config:
        content = vault.text(config.cloud_provider.config.credential)
        yield Placed(f"{etc}/{options.CLOUD_CONFIG}", content)
    if config.audit_policy and settings.server:
        yield Placed(f"{etc}/{options.AUDIT_POLICY}", config.audit_policy)
    if config.pod_security and settings.server:
        admission = _admission(config.pod_security, Version.parse(version))
        yield Placed(f"{etc}/{options.POD_SECURITY}", text(admission))


def _registries(settings: Settings, vault: Vault) -> Iterator[Placed]:
    registries, etc = settings.config.registries, settings.flavour.etc
    configs = {}
    for host, access in registries.configs.items():
        pems, auth = {"ca": access.ca_certificate}, {}
        if access.credential:
            account = vault.get(access.credential, RegistryCredential)
            pems |= {"cert": account.client_certificate, "key": _plain(account.client_key)}
            auth = {"username": account.username, "password": _plain(account.password)}
            auth["identity_token"] = _plain(account.identity_token)
        tls: Document = {"insecure_skip_verify": access.insecure_skip_verify}
        for kind, pem in pems.items():
            if pem:
                stem = re.sub(r"[:*]", "_", host)
                tls[f"{kind}_file"] = path = f"{etc}/boatyard/registry-{stem}-{kind}.pem"
                yield Placed(path, pem)
        configs[host] = _given({"auth": _given(auth), "tls": _given(tls)})
    mirrors = {
        host: _given({"endpoint": mirror.endpoints, "rewrite": mirror.rewrite})
        for host, mirror in registries.mirrors.items()
    }
    if mirrors or configs:
        yield Placed(f"{etc}/registries.yaml", text({"mirrors": mirrors, "configs": configs}))


def _service(settings: Settings, vault: Vault) -> Iterator[Placed]:
    """In a drop-in, since K3s's installer rewrites its own file of variables at every upgrade."""
    flavour, lines = settings.flavour, []
    for name, value in variables(settings, vault).items():
        escaped = re.sub(r'([\\"$`])', r"\\\1", value)
        lines.append(f'{name}="{escaped}"\n')
    yield Placed(f"{flavour.etc}/boatyard/environment", "".join(lines))
    # A removed member would join again as its service restarts, and a stopped one at a reboot.
    drop_in = (
        f"[Service]\nEnvironmentFile={flavour.etc}/boatyard/environment\n"
        f"ExecStartPre=/bin/sh -c 'test ! -e {flavour.state}/held'\n"
    )
    yield Placed(f"/etc/systemd/system/{settings.unit}.service.d/boatyard.conf", drop_in, "644")


def _manifests(settings: Settings) -> dict[str, str]:
    config = settings.config
    found = {f"manifest-{name}": content for name, content in config.manifests.items()}
    charts = [
        _object("helm.cattle.io/v1", "HelmChartConfig", name)
        | {"spec": {"valuesContent": values if isinstance(values, str) else text(values)}}
        for name, values in config.chart_values.items()
    ]
    if charts:
        found["chart-values"] = text(*charts)
    if config.direct_endpoint and config.direct_endpoint.ca_certificate:
        found["direct-endpoint"] = text(*_direct_account())
    return found


def _direct_account() -> list[Document]:
    """A client's certificate does not pass a proxy that ends TLS, and a token does."""
    rbac, secret = "rbac.authorization.k8s.io", _object("v1", "Secret", DIRECT_ACCOUNT)
    secret["metadata"]["annotations"] = {"kubernetes.io/service-account.name": DIRECT_ACCOUNT}
    binding = _object(f"{rbac}/v1", "ClusterRoleBinding", DIRECT_ACCOUNT) | {
        "metadata": {"name": DIRECT_ACCOUNT},
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [
            {"kind": "ServiceAccount", "name": DIRECT_ACCOUNT, "namespace": "kube-system"}
        ],
    }
    account = _object("v1", "ServiceAccount", DIRECT_ACCOUNT)
    return [account, binding, secret | {"type": "kubernetes.io/service-account-token"}]


def _admission(wanted: PodSecurity, version: Version) -> Document:
    api = "v1" if version.series >= (1, 25) else "v1beta1"
    levels = {"enforce": wanted.enforce, "audit": wanted.audit, "warn": wanted.warn}
    configuration = {
        "apiVersion": f"pod-security.admission.config.k8s.io/{api}",
        "kind": "PodSecurityConfiguration",
        "defaults": {mode: level or wanted.enforce for mode, level in levels.items()},
        "exemptions": {
            "namespaces": sorted({*OWN_NAMESPACES, *wanted.exempt_namespaces}),
            "usernames": sorted(set(wanted.exempt_users)),
            "runtimeClasses": sorted(set(wanted.exempt_runtime_classes)),
        },
    }
    return {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": configuration}],
    }


def _object(api: str, kind: str, name: str) -> Document:
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": "kube-system"}}


def _revealed(value: Any, vault: Vault) -> Any:
    if isinstance(value, list):
        return [_revealed(each, vault) for each in value]
    if not isinstance(value, dict):
        return value
    if not (line := vault.text(value["credential"]).strip()).isprintable():
        raise Refused(
            f"Credential {value['credential']} has several lines. Only a file takes that."
        )
    return line


def _plain(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def _given(document: Document) -> Document:
    return {key: value for key, value in document.items() if value}
