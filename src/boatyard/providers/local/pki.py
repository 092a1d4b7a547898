"""A local cluster's certificates. The authorities' keys stay in the store, never on disk."""

import base64
import ipaddress
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from boatyard.home import write_private
from boatyard.ports import Kubeconfig
from boatyard.processes.listening import LOOPBACK

LIFETIME = timedelta(days=3650)
NEVER_ON_DISK = ("ca.key", "etcd-ca.key")
Bundle = dict[str, str]
"""PEM text by file name."""
Identity = tuple[x509.Certificate, ec.EllipticCurvePrivateKey]


def generate() -> Bundle:
    # etcd has its own authority, so that a kubeconfig does not open it.
    kubernetes, etcd = _issue("CN=kubernetes"), _issue("CN=etcd")
    identities = {
        "ca": kubernetes,
        "etcd-ca": etcd,
        "serving": _issue("CN=kube-apiserver", kubernetes),
        "admin": _issue("CN=boatyard-admin,O=system:masters", kubernetes),
        "etcd": _issue("CN=etcd-member", etcd),
    }
    bundle = {"service-accounts.key": _pem(ec.generate_private_key(ec.SECP256R1()))}
    for name, (certificate, key) in identities.items():
        bundle[f"{name}.crt"] = certificate.public_bytes(serialization.Encoding.PEM).decode()
        bundle[f"{name}.key"] = _pem(key)
    return bundle


def lay_out(bundle: Bundle, folder: Path) -> None:
    for name, text in bundle.items():
        if name not in NEVER_ON_DISK and not (folder / name).exists():
            write_private(folder / name, text)


def kubeconfig(name: str, port: int, bundle: Bundle) -> Kubeconfig:
    def data(file: str) -> str:
        return base64.b64encode(bundle[file].encode()).decode()

    cluster = {"server": f"https://{LOOPBACK}:{port}", "certificate-authority-data": data("ca.crt")}
    user = {"client-certificate-data": data("admin.crt"), "client-key-data": data("admin.key")}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": f"{name}-admin", "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": f"{name}-admin"}}],
    }


def write_kubeconfig(path: Path, port: int, bundle: Bundle) -> None:
    write_private(path, json.dumps(kubeconfig("local", port, bundle)))


def _issue(subject: str, authority: Identity | None = None) -> Identity:
    """A leaf that serves on loopback and acts as a client; or, with no authority, a new one."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(subject)
    issuer, signer = (authority[0].subject, authority[1]) if authority else (name, key)
    start, signs = datetime.now(UTC) - timedelta(hours=1), authority is None
    usage = x509.KeyUsage(True, False, False, False, False, signs, signs, False, False)
    builder = (
        x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + LIFETIME)
        .add_extension(x509.BasicConstraints(ca=signs, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
    )
    if authority:
        hosts = [x509.IPAddress(ipaddress.ip_address(LOOPBACK)), x509.DNSName("localhost")]
        purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
    return builder.sign(signer, hashes.SHA256()), key


def _pem(key: ec.EllipticCurvePrivateKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()
