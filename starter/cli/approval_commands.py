"""boatyard project approvals ..."""

from typing import Annotated

import typer
from typer import Argument, Option

from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, path_of
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, say, say_json, say_table

app = typer.Typer(help="Set the approvals that operations need.", no_args_is_help=True)
Project = Annotated[
    str, Argument(metavar="PROJECT", help="The project whose operations the rules hold.")
]
Rule = Annotated[str, Argument(metavar="RULE", help="Its name.")]
USUAL = "all but remediate, uncordon and snapshot"
COLUMNS = ("RULE", "CLUSTERS", "OPERATIONS", "APPROVALS", "MODE", "SET BY")


@app.command("set")
def set_rule(
    project: Project,
    rule: Rule,
    selector: Annotated[
        str, Option(help="Of the clusters' labels, like env=prod. By default, all.")
    ] = "",
    operations: Annotated[
        list[str] | None,
        Option("--operations", "--operation", help=f"Like upgrade,delete. By default, {USUAL}."),
    ] = None,
    approvals: Annotated[int, Option(help="How many people must approve.")] = 1,
    mode: Annotated[
        str, Option(metavar="plan|canary|batch", help="The least that it asks for.")
    ] = "plan",
    other_than_requester: Annotated[
        bool, Option("--other-than-requester", help="Whoever asked cannot approve.")
    ] = False,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Make a rule, or replace the one of that name. For the project's admins."""
    order = {
        "selector": selector,
        "operations": [kind.strip() for each in operations or () for kind in each.split(",")],
        "approvals": approvals,
        "mode": mode,
        "otherThanRequester": other_than_requester,
        "reason": reason,
        "ticket": ticket,
    }
    made = Api.find().call("PUT", _rules(project, rule), order)
    if output is Format.JSON:
        say_json(made)
    else:
        say_table(COLUMNS, [_row(made)])


@app.command("list")
def list_rules(project: Project, output: o.Output = Format.TEXT) -> None:
    """List a project's rules."""
    found = Api.find().get(_rules(project))
    if output is Format.JSON:
        say_json(found)
    elif not found:
        say(f"{project} has no approval rules. Add one with `boatyard project approvals set`.")
    else:
        say_table(COLUMNS, map(_row, found))


@app.command()
def delete(
    project: Project,
    rule: Rule,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
) -> None:
    """Delete a rule. For the project's admins."""
    confirm(f"Operations in {project} will no longer need the approvals of rule {rule}.", yes)
    Api.find().call("DELETE", _rules(project, rule), None, reason=reason, ticket=ticket)
    say(f"Deleted rule {rule}. A gate that it has raised stays until it is answered.")


def _rules(project: str, *name: str) -> str:
    return path_of("projects", project, "approval-rules", *name)


def _row(rule: Json) -> tuple[str, ...]:
    return (
        rule["name"],
        rule["selector"] or "all",
        ",".join(rule["operations"]) or USUAL,
        str(rule["approvals"]) + ", not the requester's" * rule["otherThanRequester"],
        rule["mode"],
        rule["setBy"],
    )
