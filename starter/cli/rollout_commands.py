"""`boatyard rollout`: one change across many clusters."""

from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, Refused, listing
from boatyard.starter.cli import options as o
from boatyard.starter.cli import rollout_output as shown
from boatyard.starter.cli.connection import Api, Json
from boatyard.starter.cli.following import ENDED
from boatyard.starter.cli.option_groups import grouped
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, local_time, say, say_json, say_table
from boatyard.starter.cli.rollout_input import Wish

app = typer.Typer(help="Take one change across many clusters, in stages.", no_args_is_help=True)
Name = Annotated[str, Argument(metavar="NAME", help="The rollout's name.")]
NewName = Annotated[str | None, Argument(metavar="NAME", help="With -f, by default the file's.")]
Clusters = Annotated[
    list[str] | None, Argument(metavar="[CLUSTER]...", help="By default, all that have failed.")
]


@app.command()
@grouped
def start(
    wish: Wish,
    name: NewName = None,
    no_wait: Annotated[bool, Option("--no-wait", help="Return once it has started.")] = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    project: o.Project = "default",
    output: o.Output = Format.TEXT,
) -> None:
    """Check every cluster, and then change them: a canary first, and then stage by stage."""
    order, aside = wish.order(name, project), output is Format.JSON
    api = Api.find()
    if not yes:
        _confirm(api.post("/plans/rollouts", order), order)
    rollout = api.post("/rollouts", order | {"reason": reason, "ticket": ticket})
    say(f"Roll out {rollout['change']} ({rollout['workflowId']})", aside=aside, bold=True)
    if rollout["url"]:
        say(f"In Temporal: {rollout['url']}", aside=aside)
    if not no_wait:
        shown.see_through(api, rollout, output)
        return
    say(f"Started. {shown.command_for('watch', rollout)} follows it.", aside=aside)
    if aside:
        say_json(rollout)


@app.command()
@grouped
def plan(
    wish: Wish, name: NewName = None, project: o.Project = "default", output: o.Output = Format.TEXT
) -> None:
    """Show each cluster's exact version and findings. With only a name, of a stored rollout."""
    if name and not wish.given:
        made = Api.find().get(_path(project, name, "plan"))
    else:
        order = wish.order(name if wish.file else name or "unnamed", project)
        made = Api.find().post("/plans/rollouts", order)
    say_json(made) if output is Format.JSON else shown.say_plan(made)
    raise typer.Exit(int(made["blocked"]))


@app.command("list")
def list_rollouts(project: o.Project = "default", output: o.Output = Format.TEXT) -> None:
    """List the rollouts, open and ended."""
    rollouts = Api.find().get(_path(project))
    if output is Format.JSON:
        say_json(rollouts)
    elif not rollouts:
        say("There are no rollouts yet. `boatyard rollout start` begins one.")
    else:
        rows = (
            (r["name"], r["change"], r["state"], shown.tally(r), local_time(r["startedAt"]))
            for r in rollouts
        )
        say_table(("NAME", "CHANGE", "STATE", "CLUSTERS", "STARTED"), rows)


@app.command()
def status(name: Name, project: o.Project = "default", output: o.Output = Format.TEXT) -> None:
    """Show its table, and who has steered it."""
    rollout = Api.find().get(_path(project, name))
    if output is Format.JSON:
        say_json(rollout)
        return
    shown.say_status(rollout)
    say()
    keys = ("action", "actor", "reason", "ticket")
    rows = ((local_time(each["at"]), *map(each.get, keys)) for each in rollout["audit"])
    say_table(("WHEN", "WHAT", "WHO", "REASON", "TICKET"), rows)


@app.command()
def watch(name: Name, project: o.Project = "default", output: o.Output = Format.TEXT) -> None:
    """Follow it, and exit as `start` would."""
    api = Api.find()
    shown.see_through(api, api.get(_path(project, name)), output)


def _add_signal(signal: str, purpose: str) -> None:
    @app.command(signal, help=purpose)
    def send(
        name: Name,
        gate: Annotated[
            str | None,
            Option(help="Answer only this gate.", hidden=signal not in ("approve", "reject")),
        ] = None,
        no_wait: Annotated[
            bool, Option("--no-wait", help="Do not wait for it to end.", hidden=signal != "cancel")
        ] = False,
        yes: o.Yes = False,
        reason: o.Reason = None,
        ticket: o.Ticket = None,
        project: o.Project = "default",
        output: o.Output = Format.TEXT,
    ) -> None:
        order = {"gate": gate, "reason": reason, "ticket": ticket}
        waits = signal == "cancel" and not no_wait
        _steer(_path(project, name, "signals", signal), order, output, waits=waits)


def _add_remedy(signal: str, purpose: str) -> None:
    @app.command(signal, help=purpose)
    def send(
        name: Name,
        clusters: Clusters = None,
        yes: o.Yes = False,
        reason: o.Reason = None,
        ticket: o.Ticket = None,
        project: o.Project = "default",
        output: o.Output = Format.TEXT,
    ) -> None:
        order = {"clusters": clusters, "reason": reason, "ticket": ticket}
        _steer(_path(project, name, "signals", signal), order, output)


def _steer(path: str, order: Json, output: Format, *, waits: bool = False) -> None:
    api = Api.find()
    rollout = api.post(path, order)
    if waits:
        rollout = shown.follow(api, rollout, lambda seen: seen["state"] in ENDED)
    say_json(rollout) if output is Format.JSON else shown.say_status(rollout)


def _confirm(made: Json, order: Json) -> None:
    shown.say_plan(made, aside=True)
    if made["blocked"]:
        raise Refused("Nothing was changed. To leave a cluster out, add --exclude CLUSTER.")
    roll = order["document"]["spec"].get("roll") or {}
    if roll.get("reboot") or roll.get("replace") or order["script"]:
        clusters = listing(each["cluster"] for each in made["clusters"])
        confirm(f"This is a drain and {made['change']}, in {clusters}.", yes=False)
    elif lost := [f"{n} of {e['cluster']}" for e in made["clusters"] for n in e["destroys"]]:
        confirm(f"This removes {listing(lost)}.", yes=False)


def _path(project: str, *rest: str) -> str:
    for name in (project, *rest):
        if not name.strip(".") or "/" in name:
            raise BadInput(f"'{name}' is not a name. `boatyard rollout list` shows the rollouts.")
    return "/".join(["/projects", quote(project), "rollouts", *map(quote, rest)])


_add_signal("pause", "Start no more clusters, and pause the operations in flight.")
_add_signal("resume", "Go on after a pause.")
_add_signal("approve", "Begin the stage that waits for approval.")
_add_signal("reject", "End it at the gate that it waits at.")
_add_remedy("retry", "Give clusters that have failed another turn.")
_add_remedy("skip", "Go on without some clusters, cancelling their operations.")
_add_signal("cancel", "End it: cancel the operations in flight, and wait for them.")
