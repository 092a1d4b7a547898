"""What every command that starts an operation takes and does."""

import functools
from dataclasses import dataclass

import typer

from boatyard.errors import Refused, listing
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, cluster_path
from boatyard.starter.cli.following import conclude, see_through
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import confirm, say_json
from boatyard.starter.cli.plan_output import confirm_unseen, finding_line, removed_nodes, say_plan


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

    def announce(self, kind: str, **fields: object) -> Json:
        """Show the plan of what is about to be confirmed, even to somebody who gave --yes."""
        plan = self.plan(kind, **fields)
        say_plan(plan, aside=True)
        if plan["blocked"] and not self.queue:
            raise Refused("Nothing was changed.")
        return plan

    def confirm_removals(self, kind: str, **fields: object) -> None:
        if self.yes:
            return
        confirm_unseen(plan := self.plan(kind, **fields), self.yes)
        if not (removed := removed_nodes(plan)):
            return
        if plan["blocked"] and not self.queue:
            raise Refused("\n".join(map(finding_line, plan["findings"])))
        self.confirm(f"This drains and destroys {listing(removed)}.")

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
        raise typer.Exit(int(plan["blocked"]))

    def _request(self, fields: dict[str, object]) -> Json:
        common = ("cluster", "project", "queue", "reason", "ticket")
        return {name: getattr(self, name) for name in common} | fields
