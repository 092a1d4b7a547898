"""Commands that take a cluster back to a snapshot, or bring a lost one back."""

import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, explain, size_text
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path
from boatyard.starter.cli.launching import Launch
from boatyard.starter.cli.option_groups import grouped
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import local_time, say, say_json, say_table

app = typer.Typer()
Name = Annotated[
    str | None, Argument(metavar="[NAME]", show_default=False, help="The snapshot to go back to.")
]
WithConfig = Annotated[
    bool,
    Option("--with-config", help="Also return to the snapshot's version and settings."),
]
S3 = "s3://"
LONGEST_KEY_FILE = 4096


@app.command()
@grouped
def restore(
    launch: Launch,
    snapshot: Name = None,
    with_version: Annotated[
        bool, Option("--with-version", help="Also return Kubernetes to the snapshot's version.")
    ] = False,
    with_config: WithConfig = False,
    from_member: Annotated[
        str | None,
        Option(metavar="NODE", help="With quorum lost, go on with this member's data instead."),
    ] = None,
    dry_run: o.DryRun = False,
) -> None:
    """Return a cluster's etcd to a snapshot, after saying what is lost."""
    if (snapshot is None) == (from_member is None):
        raise BadInput(
            "Name one snapshot from `boatyard snapshot list`, or else a node with --from-member."
        )
    if from_member is not None and (with_version or with_config):
        raise BadInput("--from-member keeps the version and the settings. Leave out --with-...")
    fields = {
        "snapshot": snapshot,
        "fromMember": from_member,
        "withVersion": with_version,
        "withConfig": with_config,
    }
    if not dry_run:
        consequence = f"replaces the data of every etcd member with that of {from_member}"
        if snapshot is not None:
            taken = local_time(launch.look("snapshots", snapshot)["takenAt"])
            consequence = f"discards all changes in {launch.cluster} since {taken}"
        launch.announce("restore", **fields)
        launch.confirm(f"This {consequence}, and cancels its open operations.")
    launch.run("restore", dry_run, **fields)


@app.command()
def recover(
    cluster: Annotated[
        str | None,
        Argument(metavar="[CLUSTER]", show_default=False, help="The lost cluster's name."),
    ] = None,
    snapshot: Name = None,
    place: Annotated[
        str | None,
        Option("--from", metavar="PLACE", help="s3://BUCKET/PREFIX, or a folder, with snapshots."),
    ] = None,
    credential: Annotated[
        str | None, Option(metavar="NAME", help="The stored credential that opens the bucket.")
    ] = None,
    key_file: Annotated[
        str | None, Option(metavar="FILE", help="The recovery key, or - for standard input.")
    ] = None,
    file: Annotated[
        str | None, Option("--file", "-f", help="The spec to go on with, naming the new hosts.")
    ] = None,
    with_config: WithConfig = False,
    dry_run: o.DryRun = False,
    no_wait: o.NoWait = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Rebuild a lost cluster from a snapshot, on new hosts. With no NAME, list the snapshots."""
    if file == key_file == "-":
        raise BadInput("Standard input can give the spec or the key. Put one of them in a file.")
    source = source_of(place, credential, key_file)
    if cluster is None or snapshot is None:
        _list(source, cluster, project, output)
        return
    launch = Launch(cluster, False, no_wait, yes, reason, ticket, project, output)
    fields = {"snapshot": snapshot, "withConfig": with_config, "source": source}
    fields["spec"] = _spec(file, cluster) if file else None
    if not dry_run:
        launch.announce("recover", **fields)
        launch.confirm(f"This writes off the control plane of {cluster}, and makes a new one.")
    launch.run("recover", dry_run, **fields)


def source_of(
    place: str | None, credential: str | None, key_file: str | None, flag: str = "--credential"
) -> Json:
    if place is None:
        if credential or key_file:
            raise BadInput("Say where the snapshots are, with --from s3://BUCKET or a folder.")
        return None
    where: Json
    if place.lower().startswith(S3):
        if not credential:
            raise BadInput(
                f"Give {flag}, the name of a credential that opens the bucket. "
                "`boatyard credential create NAME --type s3` makes one."
            )
        bucket, _, prefix = place[len(S3) :].partition("/")
        where = {"s3": {"bucket": bucket, "prefix": prefix, "credential": credential}}
    elif "://" in place or credential:
        raise BadInput(
            "Write a bucket as s3://BUCKET/PREFIX; its endpoint is in the credential. "
            f"A folder takes no {flag}."
        )
    else:
        where = {"folder": str(Path(place).expanduser().absolute())}
    return {"place": where, "key": _key(key_file)}


def _key(file: str | None) -> str:
    if file is None:
        if not sys.stdin.isatty():
            raise BadInput("Give the recovery key with --key-file, or - for standard input.")
        return str(typer.prompt("Recovery key", hide_input=True, err=True))
    try:
        with sys.stdin.buffer if file == "-" else Path(file).expanduser().open("rb") as source:
            content = source.read(LONGEST_KEY_FILE)
    except OSError as error:
        # Not with its name, which may be the key itself.
        cause = explain(OSError(error.errno, error.strerror))
        raise BadInput(f"--key-file takes the file that holds the key, or -. {cause}") from None
    # A key is ASCII, and has a checksum. This drops a byte-order mark and the zeros of UTF-16.
    return content.decode("ascii", errors="ignore").replace("\0", "")


def _spec(file: str, cluster: str) -> Json:
    from boatyard import rules, spec

    for document in spec.load([file], rules.provider_rules):
        if document.metadata.name == cluster:
            return document.model_dump(mode="json")
    raise BadInput(f"{file} has no spec of {cluster}. A cluster is recovered under its own name.")


def _list(source: Json, cluster: str | None, project: str, output: Format) -> None:
    if source:
        found = Api.find().post(f"/projects/{quote(project, safe='')}/snapshot-searches", source)
    elif cluster:
        known = Api.find().get(cluster_path(project, cluster, "snapshots"))
        found = [each | {"cluster": cluster, "project": project, "problem": None} for each in known]
    else:
        raise BadInput("Name a cluster, or say where its snapshots are with --from.")
    rows = [each for each in found if not each["problem"] and cluster in (None, each["cluster"])]
    unread = [each for each in found if each["problem"]]
    if output is Format.JSON:
        say_json(unread + rows)
        return
    say_table(
        ("PROJECT", "CLUSTER", "NAME", "TAKEN", "VERSION", "SIZE"),
        (
            (
                *(each[key] for key in ("project", "cluster", "name")),
                local_time(each["takenAt"]),
                each["version"],
                size_text(each["size"]),
            )
            for each in rows
        ),
    )
    for each in unread:
        say(each["problem"], aside=True, colour="yellow")
    if rows:
        newest = f"{rows[-1]['cluster']} {rows[-1]['name']}"
        say(f"To recover, run this again with a cluster and a name, such as: {newest}", aside=True)
