"""Adopting a cluster that runs already, and letting one go."""

import json
import os
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, Refused, explain, listing
from boatyard.home import Home, write_private
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path, path_of
from boatyard.starter.cli.kubeconfig_commands import warn_of_survivors
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, say, say_json, say_table
from boatyard.starter.cli.plan_output import finding_line, say_findings
from boatyard.starter.cli.restore_commands import source_of

SPEC, KUBECONFIG, KEYS = "cluster.yaml", "kubeconfig", "keys.json"
Text = str | None
Texts = list[str] | None


def adopt(
    cluster: Annotated[
        Text,
        Argument(
            metavar="[CLUSTER]",
            show_default=False,
            help="The name to give it. With -f, by default the spec's.",
        ),
    ] = None,
    file: Annotated[Text, Option("--file", "-f", help="Its spec, or - for standard input.")] = None,
    discover: Annotated[
        Text, Option(metavar="ADDRESS", help="Print the spec of this server's cluster.")
    ] = None,
    server: Annotated[
        Text, Option(metavar="ADDRESS", help="A server, if the pools are virtual machines.")
    ] = None,
    credential: Annotated[Text, Option(help="The stored ssh credential for those hosts.")] = None,
    user: Annotated[str, Option(help="Who logs in to them.")] = "root",
    port: Annotated[int, Option(help="Of their SSH servers.")] = 22,
    jump: Annotated[Texts, Option(metavar="ADDRESS", help="A jump host. Repeatable.")] = None,
    site: Annotated[Text, Option(help="With --discover, the site that the hosts are in.")] = None,
    host_key: Annotated[Text, Option(help="The server's public host key.")] = None,
    pool: Annotated[
        Texts, Option(metavar="NODE=POOL", help="Where several pools fit. Repeatable.")
    ] = None,
    provider_id: Annotated[
        Texts, Option(metavar="NODE=ID", help="For a Node that has none. Repeatable.")
    ] = None,
    keys: Annotated[Text, Option(metavar="FILE", help="The keys.json of a release.")] = None,
    take_over: Annotated[
        bool, Option("--take-over", help="Fence a Boatyard that has not released it.")
    ] = False,
    place: Annotated[
        Text, Option("--from", metavar="PLACE", help="Take the keys from its newest snapshot here.")
    ] = None,
    bucket_credential: Annotated[Text, Option(metavar="NAME", help="For that bucket.")] = None,
    key_file: Annotated[Text, Option(metavar="FILE", help="The snapshots' recovery key.")] = None,
    waive: o.Waive = None,
    dry_run: o.DryRun = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Take over a running kubeadm, RKE2 or K3s cluster, and restart nothing."""
    if bool(file) == bool(discover):
        raise BadInput("Give a spec with -f, or have one written with --discover ADDRESS.")
    address = discover or server
    if bool(address) != bool(credential):
        raise BadInput("--credential, of type ssh, goes with --discover or --server. Give both.")
    login = {"address": address, "credential": credential, "user": user, "port": port}
    given: Json = address and login | {"jump": jump or [], "hostKey": host_key}
    if file is None:
        body = {"name": cluster or "adopted", "server": given, "site": site}
        found = Api.find().post(path_of("projects", project, "adoption-drafts"), body)
        say_json(found) if output is Format.JSON else _say_draft(found)
        return
    if site:
        raise BadInput("--site goes with --discover. With -f, write `site` in the spec.")
    document = _spec(file, cluster)
    name, project = (document["metadata"][key] for key in ("name", "project"))
    order = {
        "spec": document,
        "server": given or None,
        "bindings": _bindings(pool=pool or [], providerId=provider_id or []),
        "keys": _keys(keys) if keys else None,
        "source": source_of(place, bucket_credential, key_file, "--bucket-credential"),
    }
    if take_over and not dry_run:
        confirm(f"This takes {name} from the Boatyard that owns it, for good.", yes)
    how = {"takeOver": take_over, "dryRun": dry_run, "waive": waive or []}
    body = order | how | {"reason": reason, "ticket": ticket}
    found = Api.find().post(path_of("projects", project, "adoptions"), body)
    say_json(found) if output is Format.JSON else _say_adoption(name, found)
    if blockers := list(filter(_blocks, found["findings"])):
        raise Refused("\n".join([*map(finding_line, blockers), "Nothing was changed."]))


def release(
    cluster: o.ClusterName,
    to: Annotated[
        Text,
        Option(
            metavar="FOLDER", help="For its spec, kubeconfig and keys. By default, in the home."
        ),
    ] = None,
    override: Annotated[
        bool, Option("--override", help="Though an approval rule covers it. Needs --reason.")
    ] = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Stop managing a cluster, leave it running, and hand over its spec, kubeconfig and keys."""
    from boatyard.spec.writer import written

    api, why = Api.find(), {"override": override, "reason": reason, "ticket": ticket}
    api.get(cluster_path(project, cluster, "spec"))
    confirm(f"This forgets {cluster}, which keeps running.", yes)
    given = api.post(cluster_path(project, cluster, "hand-over"), why)
    texts = {SPEC: written(given["spec"]), KEYS: json.dumps(given["keys"], indent=1)}
    if given["kubeconfig"]:
        texts[KUBECONFIG] = written(given["kubeconfig"])
    folder = _keep(texts, to, f"{project}-{cluster}-{time.strftime('%Y%m%d')}-")
    say(f"Wrote {listing(texts)} to {folder}. They open the cluster.", aside=True)
    for remark in given["remarks"]:
        say(remark, aside=True, colour="yellow")
    order = why | {"receipt": given["receipt"]}
    document = api.post(cluster_path(project, cluster, "release"), order)
    for remark in document.pop("remarks", ()):
        say(remark, aside=True, colour="yellow")
    warn_of_survivors(api, project, cluster)
    say_json(document) if output is Format.JSON else typer.echo(texts[SPEC], nl=False)


def _keep(texts: dict[str, str], to: str | None, prefix: str) -> Path:
    """On the disk for certain, and in place of nothing, before Boatyard forgets them."""
    try:
        if to is None:
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=Home.current().folder("released")))
        else:
            (folder := Path(to).expanduser()).mkdir(0o700, parents=True, exist_ok=True)
        if there := [name for name in (SPEC, KUBECONFIG, KEYS) if (folder / name).exists()]:
            raise BadInput(f"{folder} has {listing(there)} already. Name another folder.")
        for name, text in texts.items():
            write_private(folder / name, text)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise BadInput(
            f"The keys cannot be written, so nothing was released. {explain(error)}"
        ) from None
    return folder


