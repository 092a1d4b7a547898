"""Payloads as Temporal's UI and CLI send them to a codec endpoint."""

import base64
from collections.abc import Iterable

from pydantic import BaseModel, Field
from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec

from boatyard.errors import BadInput
from boatyard.starter.service.context import Service


class TemporalPayload(BaseModel):
    """Its data and the values of its metadata are in base64."""

    metadata: dict[str, str] = Field(default_factory=dict)
    data: str | None = None


class Payloads(BaseModel):
    payloads: list[TemporalPayload] = Field(default_factory=list)


async def encode(service: Service, given: Payloads) -> Payloads:
    return _as_json(await _codec(service).encode(_parsed(given)))


async def decode(service: Service, given: Payloads) -> Payloads:
    return _as_json(await _codec(service).decode(_parsed(given)))


def _codec(service: Service) -> PayloadCodec:
    codec = service.temporal.data_converter.payload_codec
    assert codec
    return codec


def _parsed(given: Payloads) -> list[Payload]:
    try:
        return [
            Payload(
                metadata={key: _bytes(value) for key, value in each.metadata.items()},
                data=_bytes(each.data or ""),
            )
            for each in given.payloads
        ]
    except ValueError:
        raise BadInput("A payload's data or metadata is not base64. Send it as it came.") from None


def _as_json(payloads: Iterable[Payload]) -> Payloads:
    return Payloads(
        payloads=[
            TemporalPayload(
                metadata={key: _text(value) for key, value in each.metadata.items()},
                data=_text(each.data),
            )
            for each in payloads
        ]
    )


def _bytes(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
