"""boatyard credential ..."""

from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, listing
from boatyard.starter.cli import options as o
from boatyard.starter.cli import sharing
from boatyard.starter.cli.connection import Api, Json
from boatyard.starter.cli.credential_input import Sources, ask_for_the_rest
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, local_time, say, say_json, say_table

app = typer.Typer(help="Store and check the credentials of clouds and hosts.", no_args_is_help=True)
# The parser's own complaint about a stray argument would quote it, and it may be a secret.
STRAYS = {"allow_extra_args": True}

Name = Annotated[
    str, Argument(metavar="NAME", help="The credential's name, by which specs refer to it.")
]
Project = Annotated[
    str, Option("--project", "-p", envvar="BOATYARD_PROJECT", help="The credential's project.")
]
File = Annotated[
    str | None, Option("--file", "-f", help="YAML or JSON of fields, or - for standard input.")
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A field that is not a secret. Repeatable."),
]
FromFile = Annotated[
    list[str] | None, Option(metavar="KEY=PATH", help="A field, from a file. Repeatable.")
]
FromEnv = Annotated[
    list[str] | None, Option(metavar="KEY=VARIABLE", help="A field, from a variable. Repeatable.")
]
WorkerIdentity = Annotated[
    bool, Option("--worker-identity", help="Use the worker's own identity instead of keys.")
]
NoCheck = Annotated[bool, Option("--no-check", help="Store it without checking it.")]


