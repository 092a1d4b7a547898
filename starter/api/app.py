"""The API server: its errors, and running it."""

import asyncio
import contextlib
import errno
import gc
import logging
import os
import socket
from collections.abc import AsyncIterator
from functools import partial

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import REGISTRY

from boatyard import __version__
from boatyard.errors import BadInput, BoatyardError, Passing, Refused, explain
from boatyard.home import Home
from boatyard.runtime.installation import Installation
from boatyard.starter.api import (
    access_routes,
    addon_routes,
    admin_routes,
    adoption_routes,
    agent_routes,
    approval_routes,
    cluster_routes,
    codec_routes,
    console_routes,
    export_routes,
    health_routes,
    kubeconfig_routes,
    machine_routes,
    operation_routes,
    recovery_routes,
    refusals,
    rollout_routes,
    sharing_routes,
    sign_in_routes,
    site_routes,
    snapshot_routes,
    state_routes,
    support_routes,
    wizard_routes,
)
from boatyard.starter.api.door import Door, chosen_rate
from boatyard.starter.api.observing import Observer
from boatyard.starter.api.serving import Server
from boatyard.starter.api.tally import Tally
from boatyard.starter.service.context import Service
from boatyard.starter.service.identity import Identities, administrators
from boatyard.starter.service.metrics import InstallationMetrics
from boatyard.starter.service.sign_in_settings import SignInSettings
from boatyard.telemetry.monitor import Monitor
from boatyard.transport.sites.relay import Relay
from boatyard.worker.connection import connect
from boatyard.worker.settings import stop_grace
from boatyard.worker.start_up import allow_many_files, check_settings
from boatyard.worker.vitals import Vitals, require_store, require_store_and_temporal

SHORTEST_TOKEN = 16
ROUTERS = (
    health_routes.probes,
    health_routes.router,
    support_routes.router,
    cluster_routes.router,
    adoption_routes.router,
    kubeconfig_routes.router,
    export_routes.router,
    operation_routes.router,
    recovery_routes.router,
    snapshot_routes.router,
    approval_routes.router,
    machine_routes.router,
    machine_routes.sockets,
    rollout_routes.router,
    addon_routes.router,
    addon_routes.webhooks,
    admin_routes.router,
    state_routes.router,
    site_routes.router,
    agent_routes.sockets,
    sharing_routes.router,
    wizard_routes.router,
    access_routes.router,
    console_routes.router,
    codec_routes.router,
    sign_in_routes.router,
    sign_in_routes.entrance,
)
log = logging.getLogger(__name__)


def make_app(
    service: Service, token: str, sign_in: SignInSettings | None = None, host: str = "127.0.0.1"
) -> FastAPI:
    relay, tally = Relay(service.store.tunnels, host), Tally()

    @contextlib.asynccontextmanager
    async def present(app: FastAPI) -> AsyncIterator[None]:
        async with service.boatyard.present_as("api"), contextlib.aclosing(relay):
            sharing = asyncio.create_task(tally.keep_sharing(service.store.request_counts))
            yield
            sharing.cancel()

    # The documentation pages would load their scripts from elsewhere.
    app = FastAPI(
        title="Boatyard",
        version=__version__,
        lifespan=present,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name.replace("-", "_"),
    )
    app.state.service, app.state.relay = service, relay
    identities = Identities(service.store, token)
    app.add_middleware(Door, identities, chosen_rate(), sign_in or SignInSettings(), tally)
    if origin := codec_routes.ui_origin():
        app.add_middleware(codec_routes.OpenToTemporalUi, origin)
    app.add_middleware(Observer)
    for router in ROUTERS:
        app.include_router(router)

    @app.exception_handler(BoatyardError)
    async def known(request: Request, error: BoatyardError) -> JSONResponse:
        return await refusals.answer(request, error)

    @app.exception_handler(OSError)
    async def from_the_system(request: Request, error: OSError) -> JSONResponse:
        return await known(request, Passing(explain(error)))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer would echo the input, which may be a kubeconfig.
        faults = (
            f"{'.'.join(map(str, fault['loc'][1:])) or 'request'}: "
            f"{fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        return await known(request, BadInput("\n".join(faults)))

    return app


async def run_server(home: Home, host: str, port: int, monitor: Monitor) -> None:
    check_settings(chosen_rate, partial(SignInSettings.read, os.environ, host, port))
    if len(home.token) < SHORTEST_TOKEN:
        raise BadInput(
            f"BOATYARD_TOKEN has fewer than {SHORTEST_TOKEN} characters. Choose a longer one."
        )
    sign_in, grace = SignInSettings.read(os.environ, host, port), stop_grace()
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        cause = "the port is taken" if error.errno == errno.EADDRINUSE else error.strerror
        raise Refused(
            f"The API cannot listen on {host}:{port}: {cause}. "
            "Choose another with --port or --host."
        ) from None
    allow_many_files()
    Vitals(monitor)
    boatyard = await Installation.open(home)
    service = Service(boatyard, await connect(boatyard.store))
    REGISTRY.register(InstallationMetrics(service.store))
    await service.store.kubeconfigs.keep_administrators(administrators())
    app = make_app(service, home.token, sign_in, host)

    async def hand_over() -> None:
        with contextlib.suppress(Passing):
            if sum(each.role == "api" for each in await service.store.processes.running()) > 1:
                await app.state.relay.hand_over()

    # All that is loaded by now lives until exit, and a full collection would pause to walk it.
    gc.freeze()
    log.info("The API is listening on %s:%s", host, port)
    ready = partial(require_store_and_temporal, boatyard, service.temporal)
    with monitor.serving(ready, without_temporal=partial(require_store, boatyard)):
        await Server(app, grace, hand_over).serve([listener])
