"""The settings of how a worker or an API server runs. A wrong one stops it as it starts."""

import contextlib
import os
from datetime import timedelta
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from boatyard.errors import BadInput
from boatyard.spec.values import Duration

MOST_SLOTS = 1000


def stop_grace() -> timedelta:
    text = _given("BOATYARD_STOP_GRACE") or "30s"
    try:
        return TypeAdapter[timedelta](Duration).validate_python(text)
    except ValidationError:
        raise BadInput(f"BOATYARD_STOP_GRACE is {text!r}. Write it like 30s or 5m.") from None


def encrypts_payloads() -> bool:
    text = _given("BOATYARD_PAYLOAD_ENCRYPTION") or "false"
    if text.lower() not in ("true", "false"):
        raise BadInput(f"BOATYARD_PAYLOAD_ENCRYPTION is {text!r}. Write true or false.")
    return text.lower() == "true"


def worker_slots() -> int:
    text = _given("BOATYARD_WORKER_SLOTS") or "100"
    if not (text.isascii() and text.isdecimal() and len(text) < 9 and 0 < int(text) <= MOST_SLOTS):
        raise BadInput(f"BOATYARD_WORKER_SLOTS is {text!r}. Write 1 to {MOST_SLOTS}.")
    return int(text)


def temporal_ui() -> str | None:
    if not (text := _given("BOATYARD_TEMPORAL_UI").rstrip("/")):
        return None
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(text)).scheme in ("http", "https") and parts.hostname:
            return text
    raise BadInput("BOATYARD_TEMPORAL_UI is no address. Write it as https://HOST:PORT.")


def _given(name: str) -> str:
    return os.environ.get(name, "").strip()
