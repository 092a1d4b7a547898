"""Authorities, the certificates of their clients, and a kubeconfig that holds one."""

import base64
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from boatyard.errors import Refused

LIFETIME = timedelta(days=3650)


Identity = tuple[x509.Certificate, rsa.RSAPrivateKey]
Authority = tuple[x509.Certificate, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey]
"""RKE2 and K3s make theirs on elliptic curves."""


def issue(
    subject: str, authority: Authority | None = None, lifetime: timedelta = LIFETIME
) -> Identity:
    """A client's certificate; or, with no authority, a new one."""
    key, name = new_key(), x509.Name.from_rfc4514_string(subject)
    issuer, signer = (authority[0].subject, authority[1]) if authority else (name, key)
    start, signs = datetime.now(UTC) - timedelta(hours=1), authority is None
    usage = x509.KeyUsage(True, False, True, False, False, signs, False, False, False)
    issued_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    for extension in authority[0].extensions if authority else ():
        # Another program may have derived it in another way.
        if isinstance(own := extension.value, x509.SubjectKeyIdentifier):
            issued_by = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(own)
    builder = (
        x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + lifetime)
        .add_extension(x509.BasicConstraints(ca=signs, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(issued_by, critical=False)
    )
    if authority:
        purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        builder = builder.add_extension(purposes, critical=False)
    return builder.sign(signer, hashes.SHA256()), key


def load(texts: Mapping[str, str], name: str) -> Authority:
    key = serialization.load_pem_private_key(texts[f"{name}.key"].encode(), None)
    assert isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey)
    return x509.load_pem_x509_certificate(texts[f"{name}.crt"].encode()), key


def with_new_clients(texts: Mapping[str, str], clients: Mapping[str, str]) -> dict[str, str]:
    """`clients` gives the authority of each. They keep their subjects."""
    renewed = dict(texts)
    for name, authority in clients.items():
        subject = x509.load_pem_x509_certificate(texts[f"{name}.crt"].encode()).subject
        certificate, key = issue(subject.rfc4514_string(), load(texts, authority))
        renewed[f"{name}.crt"] = certificate.public_bytes(serialization.Encoding.PEM).decode()
        renewed[f"{name}.key"] = pem_of(key)
    return renewed


def with_clients(texts: Mapping[str, str], of_the_api: str, of_etcd: str) -> dict[str, str]:
    """Boatyard's own certificates, from authorities that it found."""
    wanted = {"admin": ("CN=boatyard-admin,O=system:masters", of_the_api)}
    wanted["etcd/client"] = ("CN=boatyard", of_etcd)
    found = dict(texts)
    for name, (subject, authority) in wanted.items():
        try:
            certificate, key = issue(subject, load(texts, authority))
        except (AssertionError, TypeError, ValueError):
            raise Refused(f"The cluster's {authority}.key is no RSA or ECDSA key in PEM.") from None
        found[f"{name}.crt"] = certificate.public_bytes(serialization.Encoding.PEM).decode()
        found[f"{name}.key"] = pem_of(key)
    return found


def admin_of(texts: Mapping[str, str]) -> dict[str, str]:
    """As a kubeconfig's user."""
    return {
        "client-certificate-data": encoded(texts["admin.crt"]),
        "client-key-data": encoded(texts["admin.key"]),
    }


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def pem_of(key: rsa.RSAPrivateKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()


def kubeconfig(name: str, place: str, ca: str, user: dict[str, str]) -> dict[str, Any]:
    cluster = {"server": f"https://{place}", "certificate-authority-data": encoded(ca)}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": f"{name}-admin", "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": f"{name}-admin"}}],
    }


def encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()
