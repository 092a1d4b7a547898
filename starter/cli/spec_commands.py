"""Commands that read or write specs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, Refused, listing
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json
from boatyard.starter.cli.documents import (
    confirm_losses,
    plan_documents,
    read_files,
    refuse_if_blocked,
    say_change,
    store_documents,
)
from boatyard.starter.cli.following import raise_unless_well, see_through
from boatyard.starter.cli.option_groups import Eviction, Pace, Window, grouped
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, say, say_json
from boatyard.starter.cli.plan_output import confirm_unseen, finding_line, removed_nodes, say_plan

app = typer.Typer()
HAS_CHANGES = 3
STARTER = """\
# A real Kubernetes control plane on this machine, with simulated nodes.
# `boatyard apply -f` this file creates it; edit and apply again to change it.
apiVersion: boatyard/v1
kind: Cluster
metadata:
  name: {name}
spec:
  provider: local
  version: "{version}"
  pools:
    - name: control
      roles: [etcd, control-plane]
      count: 1  # or 3
    - name: workers
      roles: [worker]
      count: 3
"""


@app.command()
def init(
    name: Annotated[str, Argument(help="The cluster's name.")] = "demo",
    file: Annotated[Path | None, Option("--file", "-f", help="Write it to this new file.")] = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Print a spec to start from."""
    import json

    from boatyard import rules, spec
    from boatyard.processes import programs

    # One minor behind the newest, so that there is an upgrade to try.
    minors = sorted({version.series for version in programs.kubernetes()})[-2:] or [(1, 33)]
    text = STARTER.format(name=json.dumps(name), version="{}.{}".format(*minors[0]))
    (cluster,) = spec.loads(text, "the new spec", rules.provider_rules)
    if output is Format.JSON:
        text = cluster.model_dump_json(exclude_defaults=True, indent=2) + "\n"
    if file is None:
        typer.echo(text, nl=False)
    elif file.exists():
        raise BadInput(f"{file} exists already. Choose another name, or remove it.")
    else:
        file.write_text(text)
        say(f"Wrote {file}. Next: boatyard apply -f {file}")


@app.command()
def schema(output: o.Output = Format.JSON) -> None:
    """Print the JSON Schema of a spec, for editors."""
    from boatyard.rules import full_schema

    say_json(full_schema())


@app.command()
def validate(files: o.Files, output: o.Output = Format.TEXT) -> None:
    """Check specs, and report every error at once. Needs no server."""
    documents, others = read_files(files, alone=True)
    names = [document["metadata"]["name"] for document in documents]
    titles = ["{kind} {metadata[name]}".format_map(each["document"]) for each in others]
    if output is Format.JSON:
        say_json({"valid": True, "clusters": names} | ({"documents": titles} if titles else {}))
    else:
        say(f"Valid: {listing([*titles, *names])}", colour="green")


@app.command()
@grouped
def plan(
    files: o.Files,
    pace: Pace,
    window: Window,
    eviction: Eviction,
    detailed_exitcode: Annotated[
        bool, Option("--detailed-exitcode", help="Exit with 3 if there are changes.")
    ] = False,
    drain_timeout: o.DrainTimeout = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Show what `apply` would do, and change nothing."""
    how = pace.fields() | window.fields() | eviction.fields(drain_timeout)
    (documents, others), api = read_files(files), Api.find()
    changes = plan_documents(api, others, documents, how)
    plans = [] if any(each["blocked"] for each in changes) else _plans(api, documents, others, how)
    if output is Format.JSON:
        say_json(_one_or_all(changes + plans))
    else:
        for each in changes:
            say_change(each, "would be")
        for each in plans:
            say_plan(each)
    if any(each["blocked"] for each in changes + plans):
        raise typer.Exit(1)
    is_changed = any(each["change"] for each in changes) or any(each["operation"] for each in plans)
    if detailed_exitcode and is_changed:
        raise typer.Exit(HAS_CHANGES)


@app.command()
@grouped
def apply(
    files: o.Files,
    pace: Pace,
    window: Window,
    eviction: Eviction,
    drain_timeout: o.DrainTimeout = None,
    queue: o.Queue = False,
    no_wait: o.NoWait = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Store classes, blueprints and bundles, and bring clusters to their specs."""
    how = pace.fields() | window.fields() | eviction.fields(drain_timeout)
    how |= {"queue": queue, "reason": reason, "ticket": ticket}
    (documents, others), api = read_files(files), Api.find()
    # All are planned before any starts, so that a bad one late in a file changes nothing.
    refuse_if_blocked(changes := plan_documents(api, others, documents, how))
    plans = _plans(api, documents, others, how)
    if (
        len(plans + changes) > 1
        and not queue
        and (blocked := [each for each in plans if each["blocked"]])
    ):
        raise Refused(
            "\n".join(
                f"{each['cluster']}: {finding_line(finding)}"
                for each in blocked
                for finding in each["findings"]
            )
        )
    if removed := [node for each in plans for node in removed_nodes(each)]:
        confirm(f"This drains and destroys {listing(removed)}.", yes)
    for each in plans:
        confirm_unseen(each, yes)
    confirm_losses(changes, yes)
    stored = zip(store_documents(api, others, documents, how), changes, strict=True)
    results = [each | {"members": planned["members"]} for each, planned in stored]
    for each in results if output is Format.TEXT else ():
        say_change(each, "is")
    try:
        for document in documents:
            name = document["metadata"]["name"]
            operation = api.post("/operations/apply", {"spec": document, **how})
            if operation and operation["workflowId"]:
                operation = see_through(api, operation, output, no_wait)
            results.append(operation or {"cluster": name, "kind": None, "state": "succeeded"})
            raise_unless_well(results[-1])
            if output is Format.TEXT and operation and not operation["workflowId"]:
                say(f"{name}: policies changed; the open operation follows them", colour="green")
            elif output is Format.TEXT and not (operation and no_wait):
                say(
                    operation["message"] if operation else f"{name}: nothing to change",
                    colour="green",
                )
    finally:
        if output is Format.JSON and results:
            say_json(results if len(documents + others) > 1 else results[0])


def _plans(api: Api, clusters: list[Json], others: list[Json], how: Json) -> list[Json]:
    return [api.post("/plans/apply", {"spec": each, "beside": others, **how}) for each in clusters]


def _one_or_all(results: list[Json]) -> Json:
    return results[0] if len(results) == 1 else results
