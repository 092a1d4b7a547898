"""Commands that start an operation on a whole cluster or its nodes."""

from typing import Annotated

import typer
from typer import Argument, Option

from boatyard.errors import listing
from boatyard.starter.cli import options as o
from boatyard.starter.cli.launching import Launch, launching
from boatyard.starter.cli.output import local_time, removed_nodes

app = typer.Typer()


@app.command()
@launching
def upgrade(
    launch: Launch,
    to: Annotated[str, Option(metavar="VERSION", help="A minor, or an exact version.")],
    approval: o.Approval = None,
    max_unavailable: o.MaxUnavailable = None,
    dry_run: o.DryRun = False,
    drain_timeout: o.DrainTimeout = None,
    force: o.Force = False,
    delete_emptydir_data: o.DeleteEmptyDir = False,
) -> None:
    """Upgrade Kubernetes, one minor at a time and node by node."""
    drain = o.drain_overrides(drain_timeout, force, delete_emptydir_data)
    launch.run(
        "upgrade", dry_run, to=to, approval=approval, maxUnavailable=max_unavailable, drain=drain
    )


@app.command()
@launching
def scale(
    launch: Launch,
    pool: Annotated[str, Argument(metavar="POOL")],
    count: Annotated[int, Argument(metavar="COUNT", min=0)],
    dry_run: o.DryRun = False,
    drain_timeout: o.DrainTimeout = None,
    force: o.Force = False,
    delete_emptydir_data: o.DeleteEmptyDir = False,
) -> None:
    """Change how many nodes a pool has."""
    drain = o.drain_overrides(drain_timeout, force, delete_emptydir_data)
    asks = not (dry_run or launch.yes)
    if asks and (removed := removed_nodes(launch.plan("scale", pool=pool, count=count))):
        launch.confirm(f"This drains and destroys {listing(removed)}.")
    launch.run("scale", dry_run, pool=pool, count=count, drain=drain)


@app.command()
@launching
def drain(
    launch: Launch,
    node: o.NodeName,
    dry_run: o.DryRun = False,
    timeout: o.DrainTimeout = None,
    force: o.Force = False,
    delete_emptydir_data: o.DeleteEmptyDir = False,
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
    """Cordon a node and evict its pods, within their disruption budgets."""
    drain = o.drain_overrides(
        timeout,
        force,
        delete_emptydir_data,
        ignoreDaemonSets=ignore_daemonsets,
        gracePeriod=_with_unit(grace_period),
        podSelector=pod_selector,
        disableEviction=disable_eviction or None,
        skipWaitForDeleteTimeout=_with_unit(skip_wait_for_delete_timeout),
    )
    launch.run("drain", dry_run, node=node, drain=drain)


@app.command()
@launching
def uncordon(launch: Launch, node: o.NodeName) -> None:
    """Let a node take pods again."""
    launch.run("uncordon", node=node)


@app.command()
@launching
def remediate(
    launch: Launch,
    node: Annotated[str | None, Argument(metavar="[NODE]", help="By default, all of them.")] = None,
    dry_run: o.DryRun = False,
) -> None:
    """Restart unhealthy nodes, and replace those that do not recover."""
    launch.run("remediate", dry_run, node=node)


@app.command()
@launching
def restore(launch: Launch, snapshot: o.SnapshotName) -> None:
    """Return a cluster's etcd to a snapshot."""
    found = launch.look("snapshots", snapshot)
    launch.confirm(
        f"This discards all changes in {launch.cluster} since {local_time(found['takenAt'])}, "
        "and cancels its open operations."
    )
    launch.run("restore", snapshot=snapshot)


@app.command()
@launching
def delete(launch: Launch) -> None:
    """Delete a cluster. An imported one is only forgotten."""
    spec = launch.look("spec")["spec"]
    if not spec.get("deletionProtection"):
        gone = f"This destroys {launch.cluster} and all that runs on it."
        forgotten = f"This forgets {launch.cluster}, which keeps running."
        launch.confirm(forgotten if spec["provider"] == "imported" else gone)
    launch.run("delete")


def _with_unit(value: str | None) -> str | None:
    """kubectl gives these in bare seconds, with a negative number for the default."""
    if value is None or not value.removeprefix("-").isdecimal():
        return value
    return None if value.startswith("-") else f"{value}s"
