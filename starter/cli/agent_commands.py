"""boatyard agent"""

import base64
import contextlib
import os
import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from boatyard.errors import BadInput
from boatyard.home import Home
from boatyard.starter.cli.site_commands import Allow, read_text

app = typer.Typer()

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@app.command()
def agent(
    url: Annotated[str, Option(envvar="BOATYARD_URL", help="The API's address.")],
    token_file: Annotated[
        Path | None, Option(help="Holds the token, in place of BOATYARD_ENROLMENT_TOKEN.")
    ] = None,
    ca_file: Annotated[Path | None, Option(help="A private authority to trust as well.")] = None,
    site: Annotated[
        str, Option(envvar="BOATYARD_SITE", help="Refuse to serve any other site.")
    ] = "",
    allow: Allow = None,
    allow_http: Annotated[
        bool, Option("--allow-http", help="Dial an http:// address that is not loopback.")
    ] = False,
    identity_secret: Annotated[
        str | None, Option(help="In a pod, keep the identity in this Secret, not in the home.")
    ] = None,
    service_account: Annotated[Path, Option(help="The pod's own, for that Secret.")] = ACCOUNT,
    register: Annotated[
        Path | None, Option(help="Hand the account in this folder to the API, and end.")
    ] = None,
) -> None:
    """Dial out to the API, and relay its connections into this network."""
    import asyncio

    from boatyard.telemetry.logs import start_logging
    from boatyard.transport.sites import agent as relaying
    from boatyard.transport.sites.dialing import Dialer
    from boatyard.transport.sites.identity import InFolder, InSecret

    token = (read_text(token_file) or os.environ.get("BOATYARD_ENROLMENT_TOKEN", "")).strip()
    if token and not (token.startswith("bya_") and token.isascii() and token.isprintable()):
        raise BadInput("That is no enrolment token. `boatyard site token` prints one.")
    dialer = Dialer(url.strip(), read_text(ca_file) or _given_ca(), site, allow_http)
    start_logging()
    if register:
        asyncio.run(relaying.register(dialer, token, register))
        return
    folder = InFolder(Home.current().path / "agent")
    keeping = InSecret(identity_secret, service_account) if identity_secret else folder

    async def until_stopped() -> None:
        # As a container's first process, it would otherwise ignore the signal.
        if main := asyncio.current_task():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, main.cancel)
        await relaying.run_agent(dialer, keeping, token, allow or [])

    with contextlib.suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(until_stopped())


def _given_ca() -> str:
    try:
        return base64.b64decode(os.environ.get("BOATYARD_CA_DATA", "")).decode()
    except ValueError:
        raise BadInput("BOATYARD_CA_DATA is not PEM certificates in base64. Mend it.") from None
