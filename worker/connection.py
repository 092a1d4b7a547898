"""The connection to Temporal, from its standard variables and profiles."""

import asyncio
import logging
import os
import time
from urllib.parse import quote

from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig

from boatyard.errors import BadInput, Passing

DEFAULT_ADDRESS = "localhost:7233"
CONNECT_SECONDS = 30


def task_queue() -> str:
    return os.environ.get("BOATYARD_TASK_QUEUE") or "boatyard"


def workflow_url(client: Client, workflow_id: str) -> str | None:
    if not (ui := os.environ.get("BOATYARD_TEMPORAL_UI")):
        return None
    return f"{ui.rstrip('/')}/namespaces/{client.namespace}/workflows/{quote(workflow_id, safe='')}"


async def connect() -> Client:
    """Waits a little, since Temporal may have been started at the same moment."""
    try:
        settings = ClientConfig.load_client_connect_config()
    except RuntimeError as error:
        raise BadInput(f"Temporal's connection settings cannot be read: {error}") from None
    address = settings["target_host"] = settings.get("target_host") or DEFAULT_ADDRESS
    give_up = time.monotonic() + CONNECT_SECONDS
    while True:
        try:
            return await Client.connect(**settings, data_converter=pydantic_data_converter)
        except RuntimeError:
            if time.monotonic() > give_up:
                raise Passing(
                    f"Temporal at {address} does not answer. Check that it runs, and check "
                    "TEMPORAL_ADDRESS or TEMPORAL_PROFILE."
                ) from None
            await asyncio.sleep(0.2)


def start_logging() -> None:
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s"
    )
    logging.getLogger("boatyard").setLevel(logging.INFO)
    # At its lower levels, and on a failed exec plug-in, the loader quotes what it was given.
    logging.getLogger("kubernetes").setLevel(logging.CRITICAL)
