"""Opens one connection, and says why when it cannot."""

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator, Sequence

import asyncssh
from asyncssh import SSHClientConnection, SSHKey, SSHKeyPair

from boatyard.errors import BadInput
from boatyard.ports import RouteFailed
from boatyard.transport.ssh.host_keys import Expected, expected_of
from boatyard.transport.ssh.target import Endpoint, Login
from boatyard.transport.ssh.trouble import Trouble

# While these show, PAM turns away even a good key.
BETWEEN_BOOTS = re.compile("System is (booting up|going down)")


class _Client(asyncssh.SSHClient):
    def __init__(self, expected: Expected) -> None:
        self.expected = expected
        self.banner = ""

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        return self.expected.accepts(key)

    def validate_host_ca_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        return self.expected.accepts_authority(key)

    def auth_banner_received(self, msg: str, lang: str) -> None:
        self.banner += msg


async def log_in(endpoint: Endpoint, jump: SSHClientConnection | None) -> SSHClientConnection:
    expected = await expected_of(endpoint)
    client = _Client(expected)
    try:
        async with asyncio.timeout(endpoint.connect_timeout), _keys(endpoint.login) as keys:
            route = None if jump else endpoint.route
            link = await route.open(endpoint.address, endpoint.port) if route else None
            # Each None switches off a default that would come from the worker's own account.
            connection = await asyncssh.connect(
                endpoint.address,
                endpoint.port,
                tunnel=jump,
                sock=link,
                config=None,
                agent_path=None,
                pkcs11_provider=None,
                gss_host=None,
                x509_trusted_certs=None,
                x509_trusted_cert_paths=None,
                username=endpoint.login.user,
                client_keys=keys,
                preferred_auth="publickey",
                client_factory=lambda: client,
                known_hosts=([], [], list(expected.revoked)),
                server_host_key_algs=expected.algorithms,
                # Several times as quick as the default, and a node takes 400 MB of files.
                encryption_algs="^aes256-gcm@openssh.com",
                keepalive_interval=endpoint.keepalive,
                keepalive_count_max=3,
            )
    except (asyncssh.Error, OSError, ValueError) as error:
        raise _explain(error, endpoint, client) from None
    try:
        await expected.record()
    except BaseException:
        connection.abort()
        raise
    return connection


def _explain(error: Exception, endpoint: Endpoint, client: _Client) -> Trouble:
    place, user = endpoint.place, endpoint.login.user
    if isinstance(error, asyncssh.HostKeyNotVerifiable):
        return client.expected.refusal(error.reason)
    if BETWEEN_BOOTS.search(client.banner):
        return Trouble(f"{place} is starting or stopping.", client.banner, passing=True)
    if isinstance(error, asyncssh.PermissionDenied) or "authentication failures" in str(error):
        return Trouble(
            f"{place} does not accept the key for user {user}. "
            "Check the user, the credential and the host's authorized_keys.",
            client.banner,
        )
    if isinstance(error, asyncssh.KeyExchangeFailed | ValueError):
        return Trouble(f"SSH to {place} cannot be set up ({error}). Check the address and sshd.")
    if isinstance(error, asyncssh.ChannelOpenError) and forbidden(error):
        return Trouble(f"the jump host does not forward to {place}. Allow it in its sshd_config.")
    return unanswered(endpoint, error, client.banner)


def unanswered(endpoint: Endpoint, error: Exception, banner: str = "") -> Trouble:
    if isinstance(error, RouteFailed) and error.forbidden:
        return Trouble(f"{error}. Allow it with `boatyard site update`.")
    return Trouble(
        f"{endpoint.place} does not answer ({reason(error)}). "
        "Check that the host is on, and its address and firewall.",
        banner,
        passing=True,
    )


def forbidden(error: asyncssh.ChannelOpenError) -> bool:
    return error.code == asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED


def reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, OSError) and error.errno:
        # Below zero are the resolver's.
        return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)
    return str(error)


@contextlib.asynccontextmanager
async def _keys(login: Login) -> AsyncIterator[Sequence[SSHKeyPair]]:
    """Never empty, which to asyncssh means the keys in ~/.ssh."""
    keys: list[SSHKey | SSHKeyPair] = []
    if login.private_key:
        # A passphrase takes a moment by design.
        keys.append(await asyncio.to_thread(_private_key, login.private_key, login.passphrase))
    async with contextlib.AsyncExitStack() as stack:
        if login.agent:
            try:
                agent = await stack.enter_async_context(asyncssh.connect_agent(login.agent))
                keys += await agent.get_keys()
            except (OSError, ValueError):
                raise Trouble(f"no SSH agent answers at {login.agent}. Start one.") from None
        if not keys:
            raise Trouble(f"the SSH agent at {login.agent} holds no keys. Add one with ssh-add.")
        yield _certified(keys, login.certificate)


def describe(login: Login) -> str:
    """Its key and certificate, once they are seen to fit. No server or agent is asked."""
    parts = ["the keys of an agent"] if login.agent else []
    try:
        certificate = _certificate(login.certificate) if login.certificate else None
        if login.private_key:
            key = _private_key(login.private_key, login.passphrase)
            parts.insert(0, f"{key.get_algorithm()} {key.get_fingerprint()}")
            if not login.agent:
                _certified([key], login.certificate)
    except Trouble as trouble:
        raise BadInput(f"{trouble.cause[0].upper()}{trouble.cause[1:]}") from None
    return " and ".join(parts) + (", with a certificate" if certificate else "")


def _private_key(text: str, passphrase: str | None) -> SSHKey:
    try:
        return asyncssh.import_private_key(text, passphrase)
    except ValueError as error:
        if not re.search("passphrase|decrypt", str(error), re.IGNORECASE):
            problem = "the private key is not in OpenSSH's or the PEM format"
        elif passphrase:
            problem = "the passphrase does not open the private key"
        else:
            problem = "the private key needs a passphrase"
        raise Trouble(f"{problem}. Check the credential.") from None


def _certificate(text: str) -> asyncssh.SSHCertificate:
    try:
        return asyncssh.import_certificate(text)
    except ValueError:
        raise Trouble("the certificate is not an OpenSSH one. Check the credential.") from None


def _certified(keys: list[SSHKey | SSHKeyPair], text: str | None) -> Sequence[SSHKeyPair]:
    if not text:
        return asyncssh.load_keypairs(keys)
    certificate = _certificate(text)
    pairs = asyncssh.load_keypairs(keys, certlist=[certificate])
    if not any(pair.public_data == certificate.public_data for pair in pairs):
        raise Trouble("the certificate is for another key. Check the credential.")
    return pairs
