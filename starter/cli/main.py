"""The command tree, and how errors become messages and exit statuses."""

import sys
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperGroup
from typer.models import CommandInfo

from boatyard import __version__
from boatyard.errors import BadInput, BoatyardError, explain
from boatyard.starter.cli import (
    addon_commands,
    agent_commands,
    airgap_commands,
    audit_commands,
    autoscaler_commands,
    change_commands,
    cluster_commands,
    convert_commands,
    credential_commands,
    doctor,
    document_commands,
    export_commands,
    kubeconfig_commands,
    login_commands,
    machine_commands,
    project_commands,
    provider_commands,
    restore_commands,
    rolling_commands,
    rollout_commands,
    signal_commands,
    site_commands,
    snapshot_commands,
    spec_commands,
    stack_commands,
    state_commands,
    support_commands,
    token_commands,
    upkeep_commands,
)
from boatyard.starter.cli.output import say

SECTIONS = {
    "Boatyard itself": [stack_commands.app, agent_commands.app, doctor.app, support_commands.app],
    "Clusters": [cluster_commands.app, kubeconfig_commands.app],
    "Specs": [spec_commands.app, convert_commands.app, export_commands.app, airgap_commands.app],
    "Operations": [
        rolling_commands.app,
        restore_commands.app,
        change_commands.app,
        upkeep_commands.app,
    ],
    "Steering an operation": [signal_commands.app],
    "Teams": [login_commands.app, audit_commands.app],
}
GROUPS = {
    "credential": ("Boatyard itself", credential_commands.app),
    "provider": ("Boatyard itself", provider_commands.app),
    "site": ("Boatyard itself", site_commands.app),
    "state": ("Boatyard itself", state_commands.app),
    "document": ("Specs", document_commands.app),
    "addon": ("Operations", addon_commands.app),
    "autoscaler": ("Operations", autoscaler_commands.app),
    "machine": ("Operations", machine_commands.app),
    "rollout": ("Operations", rollout_commands.app),
    "rotate": ("Operations", upkeep_commands.rotate),
    "snapshot": ("Operations", snapshot_commands.app),
    "project": ("Teams", project_commands.app),
    "token": ("Teams", token_commands.app),
}


class Sectioned(TyperGroup):
    """Plain help, in sections. Rich's help would double the time that it takes."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title in SECTIONS:
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].help) for name in names_in(title)])


def names_in(section: str) -> list[str]:
    return [*_commands(section), *(name for name in GROUPS if GROUPS[name][0] == section)]


def build_app(wanted: str | None = None) -> typer.Typer:
    """Given a command's name, build that one alone, which is quicker."""
    app = typer.Typer(
        cls=Sectioned,
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    commands = {name: info for title in SECTIONS for name, info in _commands(title).items()}
    alone = wanted in commands or wanted in GROUPS
    app.registered_commands += [commands[name] for name in commands if name == wanted or not alone]
    for name, (_, group) in GROUPS.items():
        if name == wanted or not alone:
            app.add_typer(group, name=name)
    return app


def run() -> None:
    # Taken out here so that it works anywhere on the line.
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    try:
        build_app(*arguments[:1])(arguments, prog_name="boatyard")
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        say(_message(error), aside=True, colour="red")
        sys.exit(2 if isinstance(error, BadInput) else 1)


def _commands(section: str) -> dict[str, CommandInfo]:
    infos = (info for part in SECTIONS[section] for info in part.registered_commands)
    return {info.name or info.callback.__name__: info for info in infos if info.callback}


def _show_version(asked: bool) -> None:
    if asked:
        say(f"boatyard {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
    debug: Annotated[bool, Option("--debug", help="Show a traceback on errors.")] = False,
) -> None:
    """Run the life of Kubernetes clusters as durable Temporal workflows."""


def _message(error: Exception) -> str:
    if isinstance(error, BoatyardError):
        return str(error)
    if isinstance(error, OSError):
        return explain(error)
    return f"Boatyard met an unexpected {type(error).__name__}: {error}. --debug shows where."
