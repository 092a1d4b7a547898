"""The codec endpoint, through which Temporal's UI and CLI read and write encrypted payloads."""

from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from boatyard.starter.api.guards import Calling, Served, make_router
from boatyard.starter.service import payloads
from boatyard.starter.service.payloads import Payloads
from boatyard.worker.settings import temporal_ui

PATHS = ("/v1/codec/encode", "/v1/codec/decode")
USUAL_PORTS = {"http": ":80", "https": ":443"}
router = make_router("codec", "/codec")


@router.post("/encode")
async def encode_payloads(service: Served, caller: Calling, given: Payloads) -> Payloads:
    """Encrypts payloads for Temporal's UI and CLI. They come back as they are unless
    BOATYARD_PAYLOAD_ENCRYPTION is true."""
    caller.require_administrator("encrypt Temporal's payloads")
    return await payloads.encode(service, given)


@router.post("/decode")
async def decode_payloads(service: Served, caller: Calling, given: Payloads) -> Payloads:
    """Decrypts payloads for Temporal's UI and CLI. They may be any project's."""
    caller.require_administrator("read Temporal's payloads")
    return await payloads.decode(service, given)


def ui_origin() -> str | None:
    """As a browser writes it."""
    if not (ui := temporal_ui()):
        return None
    parts = urlsplit(ui.lower())
    return f"{parts.scheme}://{parts.netloc.removesuffix(USUAL_PORTS[parts.scheme])}"


class OpenToTemporalUi:
    """CORS for these two paths and that one origin. Preflights never reach the door."""

    def __init__(self, app: ASGIApp, origin: str) -> None:
        self._app = app
        self._open = CORSMiddleware(
            app,
            allow_origins=[origin],
            allow_methods=["POST"],
            allow_headers=["Authorization", "Authorization-Extras", "X-Namespace"],
            allow_credentials=True,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._open if scope.get("path") in PATHS else self._app)(scope, receive, send)
