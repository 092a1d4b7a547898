"""demo, up, down, server and worker."""

import contextlib
import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from boatyard.destination import EMBEDDED, goes_elsewhere
from boatyard.home import Home
from boatyard.starter.cli.options import Format, Output, Yes
from boatyard.starter.cli.output import say, say_json
from boatyard.worker.stack import NO_AUTHENTICATION, Stack

if TYPE_CHECKING:
    from boatyard.processes.programs import Package
    from boatyard.telemetry.monitor import Monitor

app = typer.Typer()
Port = Annotated[int | None, Option(min=1, max=65535, help="Move to this port, and keep it.")]
MetricsAddress = Annotated[
    str | None,
    Option(
        metavar="HOST:PORT",
        envvar="BOATYARD_METRICS_ADDRESS",
        help="Serve /metrics, /healthz and /readyz here, with no token.",
    ),
]


@app.command()
def demo(
    keep: Annotated[
        bool, Option("--keep", help="Use your own home, and leave it running.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Watch a cluster be created, upgraded, drained, repaired and restored."""
    from boatyard.starter.demo.stage import run_demo

    run_demo(keep=keep, interactive=not yes and sys.stdin.isatty() and sys.stdout.isatty())


@app.command()
def up(
    api_port: Port = None,
    temporal_port: Port = None,
    ui_port: Port = None,
    yes: Yes = False,
    output: Output = Format.TEXT,
) -> None:
    """Start the embedded stack, and bring back all that was running."""
    chosen = {"api_port": api_port, "temporal_port": temporal_port, "ui_port": ui_port}
    home = Home.current()
    stack = start_stack(
        home, announce=False, **{name: port for name, port in chosen.items() if port}
    )
    if output is Format.JSON:
        say_json({"api": stack.api, "temporal": stack.temporal, "temporalUi": stack.temporal_ui})
    else:
        say(f"Boatyard is up in {home.path}", colour="green")
        say(f"  API          {stack.api}\n  Temporal     {stack.temporal}")
        say(f"  Temporal UI  {stack.temporal_ui}")
    say(NO_AUTHENTICATION, aside=True, colour="yellow")
    if goes_elsewhere(home):
        step = f"Set BOATYARD_URL={EMBEDDED} to send them here."
        say(f"BOATYARD_URL or a login sends other commands elsewhere. {step}", aside=True)


@app.command()
def down(yes: Yes = False, output: Output = Format.TEXT) -> None:
    """Stop everything that this home started. Nothing is lost."""
    from boatyard.worker.launcher import bring_down

    stopped = bring_down(Home.current())
    if output is Format.JSON:
        say_json({"stopped": stopped})
    else:
        say("Stopped. `boatyard up` brings it all back." if stopped else "Nothing was running.")


@app.command()
def server(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8440,
    metrics_address: MetricsAddress = None,
) -> None:
    """Run the API in the foreground, against any Temporal."""
    import asyncio

    from boatyard.starter.api.app import run_server

    with contextlib.suppress(KeyboardInterrupt), _observed("api", metrics_address) as monitor:
        asyncio.run(run_server(Home.current(), host, port, monitor))


@app.command()
def worker(metrics_address: MetricsAddress = None) -> None:
    """Run a worker in the foreground, against any Temporal."""
    import asyncio

    from boatyard.worker.main import run_worker

    with _observed("worker", metrics_address) as monitor:
        asyncio.run(run_worker(Home.current(), monitor))


def _observed(role: str, address: str | None) -> "contextlib.AbstractContextManager[Monitor]":
    from boatyard.telemetry.address import Address
    from boatyard.telemetry.logs import start_logging
    from boatyard.telemetry.monitor import monitored

    start_logging()
    return monitored(role, Address.parse(address))


def start_stack(home: Home, *, announce: bool, **ports: int) -> Stack:
    from boatyard.processes.units import Units
    from boatyard.worker.launcher import bring_up

    if announce:
        say(f"Starting Boatyard in {home.path}; `boatyard down` stops it.", aside=True)
    stack = bring_up(home, download, **ports)
    for trouble in Units(home).failing():
        say(f"Warning: {trouble}", aside=True, colour="yellow")
    return stack


def download(package: "Package") -> None:
    import asyncio

    from rich import progress
    from rich.console import Console

    if package.present:
        return
    title = f"Downloading {package.title} from conda-forge"
    if not sys.stderr.isatty():
        say(title, aside=True)
    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(title, total=None)
        asyncio.run(
            package.fetch(lambda done, total: bar.update(task, completed=done, total=total))
        )
