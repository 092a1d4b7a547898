"""Content libraries and tags, which a vCenter serves by REST and pyVmomi does not cover.

A deployment answers only when its disks are copied, so these calls hold no thread.
"""

import base64
import contextlib
import json
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import aiohttp

from boatyard.errors import BoatyardError, Passing, Refused, Unauthenticated
from boatyard.machines.vsphere.session import ANSWER_SECONDS
from boatyard.machines.vsphere.vcenter import Site, Target
from boatyard.transport.sites.proxy import proxy_to

SESSION = "com/vmware/cis/session"
LIBRARY = "com/vmware/content/library"
TAGGING = "com/vmware/cis/tagging"


class Rest:
    def __init__(self, site: Site, client: aiohttp.ClientSession) -> None:
        self._site, self._client = site, client
        self._tls = site.credential.tls()

    async def item(self) -> tuple[str, str]:
        """The id and the type of the library item that is the pool's template."""
        library, name = self._site.settings.content_library, self._site.settings.template
        search = {"spec": {"name": library}}
        found = await self.call("POST", f"{LIBRARY}?~action=find", search) or []
        if len(found) != 1:
            raise Refused(
                f"The account sees {len(found)} content libraries named {library}, and needs one. "
                "Correct the pool's contentLibrary."
            )
        spec = {"name": name, "library_id": found[0]}
        items = await self.call("POST", f"{LIBRARY}/item?~action=find", {"spec": spec})
        kind = items and (await self.call("GET", f"{LIBRARY}/item/id:{quote(items[0])}"))["type"]
        if kind not in ("ovf", "vm-template"):
            raise Refused(
                f"The content library {library} has no OVF or VM template named {name}. "
                "Correct the pool's template."
            )
        return items[0], kind

    async def deploy(self, name: str, notes: str, target: Target) -> None:
        item, kind = await self.item()
        places = {"resource_pool": target.pool, "folder": target.folder, "host": target.host}
        ids = {key: ref._moId for key, ref in places.items() if ref}
        store, body = target.datastore._moId, dict[str, Any]()
        if kind == "ovf":
            path = f"com/vmware/vcenter/ovf/library-item/id:{quote(item)}?~action=deploy"
            body["target"] = {f"{key}_id": value for key, value in ids.items()}
            body["deployment_spec"] = {
                "name": name,
                "annotation": notes,
                "accept_all_EULA": True,
                "default_datastore_id": store,
                "storage_provisioning": "thin",
            }
        else:
            path = f"vcenter/vm-template/library-items/{quote(item)}?action=deploy"
            body["spec"] = {
                "name": name,
                "description": notes,
                "placement": ids,
                "powered_on": False,
                "disk_storage": {"datastore": store},
                "vm_home_storage": {"datastore": store},
            }
        await self._site.guard()
        seconds = self._site.settings.boot_timeout.total_seconds()
        result = await self.call("POST", path, body, seconds)
        if kind == "ovf" and not result["succeeded"]:
            raise Refused(f"The vCenter could not deploy {name}: {self._said(result['error'])}")

    async def check_tag(self, tag: str) -> None:
        await self.call("GET", f"{TAGGING}/tag/id:{tag}")

    async def attach(self, tag: str, vm: Any) -> None:
        await self._site.guard()
        body = {"object_id": {"type": "VirtualMachine", "id": vm._moId}}
        await self.call("POST", f"{TAGGING}/tag-association/id:{tag}?~action=attach", body)

    async def log_in(self) -> None:
        credential = self._site.credential
        pair = f"{credential.username}:{credential.password.get_secret_value()}".encode()
        self._client.headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        if not isinstance(session := await self.call("POST", SESSION), str):
            raise Refused(f"{credential.place} has no REST API. Let any proxy pass /rest to it.")
        self._client.headers["vmware-api-session-id"] = session
        del self._client.headers["Authorization"]

    async def call(
        self, method: str, path: str, body: Any = None, seconds: float = ANSWER_SECONDS
    ) -> Any:
        try:
            async with self._client.request(
                method,
                f"https://{self._site.credential.place}/rest/{path}",
                json=body,
                ssl=self._tls,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(seconds),
            ) as response:
                text = await response.read()
                answer = json.loads(text) if text.lstrip().startswith(b"{") else {}
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise Passing(f"The vCenter does not answer ({type(error).__name__}).") from None
        if response.status == HTTPStatus.OK:
            return answer.get("value")
        said = f"The vCenter answered {response.status} to {path}: {self._said(answer)}"
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise Unauthenticated(f"{said} Update the credential.")
        # A want of capacity is a 500 too.
        is_full = "unable_to_allocate_resource" in answer.get("type", "")
        raise Passing(said) if response.status >= 500 and not is_full else Refused(said)

    def _said(self, answer: Any) -> str:
        return self._site.blotted(" ".join(_messages(answer)) or "it gave no reason.")


@contextlib.asynccontextmanager
async def opened(site: Site) -> AsyncIterator[Rest]:
    credential = site.credential
    async with (
        proxy_to(credential.route, credential.server, credential.port) as proxy,
        aiohttp.ClientSession(proxy=proxy) as client,
    ):
        rest = Rest(site, client)
        await rest.log_in()
        try:
            yield rest
        finally:
            with contextlib.suppress(BoatyardError):
                await rest.call("DELETE", SESSION)


def _messages(answer: Any) -> Iterator[str]:
    if isinstance(answer, dict):
        if "default_message" in answer:
            yield answer["default_message"]
        answer = list(answer.values())
    if isinstance(answer, list):
        for each in answer:
            yield from _messages(each)
