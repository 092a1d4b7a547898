"""The arguments and options that commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class Gates(StrEnum):
    NONE = "none"
    PLAN = "plan"
    CANARY = "canary"
    BATCH = "batch"


class ProjectRole(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    APPROVER = "approver"
    ADMIN = "admin"


class OnFailure(StrEnum):
    PAUSE = "pause"
    FAIL = "fail"
    ROLLBACK = "rollback"


def _clusters(incomplete: str) -> list[str]:
    """Completion asks only a Boatyard that is already running."""
    from boatyard.destination import goes_elsewhere
    from boatyard.errors import BoatyardError
    from boatyard.home import Home
    from boatyard.starter.cli.connection import LARGEST_PAGE, Api
    from boatyard.worker.stack import Stack

    home = Home.current()
    if not (goes_elsewhere(home) or Stack.running_in(home)):
        return []
    try:
        names = [each["name"] for each in Api.find().get("/clusters", limit=LARGEST_PAGE)]
    except BoatyardError:
        return []
    return [name for name in names if name.startswith(incomplete)]


ClusterName = Annotated[
    str, Argument(metavar="CLUSTER", autocompletion=_clusters, help="The cluster's name.")
]
AnyClusterName = Annotated[
    str | None,
    Argument(
        metavar="[CLUSTER]",
        autocompletion=_clusters,
        help="The cluster's name, if it is about just one.",
    ),
]
NodeName = Annotated[str, Argument(metavar="NODE", help="As `boatyard status` shows it.")]
SnapshotName = Annotated[
    str, Argument(metavar="NAME", help="As `boatyard snapshot list` shows it.")
]
Project = Annotated[
    str, Option("--project", "-p", envvar="BOATYARD_PROJECT", help="The cluster's project.")
]
Output = Annotated[Format, Option("--output", "-o", case_sensitive=False, help="How to print.")]
Files = Annotated[
    list[str], Option("--file", "-f", help="A file, a folder, or - for standard input. Repeatable.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask to confirm. Opens no approval gate.")]
Reason = Annotated[str | None, Option(help="Why, for the history.")]
Ticket = Annotated[str | None, Option(help="A change ticket, for the history.")]
Queue = Annotated[bool, Option("--queue", help="If the cluster is busy, wait for it.")]
NoWait = Annotated[bool, Option("--no-wait", help="Return once the operation has started.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")]
Approval = Annotated[
    Gates | None,
    Option(
        case_sensitive=False,
        help="Stop for approval: before starting, after the first worker, or before each batch.",
    ),
]
MaxUnavailable = Annotated[
    str | None, Option(metavar="N", help="Workers of a pool to take at once, such as 2 or 25%.")
]
DrainTimeout = Annotated[
    str | None,
    Option(metavar="DURATION", help="How long each node may take to drain."),
]
Waive = Annotated[
    list[str] | None, Option(metavar="ID", help="Go on despite this finding. Repeatable.")
]
Operation = Annotated[
    str | None, Option(metavar="ID", help="An operation's workflow id, or the number that ends it.")
]
