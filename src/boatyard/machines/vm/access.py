"""The way in to a machine over SSH.

User data can be read by whatever runs on the machine, so the host key in it serves for the first
login alone. The machine then makes its lasting key, whose private half never leaves it.
"""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from boatyard.bootstrap.script import HOST_KEY
from boatyard.errors import HostFailed, HostUnavailable, NotFound, Refused
from boatyard.machines.ssh.credentials import SshCredential, open_for, revealed
from boatyard.machines.ssh.fleet import LOG_IN, Fleet, as_cause
from boatyard.machines.ssh.power import BOOT
from boatyard.machines.ssh.settings import Hop
from boatyard.machines.vm.estate import LOGIN, Estate, Held
from boatyard.machines.vm.settings import AddressKind, VmSettings
from boatyard.machines.vm.values import OwnLogin
from boatyard.model.bootstrap import KeyPair
from boatyard.ports import Secrets
from boatyard.transport import ssh

if TYPE_CHECKING:
    from boatyard.transport.ssh.host import SshHost

CLUSTER_KEY = "vm-login-key"
NEXT_KEY = "/etc/ssh/boatyard_next_key"
MAKE_KEY = f"""\
set -e
[ -s {NEXT_KEY}.pub ] || {{ rm -f {NEXT_KEY}; ssh-keygen -q -t ed25519 -N '' -C '' -f {NEXT_KEY}; }}
sync {NEXT_KEY} {NEXT_KEY}.pub
cut -d ' ' -f 1,2 {NEXT_KEY}.pub
"""
# Written over the old one, which keeps its owner, mode and SELinux label.
USE_KEY = f"""\
set -e
if [ -e {NEXT_KEY} ]; then
    cat {NEXT_KEY} >{HOST_KEY}
    cat {NEXT_KEY}.pub >{HOST_KEY}.pub
    sync {HOST_KEY} {HOST_KEY}.pub
    rm {NEXT_KEY} {NEXT_KEY}.pub
fi
# A server that is started for each connection has nothing to reload.
systemctl reload ssh || systemctl reload sshd || kill -HUP "$(cat /run/sshd.pid)" || :
"""


def new_key() -> KeyPair:
    from cryptography.hazmat.primitives import serialization as s
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(s.Encoding.PEM, s.PrivateFormat.OpenSSH, s.NoEncryption())
    public = key.public_key().public_bytes(s.Encoding.OpenSSH, s.PublicFormat.OpenSSH)
    return KeyPair(private.decode(), public.decode())


def hops_of(settings: VmSettings) -> list[Hop]:
    return [Hop.model_validate(dict(each) | {"port": each.port or 22}) for each in settings.jump]


