"""The connection to Temporal, from its standard variables and profiles."""

import asyncio
import logging
import os
import time
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import (
    Client,
    Interceptor,
    OutboundInterceptor,
    StartWorkflowInput,
    WorkflowHandle,
)
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.service import RPCError

from boatyard.errors import BadInput, Passing, explain
from boatyard.store import Store
from boatyard.worker import encryption, rebuffs
from boatyard.worker.settings import encrypts_payloads, temporal_ui
from boatyard.workflows.priorities import priority_of

DEFAULT_ADDRESS = "localhost:7233"
CONNECT_SECONDS = 30
ANSWER_WITHIN = timedelta(seconds=10)
log = logging.getLogger(__name__)


def task_queue() -> str:
    return os.environ.get("BOATYARD_TASK_QUEUE") or "boatyard"


def workflow_url(client: Client, workflow_id: str) -> str | None:
    if not (ui := temporal_ui()):
        return None
    return f"{ui}/namespaces/{client.namespace}/workflows/{quote(workflow_id, safe='')}"


async def connect(store: Store) -> Client:
    """Waits a little, since Temporal may have been started at the same moment."""
    settings = _settings()
    converter = await encryption.converter(store.payload_keys, encrypts=encrypts_payloads())
    give_up, errors = time.monotonic() + CONNECT_SECONDS, list[Exception]()
    while True:
        try:
            client = await Client.connect(
                **settings, data_converter=converter, interceptors=[_Ranking()]
            )
            await check(client, ANSWER_WITHIN)
        except (RuntimeError, ValueError, RPCError) as error:
            log.debug("%s", error)
            errors.append(error)
            if rebuff := rebuffs.of(errors, settings):
                raise rebuff from None
            if time.monotonic() > give_up:
                raise Passing(rebuffs.silence(error, settings)) from None
            await asyncio.sleep(0.2)
        else:
            return client


async def check(client: Client, within: timedelta) -> None:
    """Or RPCError. Unlike gRPC's health check, it needs no right beyond the namespace."""
    request = DescribeNamespaceRequest(namespace=client.namespace)
    await client.workflow_service.describe_namespace(request, timeout=within)


def _settings() -> ClientConnectConfig:
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError) as error:
        cause = explain(error) if isinstance(error, OSError) else rebuffs.unquoted(error)
        raise BadInput(
            f"Temporal's connection settings cannot be read: {cause} Check TEMPORAL_PROFILE, "
            "TEMPORAL_CONFIG_FILE and the TEMPORAL_TLS_ variables."
        ) from None
    settings["target_host"] = settings.get("target_host") or DEFAULT_ADDRESS
    if "api_key" in settings:
        # One that was read from a file often ends in a newline.
        settings["api_key"] = settings["api_key"].strip()
    rebuffs.vet(settings)
    return settings


class _Ranking(Interceptor):
    def intercept_client(self, next: OutboundInterceptor) -> OutboundInterceptor:  # noqa: A002
        return _RankedStarts(next)


class _RankedStarts(OutboundInterceptor):
    async def start_workflow(self, input: StartWorkflowInput) -> WorkflowHandle[Any, Any]:  # noqa: A002
        input.priority = priority_of(input.workflow, input.args[0])
        return await super().start_workflow(input)
