"""boatyard addon ..."""

import json
import textwrap
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument

from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path
from boatyard.starter.cli.launching import Launch
from boatyard.starter.cli.option_groups import grouped
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import say, say_json, say_table

app = typer.Typer(help="List, compare and sync the add-ons of clusters.", no_args_is_help=True)
LONGEST_VALUE = 200


@app.command("list")
def list_addons(
    cluster: Annotated[
        str | None, Argument(metavar="[CLUSTER]", help="By default, all of the project.")
    ] = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Look at a cluster's add-ons; or with none, show those of all as they were last seen."""
    path = (
        cluster_path(project, cluster, "addons")
        if cluster
        else f"/projects/{quote(project)}/addons"
    )
    found = Api.find().get(path)
    if output is Format.JSON:
        say_json(found)
        return
    addons = [
        (each["cluster"], a) for each in ([found] if cluster else found) for a in each["addons"]
    ]
    if cluster and found["problem"]:
        say(f"{found['problem']} This is how they were last seen.", colour="red")
    if not addons:
        say("There are no add-ons.")
        return
    rows = (
        (
            name,
            a["name"],
            a["state"],
            f"{a['namespace']}/{a['release']}",
            a["revision"],
            a["origin"],
        )
        for name, a in addons
    )
    say_table(("CLUSTER", "ADD-ON", "STATE", "RELEASE", "REVISION", "FROM"), rows)
    for name, addon in addons:
        if addon["message"]:
            say(f"{name}, {addon['name']}: {addon['message']}", colour="yellow")


@app.command()
def diff(
    cluster: o.ClusterName,
    addon: Annotated[str | None, Argument(metavar="[ADDON]", help="By default, all.")] = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Show what a sync would change, and what has drifted in the cluster."""
    diffs = Api.find().get(cluster_path(project, cluster, "addon-diff"), addon=addon)
    if output is Format.JSON:
        say_json(diffs)
        return
    for each in diffs:
        lines = list(_lines(each))
        move = f"a sync would {each['move'].lower()} it" if each["move"] else None
        say(f"{each['name']}: {move or ('differs' if lines else 'no difference')}", bold=True)
        for line in lines:
            say(textwrap.indent(line, "  "))
    if not diffs:
        say("There are no add-ons.")


@app.command()
@grouped
def sync(
    launch: Launch,
    addons: Annotated[
        list[str] | None, Argument(metavar="[ADDON]...", help="By default, all.")
    ] = None,
    waive: o.Waive = None,
    dry_run: o.DryRun = False,
) -> None:
    """Deliver what is pending, try again what failed, and correct drift."""
    fields = {"addons": addons, "waive": [each.strip() for each in waive or ()]}
    if not dry_run:
        launch.confirm_removals("sync-addons", **fields)
    launch.run("sync-addons", dry_run, **fields)


def _lines(diff: Json) -> Iterator[str]:
    yield from filter(None, [diff["problem"]])
    yield from (f"+ {title}" for title in diff["added"])
    yield from (f"- {title}" for title in diff["removed"])
    for each in diff["changed"]:
        values = f"{_shown(each['found'])} -> {_shown(each['wanted'])}"
        yield f"~ {each['object']} {each['path']}: {values}"
    for each in diff["drift"]:
        values = (
            f"{each['path']} is {_shown(each['found'])}, and should be {_shown(each['wanted'])}"
        )
        yield f"drift: {each['object']} {values if each['path'] else 'is missing'}"


def _shown(value: Json) -> str:
    text = "absent" if value is None else json.dumps(value)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
