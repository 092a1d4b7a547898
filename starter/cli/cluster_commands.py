"""Commands that look at clusters."""

from typing import Annotated

import typer
from typer import Option

from boatyard.starter.cli import adopt_commands, import_commands
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import LARGEST_PAGE, Api, cluster_path
from boatyard.starter.cli.following import conclude, see_through
from boatyard.starter.cli.history_output import say_history, say_report
from boatyard.starter.cli.list_output import say_list
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import say, say_json
from boatyard.starter.cli.status_output import say_status

app = typer.Typer()


@app.command("list")
def list_clusters(
    project: Annotated[str | None, Option("--project", "-p", help="Only this project.")] = None,
    selector: Annotated[
        str | None, Option("--selector", "-l", help="Only those with these labels, as env=prod.")
    ] = None,
    show_labels: Annotated[bool, Option("--show-labels", help="Add a column of labels.")] = False,
    output: o.Output = Format.TEXT,
) -> None:
    """List clusters, with their versions, end of support and certificate expiry."""
    clusters = Api.find().get("/clusters", project=project, selector=selector, limit=LARGEST_PAGE)
    if output is Format.JSON:
        say_json(clusters)
    elif clusters:
        say_list(clusters, show_labels)
    elif selector:
        say(f"No cluster matches {selector}. `boatyard list --show-labels` shows the labels.")
    else:
        say("No clusters yet. `boatyard init` prints a spec to start from.")


@app.command()
def status(
    cluster: o.ClusterName, project: o.Project = "default", output: o.Output = Format.TEXT
) -> None:
    """Show a cluster's nodes as they are now, its last health check, and its operations."""
    found = Api.find().get(cluster_path(project, cluster))
    say_json(found) if output is Format.JSON else say_status(found)


@app.command()
def watch(
    cluster: o.ClusterName,
    operation: o.Operation = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Follow the current or latest operation, and exit as it did."""
    api = Api.find()
    found = api.get(cluster_path(project, cluster, "operation"), id=operation)
    conclude(see_through(api, found, output), output)


@app.command()
def history(
    cluster: o.ClusterName,
    operation: o.Operation = None,
    limit: Annotated[int, Option(min=1, max=10000, help="How many of the latest to show.")] = 100,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Show every change and who made it, or one operation's report for a change ticket."""
    api = Api.find()
    if operation is None:
        entries = api.first(limit, cluster_path(project, cluster, "history"))[::-1]
        say_json(entries) if output is Format.JSON else say_history(entries)
    else:
        report = api.get(cluster_path(project, cluster, "report"), id=operation)
        say_json(report) if output is Format.JSON else say_report(report)


app.command("import")(import_commands.import_cluster)
app.command()(adopt_commands.adopt)
app.command()(adopt_commands.release)
