"""Commands that start an operation on a whole cluster or its nodes."""

from typing import Annotated

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, Refused
from boatyard.starter.cli import options as o
from boatyard.starter.cli.launching import Launch
from boatyard.starter.cli.option_groups import Eviction, Window, grouped
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import drift_line, say, say_json

app = typer.Typer()


@app.command()
@grouped
def drift(
    launch: Launch,
    eviction: Eviction,
    adopt: Annotated[
        bool, Option("--adopt", help="Write the cloud's values into the spec.")
    ] = False,
    revert: Annotated[bool, Option("--revert", help="Put the spec's values back.")] = False,
    dry_run: o.DryRun = False,
) -> None:
    """Show what was changed in the cloud, and adopt or revert it."""
    if adopt and revert:
        raise BadInput("Choose one of --adopt and --revert.")
    if adopt:
        launch.run("resolve-drift", dry_run, resolution="adopt")
        return
    found = launch.look()
    if found["cloud"] is None:
        raise Refused(
            found["problem"] or f"Cluster {launch.cluster} is not hosted, so it has no drift."
        )
    differences = found["cloud"]["drift"]
    if revert:
        # Only what has drifted by now, since that is all that the user confirms.
        order: dict[str, object] = {
            "resolution": "revert",
            "paths": [each["path"] for each in differences],
        }
        order |= eviction.fields(None)
        if not dry_run:
            launch.confirm_removals("resolve-drift", **order)
        launch.run("resolve-drift", dry_run, **order)
    elif launch.output is Format.JSON:
        say_json(differences)
    else:
        say("\n".join(map(drift_line, differences)) or f"{launch.cluster} has no drift.")


@app.command()
@grouped
def scale(
    launch: Launch,
    pool: Annotated[str, Argument(metavar="POOL", help="The pool's name in the spec.")],
    count: Annotated[int, Argument(metavar="COUNT", min=0, help="How many nodes it is to have.")],
    eviction: Eviction,
    drain_timeout: o.DrainTimeout = None,
    dry_run: o.DryRun = False,
) -> None:
    """Change how many nodes a pool has."""
    order = {"pool": pool, "count": count, **eviction.fields(drain_timeout)}
    if not dry_run:
        launch.confirm_removals("scale", **order)
    launch.run("scale", dry_run, **order)


@app.command()
@grouped
def drain(
    launch: Launch,
    eviction: Eviction,
    window: Window,
    nodes: Annotated[
        list[str] | None,
        Argument(metavar="[NODE]...", help="Their names, unless you give --selector."),
    ] = None,
    selector: Annotated[
        str | None, Option("--selector", "-l", help="Drain the nodes with these labels.")
    ] = None,
    dry_run: o.DryRun = False,
    timeout: o.DrainTimeout = None,
    ignore_daemonsets: Annotated[
        bool | None, Option(help="Leave the pods of DaemonSets in place.")
    ] = None,
    grace_period: Annotated[
        str | None,
        Option(metavar="DURATION", help="How long each pod gets to stop."),
    ] = None,
    pod_selector: Annotated[str | None, Option(help="Only the pods with these labels.")] = None,
    disable_eviction: Annotated[
        bool,
        Option("--disable-eviction", help="Delete pods, ignoring their budgets."),
    ] = False,
    skip_wait_for_delete_timeout: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="Stop waiting for pods this long overdue.",
        ),
    ] = None,
) -> None:
    """Cordon nodes and evict their pods, within their disruption budgets."""
    if bool(nodes) == (selector is not None):
        raise BadInput("Name the nodes to drain, or give --selector, but not both.")
    if selector is not None and not selector.strip():
        raise BadInput("An empty --selector would match every node. Write one like zone=a.")
    fields = window.fields() | eviction.fields(
        timeout,
        ignoreDaemonSets=ignore_daemonsets,
        gracePeriod=_with_unit(grace_period),
        podSelector=pod_selector,
        disableEviction=disable_eviction or None,
        skipWaitForDeleteTimeout=_with_unit(skip_wait_for_delete_timeout),
    )
    launch.run(
        "drain", dry_run, nodes=list(dict.fromkeys(nodes or ())), selector=selector, **fields
    )


@app.command()
@grouped
def uncordon(launch: Launch, node: o.NodeName) -> None:
    """Let a node take pods again."""
    launch.run("uncordon", node=node)


@app.command()
@grouped
def remediate(
    launch: Launch,
    node: Annotated[str | None, Argument(metavar="[NODE]", help="By default, all of them.")] = None,
    dry_run: o.DryRun = False,
) -> None:
    """Restart unhealthy nodes, and replace those that do not recover."""
    launch.run("remediate", dry_run, node=node)


@app.command()
@grouped
def delete(
    launch: Launch,
    skip_unreachable: Annotated[
        bool, Option("--skip-unreachable", help="Leave as they are the hosts that do not answer.")
    ] = False,
) -> None:
    """Destroy a cluster. One added with --kubeconfig is only forgotten."""
    spec = launch.look("spec")["spec"]
    if not spec.get("deletionProtection"):
        gone = f"This destroys {launch.cluster} and all that runs on it."
        forgotten = f"This forgets {launch.cluster}, which keeps running."
        launch.confirm(forgotten if spec["provider"] == "imported" else gone)
    launch.run("delete", skipUnreachable=skip_unreachable)


def _with_unit(value: str | None) -> str | None:
    """kubectl gives these in bare seconds, with a negative number for the default."""
    if value is None or not value.removeprefix("-").isdecimal():
        return value
    return None if value.startswith("-") else f"{value}s"
