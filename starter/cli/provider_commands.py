"""boatyard provider ..."""

from enum import StrEnum
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, NotFound
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import say, say_json, say_table

app = typer.Typer(help="List, enable and disable providers and drivers.", no_args_is_help=True)


class Kind(StrEnum):
    PROVIDER = "provider"
    DRIVER = "driver"


Name = Annotated[str, Argument(metavar="ID", help="As `boatyard provider list` shows it.")]
OfKind = Annotated[
    Kind | None, Option(case_sensitive=False, help="Only providers, or only machine drivers.")
]


@app.command("list")
def list_providers(kind: OfKind = None, output: o.Output = Format.TEXT) -> None:
    """List every provider and machine driver that is installed, working or not."""
    found = _installed(Api.find(), kind)
    if output is Format.JSON:
        say_json(found)
        return
    say_table(
        ("ID", "KIND", "STATE", "PACKAGE", "CREDENTIAL", "IMPORTS", "LABEL", "DESCRIPTION"),
        (
            (
                *(each[key] for key in ("id", "kind", "state")),
                f"{each['package']} {each['version']}",
                ", ".join(each["credentialTypes"]) or None,
                "yes" if each["canImport"] else "no",
                each["label"],
                each["description"],
            )
            for each in found
        ),
    )
    if troubled := [each for each in found if each["reason"]]:
        say()
        for each in troubled:
            say(state_line(each), colour="yellow")


@app.command()
def enable(
    name: Name,
    kind: OfKind = None,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Let new clusters use a provider or driver again."""
    found = _switch("enable", name, kind, reason, ticket)
    say_json(found) if output is Format.JSON else say(state_line(found))


@app.command()
def disable(
    name: Name,
    kind: OfKind = None,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Keep new clusters from using a provider or driver. Those that exist carry on."""
    found = _switch("disable", name, kind, reason, ticket)
    done = f"The {found['kind']} {found['id']} takes no new clusters. Those that exist carry on."
    say_json(found) if output is Format.JSON else say(done)


def state_line(found: Json) -> str:
    line = "The {kind} {id}, from {package} {version}, is {state}.".format_map(found)
    return f"{line} {found['reason'] or ''}".rstrip()


def _installed(api: Api, kind: Kind | None) -> list[Json]:
    return [each for each in api.get("/providers") if kind in (None, each["kind"])]


def _switch(
    verb: str, name: str, kind: Kind | None, reason: str | None, ticket: str | None
) -> Json:
    api, name = Api.find(), name.lower()
    installed = _installed(api, kind)
    kinds = {each["kind"] for each in installed if each["id"] == name}
    if not kinds:
        raise NotFound.among(kind or "provider", name, sorted({each["id"] for each in installed}))
    if len(kinds) > 1:
        raise BadInput(
            f"There is both a provider and a machine driver called {name}. "
            "Add --kind provider or --kind driver."
        )
    path = f"/providers/{kinds.pop()}/{quote(name)}/{verb}"
    return api.post(path, {"reason": reason, "ticket": ticket})