def _spec(file: str, cluster: str | None) -> Json:
    from boatyard import rules, spec

    found = [
        d for d in spec.load([file], rules.provider_rules) if cluster in (None, d.metadata.name)
    ]
    if len(found) != 1:
        problem = "several clusters. Name one" if found else f"no spec of {cluster or 'a cluster'}"
        raise BadInput(f"{file} has {problem}.")
    return found[0].model_dump(mode="json")


def _keys(file: str) -> Json:
    try:
        found = json.loads(Path(file).expanduser().read_bytes())
    except OSError as error:
        raise BadInput(f"The keys cannot be read: {explain(error)}") from None
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict) or "bundle" not in found:
        raise BadInput(f"{file} is not the {KEYS} that `boatyard release` wrote. Give that one.")
    return found


def _bindings(**given: list[str]) -> Json:
    found: Json = {}
    for key, texts in given.items():
        for node, equals, value in (text.partition("=") for text in texts):
            if not equals:
                raise BadInput(f"{node} lacks a value. Write it as NODE=POOL or NODE=ID.")
            found.setdefault(node, {})[key] = value
    return found


def _blocks(finding: Json) -> bool:
    return finding["severity"] == "blocker" and not finding["waived"]


def _say_draft(found: Json) -> None:
    """The spec alone goes to standard output, so that it can be saved as a file."""
    from boatyard.spec.writer import written

    typer.echo(written(found["spec"]), nl=False)
    if found["credentials"]:
        say(
            f"Adopting stores these from the hosts: {listing(found['credentials'], 50)}.",
            aside=True,
        )
    say_findings(found["findings"], aside=True)


def _say_adoption(name: str, found: Json) -> None:
    if found["nodes"]:
        keys = ("name", "pool", "version", "address", "providerId")
        rows = ([node[key] for key in keys] for node in found["nodes"])
        say_table(("NODE", "POOL", "VERSION", "ADDRESS", "PROVIDER ID"), rows)
    for key, title in (("credentials", "Credentials from the hosts"), ("snapshots", "Snapshots")):
        if found[key]:
            say(f"{title}: {listing(found[key])}.")
    say_findings([each for each in found["findings"] if not _blocks(each)])
    if found["adopted"]:
        done = f"Adopted {name}, with deletionProtection on and remediation in report mode."
        say(done, colour="green")
    elif not any(map(_blocks, found["findings"])):
        say(f"{name} can be adopted. Nothing was changed.", colour="green")
