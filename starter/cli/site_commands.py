"""boatyard site ..."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, explain, listing
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path, path_of
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, local_time, say, say_json, say_table

app = typer.Typer(help="Manage the networks that agents lead into.", no_args_is_help=True)

SiteName = Annotated[str, Argument(metavar="SITE", help="The site's name.")]
Allow = Annotated[
    list[str] | None,
    Option(metavar="ADDRESS", help="A range, address or name, with or without :PORT. Repeatable."),
]
Image = Annotated[str | None, Option(help="Boatyard's image, for the agents that it deploys.")]
Url = Annotated[str | None, Option(help="The API's address, as those agents reach it.")]
CaFile = Annotated[Path | None, Option(help="The private authority that they must trust.")]
Proxy = Annotated[str | None, Option(help="Their proxy, unless the cluster has its own.")]
NoProxy = Annotated[list[str] | None, Option(help="What they reach without it. Repeatable.")]


@app.command()
def create(
    name: SiteName,
    allow: Allow = None,
    image: Image = None,
    url: Url = None,
    ca_file: CaFile = None,
    proxy: Proxy = None,
    no_proxy: NoProxy = None,
    project: o.Project = "default",
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Make a site. Its agents relay only to what it allows."""
    order = {"name": name, "allow": allow, "image": image, "url": url, "ca": read_text(ca_file)}
    order |= {"proxy": proxy, "noProxy": no_proxy, "reason": reason, "ticket": ticket}
    site = Api.find().post(_path(project), order)
    next_step = f"`boatyard site token {name}` gives a token for an agent."
    say_json(site) if output is Format.JSON else say(f"{_allows(site)} {next_step}")


@app.command()
def update(
    name: SiteName,
    allow: Allow = None,
    image: Image = None,
    url: Url = None,
    ca_file: CaFile = None,
    proxy: Proxy = None,
    no_proxy: NoProxy = None,
    project: o.Project = "default",
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Change a site. Any --allow replaces the whole list."""
    order = {"allow": allow, "image": image, "url": url, "ca": read_text(ca_file)}
    order |= {"proxy": proxy, "noProxy": no_proxy}
    if all(value is None for value in order.values()):
        raise BadInput("Say what to change, such as --allow.")
    why = {"reason": reason, "ticket": ticket}
    site = Api.find().call("PATCH", _path(project, name), order | why)
    say_json(site) if output is Format.JSON else say(_allows(site))


@app.command("list")
def list_sites(project: o.Project = "default", output: o.Output = Format.TEXT) -> None:
    """List a project's sites and their agents."""
    found = Api.find().get(_path(project))
    if output is Format.JSON:
        say_json(found)
        return
    if not found:
        say("No sites. `boatyard site create` makes one.")
        return
    rows = (
        (s["name"], "online" if s["online"] else "offline", _some(s["clusters"]), _some(s["allow"]))
        for s in found
    )
    say_table(("SITE", "STATE", "CLUSTERS", "ALLOWS"), rows)
    agents = [
        (each["id"], site["name"], each["purpose"], each["hostName"], each["state"])
        for site in found
        for each in site["agents"]
        if each["state"] not in ("revoked", "expired")
    ]
    if agents:
        say()
        say_table(("AGENT", "SITE", "KIND", "HOST", "STATE"), agents)


@app.command()
def token(
    name: SiteName,
    ttl: Annotated[str, Option(metavar="DURATION", help="How long it waits to be used.")] = "24h",
    project: o.Project = "default",
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Print a token that enrols one agent, for BOATYARD_ENROLMENT_TOKEN."""
    order = {"ttl": ttl, "reason": reason, "ticket": ticket}
    made = Api.find().post(_path(project, name, "tokens"), order)
    if output is Format.JSON:
        say_json(made)
    else:
        say(made["token"])
        ends = local_time(made["expiresAt"])
        say(f"It enrols agent {made['id']}, until {ends}. It cannot be shown again.", aside=True)


@app.command()
def revoke(
    name: SiteName,
    agent: Annotated[str | None, Argument(metavar="[AGENT]", help="By default, all.")] = None,
    project: o.Project = "default",
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Cut off an agent at once, or void a token that is not spent."""
    who = "the agent" if agent else "every agent"
    confirm(f"This cuts {who} of site {name} off for good.", yes)
    order = {"agent": agent, "reason": reason, "ticket": ticket}
    site = Api.find().post(_path(project, name, "revocations"), order)
    state = "online" if site["online"] else "offline"
    say_json(site) if output is Format.JSON else say(f"Revoked {who}. Site {name} is {state}.")


@app.command()
def delete(
    name: SiteName,
    project: o.Project = "default",
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Delete a site that no cluster or credential names, and cut off its agents."""
    confirm(f"This deletes site {name}, and cuts off its agents.", yes)
    Api.find().call("DELETE", _path(project, name), None, reason=reason, ticket=ticket)
    say_json({"name": name}) if output is Format.JSON else say(f"Deleted site {name}.")


def print_manifest(project: str, cluster: str, order: Json, output: Format) -> None:
    from boatyard.spec.writer import written

    made = Api.find().post(cluster_path(project, cluster, "agent-manifest"), order)
    if output is Format.JSON:
        say_json({"apiVersion": "v1", "kind": "List", "items": made["objects"]})
    else:
        typer.echo("---\n".join(map(written, made["objects"])), nl=False)
    ends = local_time(made["expiresAt"])
    say(f"Give this to `kubectl apply -f -` before {ends}. It holds one-time tokens.", aside=True)


def toleration(text: str) -> Json:
    """As kubectl writes a taint: KEY[=VALUE][:EFFECT]."""
    pair, _, effect = text.partition(":")
    key, equals, value = pair.partition("=")
    fields = {"key": key, "operator": "Equal" if equals else "Exists", "value": value}
    return {name: each for name, each in (fields | {"effect": effect}).items() if each}


def read_text(file: Path | None) -> str | None:
    try:
        return file.read_text(encoding="utf-8-sig") if file else None
    except OSError as error:
        raise BadInput(explain(error)) from None
    except UnicodeError:
        raise BadInput(f"{file} is not text. Give a token, or certificates as PEM.") from None


def _path(project: str, *rest: str) -> str:
    return path_of("projects", project, "sites", *rest)


def _allows(site: Json) -> str:
    return f"Site {site['name']} allows {_some(site['allow']) or 'nothing yet'}."


def _some(names: list[str]) -> str | None:
    return listing(names, 5) or None
