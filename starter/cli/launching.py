"""What every command that starts an operation takes and does."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec

import typer

from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path
from boatyard.starter.cli.following import conclude, see_through
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, is_blocked, say_json, say_plan

P = ParamSpec("P")


@dataclass
class Launch:
    cluster: o.ClusterName
    queue: o.Queue = False
    no_wait: o.NoWait = False
    yes: o.Yes = False
    reason: o.Reason = None
    ticket: o.Ticket = None
    project: o.Project = "default"
    output: o.Output = Format.TEXT

    @functools.cached_property
    def api(self) -> Api:
        return Api.find()

    def look(self, *path: str) -> Json:
        return self.api.get(cluster_path(self.project, self.cluster, *path))

    def confirm(self, consequence: str) -> None:
        confirm(consequence, self.yes)

    def plan(self, kind: str, **fields: object) -> Json:
        return self.api.post(f"/plans/{kind}", self._request(fields))

    def start(self, kind: str, **fields: object) -> Json:
        """Return the operation as it ended, or with --no-wait as it began."""
        operation = self.api.post(f"/operations/{kind}", self._request(fields))
        return see_through(self.api, operation, self.output, self.no_wait)

    def run(self, kind: str, dry_run: bool = False, **fields: object) -> None:
        if not dry_run:
            conclude(self.start(kind, **fields), self.output)
            return
        plan = self.plan(kind, **fields)
        say_json(plan) if self.output is Format.JSON else say_plan(plan)
        raise typer.Exit(int(is_blocked(plan)))

    def _request(self, fields: dict[str, object]) -> Json:
        common = ("cluster", "project", "queue", "reason", "ticket")
        return {name: getattr(self, name) for name in common} | fields


def launching(command: Callable[Concatenate[Launch, P], None]) -> Callable[..., None]:
    """Give a command the cluster argument and the common options, gathered in a `Launch`."""
    cluster, *common = inspect.signature(Launch).parameters.values()
    _, *own = inspect.signature(command).parameters.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (cluster, *own, *common)]

    def with_launch(**given: Any) -> None:
        launch = Launch(**{each.name: given.pop(each.name) for each in (cluster, *common)})
        command(launch, **given)  # type: ignore[call-arg]

    with_launch.__name__, with_launch.__doc__ = command.__name__, command.__doc__
    with_launch.__annotations__ = {each.name: each.annotation for each in parameters}
    with_launch.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_launch