@app.command(context_settings=STRAYS)
def create(
    context: typer.Context,
    name: Name,
    type_name: Annotated[
        str, Option("--type", metavar="TYPE", help="Such as aws, gcp, azure, ssh, redfish or s3.")
    ],
    file: File = None,
    settings: Set = None,
    from_file: FromFile = None,
    from_env: FromEnv = None,
    worker_identity: WorkerIdentity = False,
    no_check: NoCheck = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Store a credential, encrypted. It is never shown again."""
    _refuse_strays(context)
    path, api = _path(project, name), Api.find()
    kind = api.get(f"/credential-types/{_step(type_name)}")
    sources = Sources(file, settings or (), from_file or (), from_env or (), worker_identity)
    body = {
        "type": kind["name"],
        "values": ask_for_the_rest(kind, sources.gather(kind)),
        "check": not no_check,
    }
    _say_stored("Created", api.post(path, body | {"reason": reason, "ticket": ticket}), output)


@app.command("list")
def list_credentials(
    project: Annotated[str | None, Option("--project", "-p", help="Only this project.")] = None,
    output: o.Output = Format.TEXT,
) -> None:
    """List credentials, and what uses each."""
    found = Api.find().get("/credentials", project=project)
    if output is Format.JSON:
        say_json(found)
    elif not found:
        say("No credentials yet. `boatyard credential create` stores one.")
    else:
        say_table(
            ("NAME", "PROJECT", "TYPE", "ACCOUNT", "CHANGED BY", "CHANGED", "SHARED", "USED BY"),
            (
                (
                    *(each[key] for key in ("name", "project", "type", "account", "actor")),
                    local_time(each["updatedAt"]),
                    sharing.sharing_of(each),
                    listing(each["usedBy"]) or None,
                )
                for each in found
            ),
        )


@app.command(context_settings=STRAYS)
def update(
    context: typer.Context,
    name: Name,
    file: File = None,
    settings: Set = None,
    from_file: FromFile = None,
    from_env: FromEnv = None,
    worker_identity: WorkerIdentity = False,
    unset: Annotated[
        list[str] | None, Option(metavar="KEY", help="Remove a field. Repeatable.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Remove every field that is not given.")
    ] = False,
    allow_account_change: Annotated[
        bool,
        Option("--allow-account-change", help="Let one that is in use open another account."),
    ] = False,
    no_check: NoCheck = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Change some fields of a credential, even while it is in use."""
    _refuse_strays(context)
    path, api = _path(project, name), Api.find()
    kind = api.get(f"/credential-types/{quote(api.get(path)['type'])}")
    values = Sources(
        file, settings or (), from_file or (), from_env or (), worker_identity, unset or ()
    ).gather(kind)
    if replace:
        values = ask_for_the_rest(kind, values)
    if not values:
        raise BadInput(
            "No field was given. Use -f, --set, --from-file, --from-env or --unset. "
            f"The type {kind['name']} has: {listing(each['key'] for each in kind['fields'])}."
        )
    body = {
        "values": values,
        "check": not no_check,
        "replace": replace,
        "allowAccountChange": allow_account_change,
        "reason": reason,
        "ticket": ticket,
    }
    stored = api.call("PATCH", path, body)
    _say_stored("Updated", stored, output)
    if former := stored.get("formerPrincipal"):
        say(
            f"It used to sign in as {former}, whose access to Kubernetes does not carry over. "
            f"See that {stored['principal']} has access to {listing(stored['usedBy'])}, or nodes "
            "cannot be drained.",
            aside=True,
            colour="yellow",
        )


@app.command()
def delete(
    name: Name,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Delete a credential that no cluster uses."""
    path, api = _path(project, name), Api.find()
    users = api.get(path)["usedBy"]
    obstacle = f", unless it is still in use by {listing(users)}" if users else ""
    confirm(f"This deletes credential {name} for good{obstacle}.", yes)
    gone = api.call("DELETE", path, None, reason=reason, ticket=ticket)
    say_json(gone) if output is Format.JSON else say(f"Deleted credential {name}.")


@app.command()
def check(name: Name, project: Project = "default", output: o.Output = Format.TEXT) -> None:
    """Ask the cloud whose a credential is. One for hosts is only read."""
    found = Api.find().post(f"{_path(project, name)}/check", {})
    if output is Format.JSON:
        say_json(found)
        return
    if not found["tried"]:
        say(f"Credential {name} is well formed: {found['principal']}.")
        say("It was not tried on any host. `boatyard plan` does that.")
        return
    say(f"Credential {name} works.", colour="green")
    say(f"  Account: {found['account']}")
    say(f"  Principal: {found['principal']}")
    for child in found["childAccounts"]:
        say(f"  Child account: {child}")
    if found["formerAccount"]:
        say(f"It used to open account {found['formerAccount']}.", aside=True, colour="yellow")


@app.command()
def share(
    name: Name,
    projects: sharing.With = None,
    everyone: sharing.ShareAll = False,
    allow_exposure: Annotated[
        bool, Option("--allow-exposure", help="Even if using it reveals its secret.")
    ] = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Let other projects use a credential, as PROJECT/NAME. For admins."""
    more = {"allowExposure": allow_exposure, "reason": reason, "ticket": ticket}
    sharing.send(f"{_path(project, name)}/share", projects, everyone, output, **more)


@app.command()
def unshare(
    name: Name,
    projects: sharing.With = None,
    everyone: sharing.UnshareAll = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Take a credential back from projects that do not use it. For admins."""
    path = f"{_path(project, name)}/unshare"
    sharing.send(path, projects, everyone, output, reason=reason, ticket=ticket)


def _say_stored(verb: str, stored: Json, output: Format) -> None:
    if output is Format.JSON:
        say_json(stored)
        return
    whose = ", unchecked"
    if stored["account"]:
        whose = f": {stored['principal']} in account {stored['account']}"
    elif stored["principal"]:
        whose = f": {stored['principal']}. It is well formed, but was not tried on any host"
    say(f"{verb} credential {stored['name']}{whose}.")


def _refuse_strays(context: typer.Context) -> None:
    if context.args:
        raise BadInput(
            "Only the credential's name stands alone. "
            "Give its fields with -f, --set, --from-file or --from-env."
        )


def _path(project: str, name: str) -> str:
    sharing.require_own(name)
    return f"/projects/{_step(project)}/credentials/{_step(name)}"


def _step(name: str) -> str:
    if not name.strip(".") or "/" in name:
        raise BadInput(f"'{name}' is not a name. Use lower-case letters, digits and hyphens.")
    return quote(name)
