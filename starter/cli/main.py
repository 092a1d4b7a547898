"""The command tree, and how errors become messages and exit statuses."""

import sys
from typing import Annotated

import typer
from typer import Option

from boatyard import __version__
from boatyard.errors import BadInput, BoatyardError, explain
from boatyard.starter.cli import (
    change_commands,
    cluster_commands,
    doctor,
    machine_commands,
    signal_commands,
    snapshot_commands,
    spec_commands,
    stack_commands,
)
from boatyard.starter.cli.options import Yes
from boatyard.starter.cli.output import say

app = typer.Typer(
    name="boatyard",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"boatyard {__version__}")
        raise typer.Exit


@app.callback()
def boatyard(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
    debug: Annotated[bool, Option("--debug", help="Show a traceback on errors.")] = False,
) -> None:
    """Run the life of Kubernetes clusters as durable Temporal workflows."""


@app.command(rich_help_panel=stack_commands.PANEL)
def demo(
    keep: Annotated[
        bool, Option("--keep", help="Use your own home, and leave it running.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Watch a cluster be created, upgraded, drained, repaired and restored."""
    from boatyard.starter.demo.stage import run_demo

    run_demo(keep=keep, interactive=not yes and sys.stdin.isatty() and sys.stdout.isatty())


for _module in (
    stack_commands,
    doctor,
    spec_commands,
    cluster_commands,
    change_commands,
    signal_commands,
):
    app.add_typer(_module.app)
app.add_typer(machine_commands.app, name="machine", rich_help_panel=change_commands.PANEL)
app.add_typer(snapshot_commands.app, name="snapshot", rich_help_panel=change_commands.PANEL)


def main() -> None:
    # Taken out here so that it works anywhere on the line.
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    try:
        app(arguments, prog_name="boatyard")
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        say(_message(error), aside=True, colour="red")
        sys.exit(2 if isinstance(error, BadInput) else 1)


def _message(error: Exception) -> str:
    if isinstance(error, BoatyardError):
        return str(error)
    if isinstance(error, OSError):
        return explain(error)
    return f"Boatyard met an unexpected {type(error).__name__}: {error}. --debug shows where."
