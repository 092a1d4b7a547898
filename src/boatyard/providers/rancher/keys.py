"""A cluster's authorities and tokens. They are made once and kept in the store, so that they
outlive every host, and a token can pin the authority before any server runs."""

import hashlib
import hmac
import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from cryptography.hazmat.primitives.serialization import Encoding

from boatyard.providers.hosts.pki import issue, pem_of

AUTHORITIES = ("server-ca", "client-ca", "request-header-ca", "etcd/server-ca", "etcd/peer-ca")
SECRETS = ("token", "agent-token", "node-passwords")


def generate(program: str) -> dict[str, str]:
    made = {name: issue(f"CN={program}-{name.replace('/', '-')}") for name in AUTHORITIES}
    # In system:masters, which holds even when a cluster's RBAC is what has to be mended.
    made["admin"] = issue("CN=boatyard-admin,O=system:masters", made["client-ca"])
    made["etcd/client"] = issue("CN=boatyard", made["etcd/server-ca"])
    texts = {name: secrets.token_hex(24) for name in SECRETS}
    for name, (certificate, key) in made.items():
        texts[f"{name}.crt"] = certificate.public_bytes(Encoding.PEM).decode()
        texts[f"{name}.key"] = pem_of(key)
    return texts


@dataclass(frozen=True)
class Keys:
    texts: dict[str, str] = field(repr=False)

    @property
    def authorities(self) -> dict[str, str]:
        """By their paths under server/tls. Only the founder needs them: it hands them on."""
        paths = (f"{name}.{kind}" for name in AUTHORITIES for kind in ("crt", "key"))
        return {path: self.texts[path] for path in paths}

    def tokens(self, *, server: bool, joins: bool) -> dict[str, str]:
        """Keys of config.yaml. The long form makes a node check whom it joins."""
        pin = "K10" + hashlib.sha256(self.texts["server-ca.crt"].encode()).hexdigest()
        pin = self.texts.get("pin", pin)
        token, agent = self.texts["token"], self.texts["agent-token"]
        if not server:
            return {"token": f"{pin}::node:{agent}"}
        return {"token": f"{pin}::server:{token}" if joins else token, "agent-token": agent}

    def node_password(self, node: str) -> str:
        """The cluster holds a name to its first password, which neither a wiped host nor a
        restored snapshot may then contradict."""
        if found := self.texts.get(f"password/{node}"):
            return found
        return hmac.new(self.texts["node-passwords"].encode(), node.encode(), "sha256").hexdigest()

    def own(self, node: str | None) -> dict[str, Any]:
        """The keys of config.yaml that an adopted node had for itself alone."""
        return dict(json.loads(self.texts.get(f"own/{node}", "{}")))

    def hidden(self, *, server: bool) -> set[str]:
        return {self.texts[name] for name in ("agent-token", *["token"] * server)}
