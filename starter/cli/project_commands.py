"""boatyard project ..."""

from typing import Annotated

import typer
from typer import Argument, Option

from boatyard.errors import listing
from boatyard.starter.cli import approval_commands
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, path_of
from boatyard.starter.cli.kubeconfig_commands import warn_of_survivors
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, say, say_json, say_table

app = typer.Typer(help="Create projects, and give people roles in them.", no_args_is_help=True)
app.add_typer(approval_commands.app, name="approvals")
Name = Annotated[str, Argument(metavar="PROJECT", help="The project's name.")]
Subject = Annotated[str, Argument(metavar="WHO", help="A person's sign-in name, or group:NAME.")]


@app.command("list")
def list_projects(output: o.Output = Format.TEXT) -> None:
    """List your projects, and your roles in each."""
    found = Api.find().get("/projects")
    if output is Format.JSON:
        say_json(found)
    elif not found:
        say("You are in no project. Ask an admin of one to run `boatyard project grant`.")
    else:
        rows = (
            (each["name"], listing(each["roles"]), each["description"] or None) for each in found
        )
        say_table(("NAME", "YOUR ROLES", "DESCRIPTION"), rows)


@app.command()
def create(
    project: Name,
    description: Annotated[str, Option(help="What it is for.")] = "",
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Create a project. For administrators."""
    order = {"name": project, "description": description, "reason": reason, "ticket": ticket}
    made = Api.find().post("/projects", order)
    if output is Format.JSON:
        say_json(made)
    else:
        say(f"Created {project}. Next: boatyard project grant {project} WHO --role admin")


@app.command()
def delete(
    project: Name, yes: o.Yes = False, reason: o.Reason = None, ticket: o.Ticket = None
) -> None:
    """Delete an empty project. For administrators."""
    confirm(f"This removes the members of {project}, and revokes its tokens.", yes)
    Api.find().call("DELETE", path_of("projects", project), None, reason=reason, ticket=ticket)
    say(f"Deleted {project}.")


@app.command()
def members(project: Name, output: o.Output = Format.TEXT) -> None:
    """List the people and groups of a project."""
    found = Api.find().get(_members(project))
    if output is Format.JSON:
        say_json(found)
    elif not found:
        say(f"{project} has no members. Add one with `boatyard project grant`.")
    else:
        say_table(("WHO", "ROLES"), ((each["subject"], listing(each["roles"])) for each in found))


@app.command()
def grant(
    project: Name,
    subject: Subject,
    role: Annotated[list[o.ProjectRole], Option(case_sensitive=False, help="Repeatable.")],
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Give a person or a group these roles, in place of those they had."""
    order = {"subject": subject, "roles": role, "reason": reason, "ticket": ticket}
    api = Api.find()
    member = api.post(_members(project), order)
    warn_of_survivors(api, project)
    if output is Format.JSON:
        say_json(member)
    else:
        say(f"In {project}, {member['subject']} is now {' and '.join(member['roles'])}.")


@app.command()
def revoke(
    project: Name,
    subject: Subject,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
) -> None:
    """Take a person or a group out of a project."""
    why = {"reason": reason, "ticket": ticket}
    api = Api.find()
    api.call("DELETE", _members(project), None, subject=subject, **why)
    warn_of_survivors(api, project)
    say(f"{subject} is no longer a member of {project}.")


def _members(project: str) -> str:
    return path_of("projects", project, "members")
