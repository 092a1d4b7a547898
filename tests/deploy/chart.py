"""deploy/chart, through the real Helm."""

import json
import subprocess

import yaml

from tests.support import programs
from tests.support.yard import ROOT, clean_environment

CHART = ROOT / "deploy/chart"
LEAST = {
    "image": {"repository": "registry.example.com/boatyard"},
    "temporal": {"address": "temporal:7233"},
}
EVERYTHING = {
    "image": {"digest": "sha256:" + "0" * 64, "pullSecrets": ["registry"]},
    "previousMasterKey": {"secret": "boatyard"},
    "temporal": {
        "encryptPayloads": True,
        "apiKey": {"secret": "temporal"},
        "tls": {
            "serverName": "temporal.example.com",
            "ca": {"secret": "temporal", "key": "root"},
            "clientSecret": "temporal",
        },
    },
    "publicUrl": "https://boatyard.example.com",
    "administrators": ["ada@example.com", "group:platform"],
    "oidc": {
        "issuer": "https://id.example.com",
        "clientId": "0123",
        "clientSecret": {"secret": "oidc"},
        "scopes": ["openid", "groups"],
    },
    "env": {"BOATYARD_HEALTH_INTERVAL": "5m"},
    "envFrom": [{"secretRef": {"name": "proxy", "optional": True}}],
    "volumes": [{"name": "trust", "configMap": {"name": "trust", "optional": True}}],
    "volumeMounts": [{"name": "trust", "mountPath": "/etc/trust"}],
    "server": {
        "podLabels": {"team": "platform"},
        "podAnnotations": {"note": "a: b"},
        "maxUnavailable": "50%",
    },
    "worker": {
        "replicas": 3,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"key": "batch", "operator": "Exists"}],
    },
    "serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/b"}},
    "ingress": {"enabled": True, "className": "traefik", "tlsSecret": "boatyard-tls"},
    "trustedProxies": ["10.0.0.0/8"],
    "networkPolicy": {
        "apiFrom": [
            {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ingress"}}}
        ],
        "egress": [{"to": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}],
    },
    "monitoring": {
        name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "dashboard")
    },
}


def merged(values, more):
    both = isinstance(values, dict) and isinstance(more, dict)
    return values | {key: merged(values.get(key), more[key]) for key in more} if both else more


def helm(*arguments, values=None):
    argv = [programs.helm(), *arguments, "--values=-"]
    given = json.dumps(merged(LEAST, values or {}))
    return subprocess.run(
        argv, input=given, env=clean_environment(), capture_output=True, text=True
    )


def render(values=None, release="boatyard", chart=CHART):
    """The objects, by kind and name."""
    done = helm("template", release, chart, "--kube-version=1.34.0", values=values)
    assert done.returncode == 0, done.stderr
    objects = list(filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)))
    found = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    assert len(found) == len(objects)
    return found


def templates(objects):
    """The template of each component's pods."""
    found = [
        each["spec"]["template"]
        for (kind, _), each in objects.items()
        if kind in ("Deployment", "Job")
    ]
    return {container(each)["name"]: each for each in found}


def container(template):
    (only,) = template["spec"]["containers"]
    return only


def environment(template, secrets, address):
    """As a kubelet would make it."""

    def value(variable):
        if "value" in variable:
            return variable["value"].replace("$$", "$")
        if key := variable["valueFrom"].get("secretKeyRef"):
            return secrets[key["name"]][key["key"]]
        return {"status.podIP": address}[variable["valueFrom"]["fieldRef"]["fieldPath"]]

    return {variable["name"]: value(variable) for variable in container(template)["env"]}
