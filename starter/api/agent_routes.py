"""The websockets that agents dial. They have keys of their own, which open nothing else."""

import asyncio
import base64
import contextlib
import logging
import re
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import Field, ValidationError

from boatyard.concurrency import alongside
from boatyard.decide.sites.allowing import Rule
from boatyard.errors import BadInput, BoatyardError, TooOften, Unidentified
from boatyard.model.base import Model
from boatyard.ports import Kubeconfig
from boatyard.spec.certificates import Certificate
from boatyard.starter.api import refusals
from boatyard.starter.service.context import Service
from boatyard.transport.sites import wire
from boatyard.transport.sites.relay import Relay

OFFER_SECONDS = 20

log = logging.getLogger(__name__)
sockets = APIRouter(prefix="/v1/agents")


class Offer(Model):
    place: Annotated[str, Field(pattern=r"^([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\]):[0-9]{1,5}$")]
    token: Annotated[str, Field(pattern=r"^[!-~]+$", max_length=16000)]
    ca: Annotated[Certificate, Field(max_length=100_000)]

    @property
    def kubeconfig(self) -> Kubeconfig:
        trust = base64.b64encode(self.ca.encode()).decode()
        cluster = {"server": f"https://{self.place}", "certificate-authority-data": trust}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "imported", "cluster": cluster}],
            "users": [{"name": "boatyard", "user": {"token": self.token}}],
            "contexts": [
                {"name": "imported", "context": {"cluster": "imported", "user": "boatyard"}}
            ],
            "current-context": "imported",
        }


@sockets.websocket("/tunnel")
async def connect_agent(socket: WebSocket) -> None:
    """After a welcome in JSON, its binary messages carry SSH, with the agent as the server."""

    async def receive() -> bytes:
        data: bytes = (await socket.receive()).get("bytes") or b""
        return data

    async def ask_to_move() -> None:
        await relay.leaving.wait()
        await socket.send_text(wire.MOVE)

    service: Service = socket.app.state.service
    relay: Relay = socket.app.state.relay
    async with _answering(socket):
        host_name = "".join(filter(str.isprintable, _header(socket, "Boatyard-Host")))[:253]
        site, agent = await service.store.sites.admit(*_proofs(socket), host_name)
        await socket.send_json({"site": site.name, "agent": agent.id, "allow": site.settings.allow})
        hold = partial(relay.hold, site, agent)
        await alongside(wire.over_messages(receive, socket.send_bytes, hold), ask_to_move())


@sockets.websocket("/registration")
async def register_cluster(socket: WebSocket) -> None:
    """The client sends an `Offer`."""
    service: Service = socket.app.state.service
    async with _answering(socket):
        try:
            sent = await asyncio.wait_for(socket.receive(), OFFER_SECONDS)
            offer = Offer.model_validate_json(sent.get("text") or "")
            Rule.parse(offer.place)
        except (TimeoutError, ValidationError, BadInput):
            raise Unidentified("A registration needs an address, a token and a CA.") from None
        await service.store.sites.register(*_proofs(socket), offer.place, offer.kubeconfig)
        socket.app.state.relay.review()
        await socket.send_json({})


@contextlib.asynccontextmanager
async def _answering(socket: WebSocket) -> AsyncIterator[None]:
    """A refusal is a message, since the answer to a handshake has no room for a reason."""
    await socket.accept()
    # Starlette raises the second for a send after the close.
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):
        try:
            yield
        except BoatyardError as error:
            if isinstance(error, Unidentified):
                with contextlib.suppress(TooOften):
                    socket.state.door.count_wrong(socket)
                    await refusals.record(socket, error)
            # A fault of the store is not for strangers, and no reason for an agent to end.
            is_final = isinstance(error, Unidentified)
            if not is_final:
                log.warning("An agent was turned away: %s", error)
            said = str(error) if is_final else "The API cannot take the agent now. See its log."
            await socket.send_json({"error": said, "passing": not is_final})
        await socket.close()


def _proofs(socket: WebSocket) -> tuple[str, str, str]:
    """Its key, its enrolment token, and the site that it says it belongs to."""
    key = _header(socket, "Authorization").removeprefix("Bearer ")
    if not re.fullmatch("[0-9a-f]{64}", key):
        raise Unidentified("This is no agent's key. Connect with `boatyard agent`.")
    return key, _header(socket, "Boatyard-Enrolment"), _header(socket, "Boatyard-Site")


def _header(socket: WebSocket, name: str) -> str:
    return unquote(socket.headers.get(name, ""))
