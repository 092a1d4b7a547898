"""boatyard document ..."""

from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument

from boatyard.errors import BadInput, listing
from boatyard.starter.cli import options as o
from boatyard.starter.cli import sharing
from boatyard.starter.cli.connection import Api
from boatyard.starter.cli.documents import say_change
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, local_time, say, say_json, say_table

app = typer.Typer(
    help="Blueprints, bundles and the rest of what `apply` stores.", no_args_is_help=True
)
KIND_HELP = "Such as blueprint or gitrepo."
Kind = Annotated[str, Argument(metavar="KIND", help=KIND_HELP)]
Name = Annotated[str, Argument(metavar="NAME", help="With @VERSION, for a kind that has versions.")]


@app.command("list")
def list_documents(
    kind: Annotated[str | None, Argument(metavar="[KIND]", help=KIND_HELP)] = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """List the stored documents, and what is wrong with their sources."""
    documents = Api.find().get(_path(project), kind=kind)
    if output is Format.JSON:
        say_json(documents)
    elif not documents:
        say("There are none. `boatyard apply -f` stores them.")
    else:
        rows = (
            (
                each["kind"],
                each["name"],
                each["version"] or (each["commit"] or "-")[:12],
                listing(each["addons"], 4) or None,
                local_time(each["updatedAt"]),
                sharing.sharing_of(each),
            )
            for each in documents
        )
        say_table(("KIND", "NAME", "VERSION", "ADD-ONS", "CHANGED", "SHARED"), rows)
        for each in documents:
            if each["trouble"]:
                say(each["trouble"], colour="red")


@app.command()
def show(
    kind: Kind, name: Name, project: o.Project = "default", output: o.Output = Format.TEXT
) -> None:
    """Print a document as it was applied."""
    from boatyard.manifests import text

    owner, _, bare = name.rpartition("/")
    document = Api.find().get(_path(project, kind, bare), owner=owner or None)
    say_json(document) if output is Format.JSON else typer.echo(text.written([document]), nl=False)


@app.command()
def delete(
    kind: Kind,
    name: Name,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Delete a document. Its add-ons are removed from their clusters, unless it keeps them."""
    api, path, why = Api.find(), _path(project, kind, name), {"reason": reason, "ticket": ticket}
    plan = api.call("DELETE", path, why, plan=True)
    title = "@".join(filter(None, [f"{plan['kind']} {plan['name']}", plan["version"]]))
    losses = f", and removes {listing(plan['losses'], 10, '; ')}" if plan["losses"] else ""
    confirm(f"This deletes {title}{losses}.", yes)
    done = api.call("DELETE", path, why)
    say_json(done) if output is Format.JSON else say_change(done, "is")


@app.command()
def share(
    kind: Kind,
    name: Annotated[
        str, Argument(metavar="NAME", help="With no version: it goes for all of them.")
    ],
    projects: sharing.With = None,
    everyone: sharing.ShareAll = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Let other projects use a blueprint or a class, as PROJECT/NAME. For admins."""
    path = f"{_path(project, kind, name)}/share"
    sharing.send(path, projects, everyone, output, reason=reason, ticket=ticket)


@app.command()
def unshare(
    kind: Kind,
    name: Annotated[
        str, Argument(metavar="NAME", help="With no version: it goes for all of them.")
    ],
    projects: sharing.With = None,
    everyone: sharing.UnshareAll = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Take a blueprint or a class back from projects that do not use it. For admins."""
    path = f"{_path(project, kind, name)}/unshare"
    sharing.send(path, projects, everyone, output, reason=reason, ticket=ticket)


def _path(project: str, *rest: str) -> str:
    for word in (project, *rest):
        sharing.require_own(word)
        if not word.strip(".") or "/" in word:
            raise BadInput(f"'{word}' is not a name. `boatyard document list` shows the documents.")
    return "/".join(["/projects", quote(project), "documents", *map(quote, rest)])