@dataclass(frozen=True)
class Access:
    estate: Estate
    held: Held

    async def login_key(self) -> KeyPair:
        return await self._key(CLUSTER_KEY)

    async def first_host_key(self) -> KeyPair:
        return await self._key(self._named("first-host-key"))

    async def keep_login(self, login: OwnLogin) -> None:
        secrets, uid = self.estate.environment.secrets, self.estate.cluster.uid
        await secrets.put(uid, self._named("login"), json.dumps(asdict(login)))

    async def host(self) -> "SshHost":
        if self.held.bound or not self.estate.cloud.formats:
            secrets, uid = self.estate.environment.secrets, self.estate.cluster.uid
            return await self._host(ssh.FirstUse(_OneKey(secrets, uid, self._named("host-key"))))
        keys = [await self._get(self._named("host-key"))]
        if not self.held.claim.notes.get("rekeyed"):
            keys.append((await self.first_host_key()).public)
        return await self._host(ssh.Pinned("\n".join(filter(None, keys))))

    async def replace_host_key(self) -> None:
        """Until the new key has been seen to serve, a retry accepts either."""
        if not self.estate.cloud.formats:
            return
        secrets, uid = self.estate.environment.secrets, self.estate.cluster.uid
        name, step = self._named("host-key"), "replace its first host key"
        if not self.held.claim.notes.get("rekeyed"):
            host = await self.host()
            if not (key := await secrets.get(uid, name)):
                made = (await host.ask(MAKE_KEY, step=step)).strip()
                key = await secrets.keep_first(uid, name, made)
            renewed = await self._host(ssh.Pinned(key))
            try:
                await renewed.ask("true", step=step)
            except HostFailed:
                await host.ask(USE_KEY, step=step)
                await renewed.ask("true", step=step)
            await self.estate.note(self.held, rekeyed=True)
        await secrets.forget(uid, self._named("first-host-key"))

    async def boot(self) -> str | HostFailed:
        """What tells this boot from any other, or why the machine does not say."""
        try:
            return (await (await self.host()).ask(BOOT, step=LOG_IN)).strip()
        except HostFailed as error:
            return error

    async def _host(self, trust: ssh.Pinned | ssh.FirstUse) -> "SshHost":
        settings, notes, name = self.held.settings, self.held.claim.notes, self.held.name
        private, public = notes.get("private"), notes.get("public")
        is_inside = settings.jump or self.estate.cluster.spec.site
        usual = (private or public) if is_inside else (public or private)
        kind = settings.ssh_address
        address = {AddressKind.PUBLIC: public, AddressKind.PRIVATE: private, None: usual}[kind]
        if not address:
            cause = f"it has no {f'{kind} ' if kind else ''}address. Check its network."
            raise HostUnavailable(name, LOG_IN, cause)
        try:
            jump = await Fleet(self.estate.environment, self.estate.cluster).through(
                hops_of(settings)
            )
        except (Refused, NotFound) as error:
            raise HostFailed(name, LOG_IN, as_cause(error)) from None
        port = notes.get("port") or settings.ssh_port
        route = self.estate.environment.route(self.estate.cluster.document)
        is_lent = self.held.claim.listing.get(LOGIN)
        login, password = await (self._lent(address) if is_lent else self._own())
        endpoint = ssh.Endpoint(address, login, trust, port, jump, route=route)
        host = ssh.connect(ssh.Target(f"{name} ({address})", endpoint, sudo_password=password))
        host.address = private or address
        return host

    async def _lent(self, address: str) -> tuple[ssh.Login, str | None]:
        """With the password for sudo. An adopted machine never got the cluster's key."""
        estate, given = self.estate, self.held.claim.listing[LOGIN]
        shelf, project = estate.environment.credentials, estate.cluster.project
        try:
            found = await open_for(shelf, project, given["credential"], SshCredential, address)
            return found.login(given["user"]), revealed(found.sudo_password)
        except (Refused, NotFound) as error:
            raise HostFailed(self.held.name, LOG_IN, as_cause(error)) from None

    async def _own(self) -> tuple[ssh.Login, None]:
        return await self._login(), None

    async def _login(self) -> ssh.Login:
        if own := await self._get(self._named("login")):
            return ssh.Login(**json.loads(own))
        return ssh.Login(self.held.settings.ssh_user, (await self.login_key()).private)

    async def _key(self, name: str) -> KeyPair:
        secrets, uid = self.estate.environment.secrets, self.estate.cluster.uid
        kept = await secrets.get(uid, name)
        kept = kept or await secrets.keep_first(uid, name, json.dumps(asdict(new_key())))
        return KeyPair(**json.loads(kept))

    async def _get(self, name: str) -> str | None:
        return await self.estate.environment.secrets.get(self.estate.cluster.uid, name)

    def _named(self, what: str) -> str:
        return f"vm/{self.held.id}/{what}"


@dataclass(frozen=True)
class _OneKey:
    """Recorded for the machine, whatever address it has today."""

    secrets: Secrets
    cluster_uid: str
    name: str

    async def get(self, place: str) -> str | None:
        return await self.secrets.get(self.cluster_uid, self.name)

    async def keep_first(self, place: str, key: str) -> str:
        return await self.secrets.keep_first(self.cluster_uid, self.name, key)
