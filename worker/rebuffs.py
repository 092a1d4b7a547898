"""Tells a Temporal that turns us away from one that is not there yet, and says what to mend."""

import re
from collections.abc import Sequence

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from temporalio.envconfig import ClientConnectConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from boatyard.errors import BadInput, BoatyardError, Refused

CA, CERTIFICATE = "TEMPORAL_TLS_SERVER_CA_CERT_PATH", "TEMPORAL_TLS_CLIENT_CERT_PATH"
KEY = "TEMPORAL_TLS_CLIENT_KEY_PATH"
WRONG_CERTIFICATE = (
    f"refuses the client certificate, or the lack of one. Check {CERTIFICATE} and {KEY}."
)
# Some gateways just hang up on a wrong certificate, after the handshake. So may one that restarts.
HUNG_UP = re.compile(r"BrokenPipe|ConnectionReset|UnexpectedEof|Canceled|connection closed")
MOST_HANG_UPS = 4
# The SDK gives the cause only as text. The first that fits counts.
SIGNS = {
    "NotValidForName|not valid for name": (
        "shows a certificate for another name. Check TEMPORAL_ADDRESS, or set "
        "TEMPORAL_TLS_SERVER_NAME."
    ),
    "InvalidCertificate|invalid peer certificate": (
        f"shows a certificate that is not trusted, or has expired. Give its authority in {CA}."
    ),
    "AlertReceived|received fatal alert": WRONG_CERTIFICATE,
    "InvalidMessage|corrupt message": (
        "does not speak TLS, which an API key also turns on. Set TEMPORAL_TLS=false, or check "
        "TEMPORAL_ADDRESS."
    ),
    "Unauthenticated|PermissionDenied": (
        "refuses the API key or the client certificate, or the lack of one, for namespace "
        f"{{namespace}}. Check TEMPORAL_API_KEY, {CERTIFICATE} and TEMPORAL_NAMESPACE."
    ),
}
STATUSES = {
    RPCStatusCode.UNAUTHENTICATED: "Unauthenticated",
    RPCStatusCode.PERMISSION_DENIED: "PermissionDenied",
}


def vet(settings: ClientConnectConfig) -> None:
    """Refuse what is wrong whatever the server says."""
    if not re.fullmatch(r"[!-~]*", settings.get("api_key", "")):
        raise BadInput("TEMPORAL_API_KEY holds characters that no key has. Copy it again.")
    if not isinstance(tls := settings.get("tls"), TLSConfig):
        return
    if tls.server_root_ca_cert is not None:
        _certificate(tls.server_root_ca_cert, CA)
    if tls.client_cert is None and tls.client_private_key is None:
        return
    certificate = _certificate(tls.client_cert or b"", CERTIFICATE)
    try:
        key = load_pem_private_key(tls.client_private_key or b"", password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise BadInput(f"{KEY} must name a private key, as PEM with no password.") from None
    if key.public_key() != certificate.public_key():
        raise BadInput(f"{KEY} is not the key of the certificate in {CERTIFICATE}.")


def of(errors: Sequence[Exception], settings: ClientConnectConfig) -> BoatyardError | None:
    """After the errors of all tries so far. None if waiting may mend it."""
    error, latest = errors[-1], map(str, errors[-MOST_HANG_UPS:])
    said = STATUSES.get(error.status, "") if isinstance(error, RPCError) else str(error)
    for sign, meaning in SIGNS.items():
        if re.search(sign, said):
            return Refused(_about(settings, meaning))
    hang_ups = sum(bool(HUNG_UP.search(each)) and "ConnectError" not in each for each in latest)
    if settings.get("tls") and hang_ups == MOST_HANG_UPS:
        return Refused(_about(settings, WRONG_CERTIFICATE))
    if isinstance(error, ValueError):
        return BadInput(
            "Temporal's connection settings are not valid. Check that TEMPORAL_ADDRESS is "
            "HOST:PORT, and check any TEMPORAL_GRPC_META_ variables."
        )
    return None


def silence(error: Exception, settings: ClientConnectConfig) -> str:
    if isinstance(error, RPCError) and error.status is RPCStatusCode.NOT_FOUND:
        return _about(
            settings, "has no namespace {namespace}. Create it, or set TEMPORAL_NAMESPACE."
        )
    suspect = CERTIFICATE if settings.get("tls") else "whether it needs TEMPORAL_TLS=true"
    return _about(
        settings,
        "does not answer. Check that it runs, and check TEMPORAL_ADDRESS or TEMPORAL_PROFILE, "
        f"and {suspect}.",
    )


def unquoted(error: Exception) -> str:
    """A fault in a profile comes with the line that it is in, which may hold the API key."""
    return f"{str(error).splitlines()[0].rstrip('.')}."


def _about(settings: ClientConnectConfig, meaning: str) -> str:
    namespace = settings.get("namespace") or "default"
    return f"Temporal at {settings['target_host']} {meaning.format(namespace=namespace)}"


def _certificate(pem: bytes, setting: str) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificates(pem)[0]
    except ValueError:
        raise BadInput(f"{setting} must name a certificate, as PEM.") from None
