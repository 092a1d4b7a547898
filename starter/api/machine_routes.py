"""The routes for one node: its hold, its logs, and a shell on its machine."""

import contextlib
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Path, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from boatyard.errors import BadInput, BoatyardError
from boatyard.model.access import ProjectRole
from boatyard.model.records import Author
from boatyard.model.remediation import Diagnostics
from boatyard.model.requests import Remark
from boatyard.model.shell import ShellOrder, Terminal
from boatyard.starter.api import refusals
from boatyard.starter.api.guards import (
    CLUSTER,
    OPERATORS,
    Actor,
    Live,
    Permit,
    make_router,
)
from boatyard.starter.service import machines
from boatyard.starter.service.context import Service

NODE = CLUSTER + "/nodes/{node}"
NodeName = Annotated[str, Path(max_length=253, pattern=r"^[^\x00]*$")]
router = make_router("nodes")
sockets = APIRouter(prefix="/v1")


@router.post(NODE + "/hold", dependencies=OPERATORS)
async def hold_node(cluster: Live, actor: Actor, node: NodeName, why: Remark) -> machines.HoldView:
    """Keeps every repair away from a node."""
    return await machines.hold(cluster, node, Author.of(actor, why))


@router.post(NODE + "/unhold", dependencies=OPERATORS)
async def unhold_node(
    cluster: Live, actor: Actor, node: NodeName, why: Remark
) -> machines.HoldView:
    """Lets a node that was held be repaired again."""
    return await machines.unhold(cluster, node, Author.of(actor, why))


@router.get(NODE + "/logs", dependencies=OPERATORS)
async def get_logs(
    cluster: Live, actor: Actor, node: NodeName, saved: bool = False
) -> list[Diagnostics]:
    """Gives a node's conditions, events, pods and logs; with `saved`, those that repairs saved."""
    return await machines.logs(cluster, node, actor, saved=saved)


@sockets.websocket(NODE + "/shell")
async def open_shell(socket: WebSocket, project: str, name: str, node: str) -> None:
    """The client sends a `ShellOrder`; then input as bytes, with none for its end, and a `Terminal`
    at each resize. It gets output as bytes, led by 1 or 2, and at last `status` or `error`."""

    async def typed() -> AsyncIterator[bytes | Terminal]:
        while (message := await socket.receive())["type"] != "websocket.disconnect":
            text = message.get("text")
            yield message["bytes"] if text is None else Terminal.model_validate_json(text)
        raise WebSocketDisconnect

    async def show(descriptor: int, data: bytes) -> None:
        await socket.send_bytes(bytes([descriptor]) + data)

    service: Service = socket.app.state.service
    await socket.accept()
    with contextlib.suppress(WebSocketDisconnect):
        ending: dict[str, object]
        try:
            if (first := await socket.receive())["type"] == "websocket.disconnect":
                return
            order = ShellOrder.model_validate_json(first.get("text") or "")
            actor = Permit(socket).require(ProjectRole.ADMIN, project, name).name
            cluster = await service.boatyard.cluster(project, name)
            host = await machines.host_for_shell(cluster, node, actor)
            ending = {"status": await host.shell(order, typed(), show)}
        except ValidationError:
            ending = {"error": "A message was neither an order nor a size.", "badInput": True}
        except BoatyardError as error:
            await refusals.record(socket, error)
            ending = {"error": str(error), "badInput": isinstance(error, BadInput)}
        await socket.send_json(ending)
        await socket.close()
