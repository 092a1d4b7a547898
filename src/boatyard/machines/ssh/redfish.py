"""The power of one system, through its management controller."""

import asyncio
import base64
import contextlib
import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from boatyard.errors import HostFailed, HostUnavailable, listing
from boatyard.machines.ssh.credentials import RedfishCredential
from boatyard.machines.ssh.settings import Redfish
from boatyard.machines.ssh.switches import READ, SWITCH_SECONDS
from boatyard.machines.ssh.values import place_of
from boatyard.ports import Route
from boatyard.transport.sites.proxy import proxy_to
from boatyard.transport.ssh.trouble import CONTROL, HIDDEN, Trouble, last_lines

SYSTEMS = "/redfish/v1/Systems"
CONNECT_SECONDS = 5
MOST_BYTES = 1 << 20
MAY_PASS = (408, 409, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class RedfishSwitch:
    host: str
    controller: Redfish
    credential: RedfishCredential = field(repr=False)
    route: Route | None = None

    async def is_on(self, within: float) -> bool:
        async with self._session(READ, within) as session:
            state = (await self._system(session)).get("PowerState")
            if not isinstance(state, str):
                raise Trouble("does not give a PowerState. Check power.redfish.system.")
            return state != "Off"

    async def turn(self, *, on: bool) -> None:
        async with self._session("power on" if on else "power off", SWITCH_SECONDS) as session:
            system = await self._system(session)
            # Many refuse to switch to the state that they are in.
            if system.get("PowerState") in (("On", "PoweringOn") if on else ("Off",)):
                return
            reset = _at(system, "Actions", "#ComputerSystem.Reset")
            kinds = ["On", "ForceOn"] if on else ["ForceOff"]
            allowed = _at(reset, "ResetType@Redfish.AllowableValues")
            usable = [kind for kind in kinds if not isinstance(allowed, list) or kind in allowed]
            if not reset or not usable:
                raise Trouble(f"does not offer the reset {kinds[0]}. Use a power command instead.")
            await self._call(session, _at(reset, "target"), {"ResetType": usable[0]})

    async def _system(self, session: aiohttp.ClientSession) -> dict[str, Any]:
        if self.controller.system:
            return await self._call(session, f"{SYSTEMS}/{self.controller.system}")
        collection = await self._call(session, SYSTEMS)
        members = collection.get("Members")
        paths = [_at(each, "@odata.id") for each in members] if isinstance(members, list) else []
        if len(paths) != 1 or collection.get("Members@odata.nextLink"):
            ids = listing(str(path).rstrip("/").rpartition("/")[2] for path in paths)
            raise Trouble("does not have just one system. Set power.redfish.system.", ids)
        return await self._call(session, paths[0])

    async def _call(
        self, session: aiohttp.ClientSession, path: Any, body: dict[str, str] | None = None
    ) -> dict[str, Any]:
        # Neither a link nor a redirect may lead the password to another server.
        if not isinstance(path, str) or not re.fullmatch(r"/redfish/[!-~]*", path):
            raise Trouble("gives a link that leads elsewhere. Check its address.")
        url, method = f"https://{self._place}{path}", "POST" if body else "GET"
        async with session.request(method, url, json=body, allow_redirects=False) as response:
            data = b""
            while len(data) < MOST_BYTES and (more := await response.content.read(MOST_BYTES)):
                data += more
        try:
            answer = json.loads(data)
        except (ValueError, RecursionError):
            answer = None
        if response.status in (401, 403):
            name = self.controller.credential
            raise Trouble(f"refuses credential {name}. Check it, and its role.", _message(answer))
        if response.status >= 300:
            cause = f"answers {method} {path} with status {response.status}. Check power.redfish."
            raise Trouble(cause, _message(answer), passing=response.status in MAY_PASS)
        if not body and not isinstance(answer, dict):
            raise Trouble("does not speak Redfish. Check its address.")
        return answer if isinstance(answer, dict) else {}

    @property
    def _place(self) -> str:
        return place_of(self.controller.address, self.controller.port)

    @contextlib.asynccontextmanager
    async def _session(self, step: str, within: float) -> AsyncIterator[aiohttp.ClientSession]:
        password = self.credential.password.get_secret_value()
        basic = base64.b64encode(f"{self.credential.username}:{password}".encode()).decode()
        try:
            async with (
                asyncio.timeout(within),
                proxy_to(self.route, self.controller.address, self.controller.port) as proxy,
                aiohttp.ClientSession(
                    proxy=proxy,
                    connector=aiohttp.TCPConnector(
                        ssl=await asyncio.to_thread(self.credential.tls)
                    ),
                    headers={
                        "Authorization": f"Basic {basic}",
                        "Accept": "application/json",
                        "OData-Version": "4.0",
                    },
                    timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
                ) as session,
            ):
                yield session
            return
        except Trouble as raised:
            trouble = raised
        except aiohttp.ClientConnectorCertificateError as error:
            why = getattr(error.certificate_error, "verify_message", "")
            trouble = Trouble(
                f"shows a certificate that is not trusted ({why}). "
                f"Check caCertificate in credential {self.controller.credential}."
            )
        except aiohttp.ClientHttpProxyError as error:
            trouble = Trouble(f"is out of reach: {error.message}.", passing=error.status != 403)
        except aiohttp.ClientSSLError:
            trouble = Trouble("does not speak TLS 1.2 or later. Check its port and its firmware.")
        except (aiohttp.ClientError, OSError):
            trouble = Trouble("does not answer. Check its address and network.", passing=True)
        output = CONTROL.sub("", trouble.output).replace(password, HIDDEN).replace(basic, HIDDEN)
        kind = HostUnavailable if trouble.passing else HostFailed
        cause = f"its controller {self._place} {trouble.cause}"
        raise kind(self.host, step, cause, last_lines(output))


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _message(answer: Any) -> str:
    details = _at(answer, "error", "@Message.ExtendedInfo")
    texts = [_at(each, "Message") for each in details] if isinstance(details, list) else []
    return "\n".join(str(text) for text in texts or [_at(answer, "error", "message")] if text)
