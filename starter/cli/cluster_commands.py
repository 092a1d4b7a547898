"""Commands that look at clusters, and import them."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from boatyard.errors import BadInput, explain
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path
from boatyard.starter.cli.following import conclude, hint, see_through, waiting
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import change_line, local_time, say, say_json, say_table

app = typer.Typer()


@app.command("list")
def list_clusters(
    project: Annotated[str | None, Option("--project", "-p", help="Only this project.")] = None,
    output: o.Output = Format.TEXT,
) -> None:
    """List clusters."""
    clusters = Api.find().get("/clusters", project=project)
    if output is Format.JSON:
        say_json(clusters)
    elif not clusters:
        say("No clusters yet. `boatyard init` prints a spec to start from.")
    else:
        say_table(
            ("NAME", "PROJECT", "PROVIDER", "PHASE", "VERSION", "READY", "OPERATION"),
            (
                (
                    *(each[key] for key in ("name", "project", "provider", "phase", "version")),
                    f"{sum(node['ready'] for node in each['nodes'])}/{len(each['nodes'])}",
                    ", ".join(f"{op['kind']} ({op['state']})" for op in each["operations"]) or None,
                )
                for each in clusters
            ),
        )


@app.command()
def status(
    cluster: o.ClusterName, project: o.Project = "default", output: o.Output = Format.TEXT
) -> None:
    """Show a cluster's nodes as they are now, and its operations."""
    found = Api.find().get(cluster_path(project, cluster))
    say_json(found) if output is Format.JSON else _say_status(found)


@app.command()
def watch(
    cluster: o.ClusterName, project: o.Project = "default", output: o.Output = Format.TEXT
) -> None:
    """Follow the current or latest operation, and exit as it did."""
    api = Api.find()
    conclude(see_through(api, api.get(cluster_path(project, cluster, "operation")), output), output)


@app.command()
def history(
    cluster: o.ClusterName,
    limit: Annotated[int, Option(min=1, max=10000, help="How many of the latest to show.")] = 100,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Show every change: who made it, why, and what it did to the spec."""
    entries = Api.find().get(cluster_path(project, cluster, "history"), limit=limit)
    if output is Format.JSON:
        say_json(entries)
        return
    for entry in entries:
        say(f"{local_time(entry['startedAt'])}  {entry['title']}: {entry['state']}", bold=True)
        say(f"    {entry['workflowId'] or entry['kind']} {_by(entry)}")
        for action in entry["audit"][1:]:
            say(f"    {action['action']} at {local_time(action['at'])} {_by(action)}")
        for difference in entry["differences"]:
            say(f"    {change_line(difference)}")
        if entry["state"] in ("failed", "canceled"):
            say("    " + entry["message"].replace("\n", "\n    "), colour="red")


@app.command()
def kubeconfig(
    cluster: o.ClusterName, project: o.Project = "default", output: o.Output = Format.TEXT
) -> None:
    """Print a cluster's administrator kubeconfig."""
    from ruamel.yaml import YAML

    found = Api.find().get(cluster_path(project, cluster, "kubeconfig"))
    if output is Format.JSON:
        say_json(found)
    else:
        writer = YAML()
        # kubectl reads YAML 1.1, where a cluster called `no` or `on` would be a boolean.
        writer.version, writer.width = (1, 1), sys.maxsize
        writer.dump(found, sys.stdout, transform=lambda text: text.partition("---\n")[2])


@app.command("import")
def import_cluster(
    cluster: Annotated[str, typer.Argument(metavar="CLUSTER", help="What to call it.")],
    file: Annotated[
        str | None,
        Option("--kubeconfig", help="A file, or - for standard input. By default, kubectl's."),
    ] = None,
    context: Annotated[str | None, Option(help="By default, the current one.")] = None,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Add any cluster from its kubeconfig, or renew that kubeconfig."""
    from boatyard.transport.kube.kubeconfig import extract

    body = {
        "kubeconfig": extract(_read_kubeconfigs(file), context),
        "reason": reason,
        "ticket": ticket,
    }
    found = Api.find().call("PUT", cluster_path(project, cluster, "kubeconfig"), body)
    say_json(found) if output is Format.JSON else _say_status(found)


def _read_kubeconfigs(file: str | None) -> list[tuple[Path, bytes]]:
    from boatyard.transport.kube.kubeconfig import LARGEST

    if file == "-":
        return [(Path("standard input"), sys.stdin.buffer.read(LARGEST + 1))]
    names = [file] if file else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = [Path(name).expanduser() for name in names if name]
    files = []
    try:
        for path in list(filter(Path.exists, paths)) or paths:
            with path.open("rb") as opened:
                files.append((path, opened.read(LARGEST + 1)))
    except OSError as error:
        raise BadInput(f"The kubeconfig cannot be read: {explain(error)}") from None
    return files


def _by(entry: Json) -> str:
    ticket = f" [{entry['ticket']}]" if entry["ticket"] else ""
    reason = f": {' '.join(entry['reason'].split())}" if entry["reason"] else ""
    return f"by {entry['actor']}{ticket}{reason}"


def _say_status(found: Json) -> None:
    version = f", Kubernetes {found['version']}" if found["version"] else ""
    say(f"{found['name']}: {found['phase']} ({found['provider']}{version})", bold=True)
    if found["problem"]:
        say(found["problem"], colour="red")
    if found["pools"]:
        say()
        keys = ("name", "desired", "ready", "upToDate")
        say_table(
            ("POOL", "DESIRED", "READY", "UP TO DATE"),
            ([p[k] for k in keys] for p in found["pools"]),
        )
    if found["nodes"]:
        say()
        say_table(("NODE", "POOL", "ROLES", "VERSION", "STATE"), map(_node_row, found["nodes"]))
    for operation in found["operations"] or filter(None, [found["operation"]]):
        say(f"\n{operation['title']}: {operation['state']} ({operation['workflowId']})", bold=True)
        lines = [operation["message"] or operation["stage"], waiting(operation), hint(operation)]
        if operation["pauseRequested"] and operation["state"] == "running":
            lines.append("It will pause once the nodes in hand are done.")
        lines += [f"Ignored the signal {signal}" for signal in operation["ignoredSignals"]]
        for line in filter(None, [*lines, operation["url"]]):
            say(f"  {line}")


def _node_row(node: Json) -> tuple[object, ...]:
    state = [node["problem"] or "ready", node["cordoned"] and "cordoned", node["note"]]
    roles = ",".join(node["roles"])
    return (node["name"], node["pool"], roles, node["version"], "; ".join(filter(None, state)))
