import json

from cryptography.hazmat.primitives.serialization import Encoding

from boatyard.providers.hosts.pki import issue
from boatyard.providers.rancher import documents
from boatyard.providers.rancher.credentials import Vault
from boatyard.providers.rancher.settings import Settings
from boatyard.rules import provider_rules
from boatyard.spec import loads

ROLES = {
    "servers": ["etcd", "control-plane"],
    "etcd": ["etcd"],
    "control": ["control-plane"],
    "workers": ["worker"],
}
SPLIT = ("etcd", "control", "workers")
AUTHORITY = issue("CN=some authority")[0].public_bytes(Encoding.PEM).decode()


def cluster(provider="rke2", version="1.33", pools=("servers", "workers"), each=None, **config):
    """`each` has more fields for pools, by their names."""

    def pool(number, name):
        hosts = [f"192.0.2.{number * 10 + n}" for n in range(5)]
        machine = {"driver": "ssh", "credential": "key", "hosts": hosts}
        usual = {"name": name, "roles": ROLES[name], "count": 3, "machine": machine}
        return usual | (each or {}).get(name, {})

    listed = [pool(number, name) for number, name in enumerate(pools, 1)]
    spec = {"provider": provider, "version": version, "config": config, "pools": listed}
    document = {"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "demo"}}
    return loads(json.dumps(document | {"spec": spec}, ensure_ascii=False), rules=provider_rules)[0]


def settings(of="servers", **changes):
    made = cluster(**changes)
    return Settings.of(made, made.spec.pool(of))


def files(of="servers", vault=None, **changes):
    """By the last part of their paths."""
    placed = documents.files(
        settings(of, **changes), Vault(vault or {}), changes.get("version", "1.33")
    )
    return {file.path.rpartition("/")[2]: file for file in placed}


def config_of(of="servers", vault=None, **changes):
    return json.loads(files(of, vault, **changes)["50-boatyard.yaml"].content)
