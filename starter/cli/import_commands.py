"""Importing a cluster, from a cloud account or its kubeconfig."""

import os
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, explain
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import say, say_json, say_table
from boatyard.starter.cli.plan_output import say_findings
from boatyard.starter.cli.site_commands import print_manifest, toleration
from boatyard.starter.cli.status_output import say_status


def import_cluster(
    cluster: Annotated[
        str | None,
        Argument(
            metavar="[CLUSTER]", help="What to call it. Without it, list what an account has."
        ),
    ] = None,
    provider: Annotated[str | None, Option(help="A hosted provider, such as eks.")] = None,
    credential: Annotated[str | None, Option(help="The stored credential of its account.")] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Where to look, such as region=eu-west-1. Repeatable."),
    ] = None,
    cloud_name: Annotated[
        str | None, Option(help="Its name in the cloud, if that differs.")
    ] = None,
    dry_run: o.DryRun = False,
    file: Annotated[
        str | None,
        Option("--kubeconfig", help="A file, or - for standard input. By default, kubectl's."),
    ] = None,
    context: Annotated[str | None, Option(help="By default, the current one.")] = None,
    site: Annotated[str | None, Option(help="The site through which it is reached.")] = None,
    manifest: Annotated[
        bool, Option("--manifest", help="Print what registers it from inside, with --site.")
    ] = False,
    node_selector: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For the manifest's pods. Repeatable.")
    ] = None,
    tolerate: Annotated[
        list[str] | None, Option(metavar="KEY[=VALUE][:EFFECT]", help="For them too. Repeatable.")
    ] = None,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Take over a hosted cluster, or add any cluster from its kubeconfig."""
    why = {"reason": reason, "ticket": ticket, "site": site}
    if manifest or node_selector or tolerate:
        others = provider or credential or where or cloud_name or dry_run or file or context
        if others or not (manifest and site and cluster):
            raise BadInput(
                "A manifest takes the cluster's name, --manifest and --site, and besides those "
                "only --node-selector and --tolerate."
            )
        placement = {
            "nodeSelector": _pairs(node_selector or [], "--node-selector"),
            "tolerations": list(map(toleration, tolerate or [])),
        }
        print_manifest(project, cluster, {**why, "placement": placement}, output)
        return
    if not (provider or credential or where or cloud_name or dry_run):
        if cluster is None:
            raise BadInput("Name the cluster, or give --provider and --credential to list some.")
        _import_kubeconfig(cluster_path(project, cluster, "kubeconfig"), file, context, why, output)
        return
    if not (provider and credential) or file or context:
        raise BadInput(
            "Give --provider and --credential for a hosted cluster, or else only --kubeconfig and "
            "--context."
        )
    search = {"provider": provider, "credential": credential, "where": _pairs(where or [])}
    if cluster is None:
        found = Api.find().post(f"/projects/{quote(project, safe='')}/discoveries", search)
        say_json(found) if output is Format.JSON else _say_found(found)
        return
    order = {**search, **why, "cloudName": cloud_name, "dryRun": dry_run}
    result = Api.find().post(cluster_path(project, cluster, "import"), order)
    say_json(result) if output is Format.JSON else _say_import(cluster, result, dry_run)


def _pairs(given: list[str], flag: str = "--where") -> dict[str, str]:
    for text in given:
        if "=" not in text:
            raise BadInput(f"{flag} {text} has no value. Write it as KEY=VALUE.")
    return {key.strip(): value.strip() for key, value in (text.split("=", 1) for text in given)}


def _say_found(found: Json) -> None:
    if not found:
        say("The account has no cluster there.")
        return
    keys = ("name", "location", "version", "importedAs")
    say_table(("NAME", "LOCATION", "VERSION", "IMPORTED AS"), ([f[k] for k in keys] for f in found))


def _say_import(name: str, result: Json, dry_run: bool) -> None:
    """The spec alone goes to standard output, so that it can be saved as a file."""
    from boatyard import spec

    typer.echo(spec.dump(spec.Cluster.model_validate(result["spec"])), nl=False)
    for each in result["holdings"]:
        rights = [right for right in ("change", "delete") if each[f"may{right.title()}"]]
        owner = f" of {each['owner']}" if each["owner"] else ""
        fate = f"may {' and '.join(rights)} it" if rights else "leaves it alone"
        say(f"  {each['kind']} {each['id']}{owner}: Boatyard {fate}", aside=True)
    say_findings(result["findings"], aside=True)
    done = "Nothing was imported." if dry_run else f"Imported {name}, with deletionProtection on."
    say(done, aside=True, colour="green")


def _import_kubeconfig(
    path: str, file: str | None, context: str | None, why: Json, output: Format
) -> None:
    from boatyard.transport.kube.kubeconfig import extract

    body = {"kubeconfig": extract(_read_kubeconfigs(file), context), **why}
    found = Api.find().call("PUT", path, body)
    say_json(found) if output is Format.JSON else say_status(found)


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
