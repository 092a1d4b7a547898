"""Follows an operation to its end."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Protocol

import typer

from boatyard.errors import BadInput, BoatyardError, listing
from boatyard.starter.cli.approval_output import tally_line
from boatyard.starter.cli.connection import Api, Json
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.outages import Looks
from boatyard.starter.cli.output import harmless, local_time, say, say_json

QUICKEST_LOOK, SLOWEST_LOOK = 0.25, 1
REPEAT_SECONDS = 2
STALL_SECONDS = 45
INTERRUPTED = 130
ENDED = ("succeeded", "failed", "canceled")


class Display(Protocol):
    def line(self, text: str) -> None: ...

    def now(self, operation: Json) -> None: ...


class PlainLines:
    def __init__(self, aside: bool) -> None:
        self._aside, self._last, self._quiet_until = aside, "", time.monotonic() + REPEAT_SECONDS

    def line(self, text: str) -> None:
        say(text, aside=self._aside)
        self._quiet_until = time.monotonic() + REPEAT_SECONDS / 2

    def now(self, operation: Json) -> None:
        """Waits that pass quickly are left out."""
        parked = operation["state"] != "running"
        text = hint(operation) if parked and not operation["stalled"] else waiting(operation)
        if text and text != self._last and (parked or time.monotonic() > self._quiet_until):
            say(f"{time.strftime('%H:%M:%S')}    {text}", aside=self._aside)
            self._last, self._quiet_until = text, time.monotonic() + REPEAT_SECONDS


@contextlib.contextmanager
def live_display() -> Iterator[Display]:
    from rich.console import Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", style="cyan")

    class Terminal:
        def line(self, text: str) -> None:
            live.console.print(Text(harmless(text)))

        def now(self, operation: Json) -> None:
            spinner.update(text=Text(harmless(operation["stage"]), style="bold"))
            busy = [
                f"{node['name']}: {node['step']}" for node in operation["nodes"] if not node["done"]
            ]
            notes = filter(None, (waiting(operation), hint(operation)))
            live.update(
                Group(
                    spinner,
                    *(Text(harmless(f"  {text}")) for text in busy[:10]),
                    *(Text(harmless(f"  {text}"), style="yellow") for text in notes),
                )
            )

    with Live(spinner, transient=True, refresh_per_second=6) as live:
        yield Terminal()


def command_for(verb: str, operation: Json) -> str:
    project = "" if operation["project"] == "default" else f" --project {operation['project']}"
    return f"`boatyard {verb} {operation['cluster']}{project}`"


def waiting(operation: Json) -> str | None:
    if operation["stalled"]:
        return str(operation["stalled"])
    return f"waiting for {operation['waitingFor']}" if operation["waitingFor"] else None


def hint(operation: Json) -> str | None:
    if operation["state"] == "paused":
        return f"{command_for('resume', operation)} goes on."
    if len(operation["gates"]) > 1:
        ids = listing(gate["id"] for gate in operation["gates"])
        return f"Answer each with {command_for('approve', operation)} and --gate: {ids}."
    if operation["gate"]:
        approve, reject = command_for("approve", operation), command_for("reject", operation)
        tally = operation["gate"].get("approvals")
        return (f"{tally_line(tally)} " if tally else "") + f"Answer with {approve} or {reject}."
    return None


def see_through(api: Api, operation: Json, output: Format, no_wait: bool = False) -> Json:
    """Announce an operation and, unless told not to wait, return it as it ended."""
    aside = output is Format.JSON
    say(
        f"{operation['title']} ({operation['workflowId'] or operation['id']})",
        aside=aside,
        bold=True,
    )
    if operation["url"]:
        say(f"In Temporal: {operation['url']}", aside=aside)
    come_back = f"{command_for('watch', operation)} follows it."
    if no_wait:
        say(f"Started. {come_back}", aside=aside)
        return operation
    live = sys.stdout.isatty() and not aside
    try:
        with live_display() if live else contextlib.nullcontext(PlainLines(aside)) as display:
            return follow(api, operation, display)
    except KeyboardInterrupt:
        say(f"\nDetached; the operation goes on. {come_back}", aside=True)
        raise typer.Exit(INTERRUPTED) from None


def follow(api: Api, operation: Json, display: Display | None = None) -> Json:
    seen, began = 0, time.monotonic()
    healthy_at, looks = began, Looks(api, "operation", operation)
    while True:
        operation, events = looks.next(seen)
        for event in events if display else ():
            assert display
            display.line(f"{local_time(event['at'], '%H:%M:%S')}  {event['message']}")
            seen = event["number"]
        if operation["state"] in ENDED and not operation["stalled"]:
            return operation
        if display:
            display.now(operation)
        if not operation["stalled"]:
            healthy_at = time.monotonic()
        elif time.monotonic() - healthy_at > STALL_SECONDS:
            raise BoatyardError(
                f"{operation['stalled']} The operation goes on once that is mended, and "
                f"{command_for('watch', operation)} follows it."
            )
        # Each look costs the API work, and the end of a long operation can be told a moment late.
        time.sleep(min(max((time.monotonic() - began) / 60, QUICKEST_LOOK), SLOWEST_LOOK))


def conclude(operation: Json, output: Format) -> None:
    if output is Format.JSON:
        say_json(operation)
    raise_unless_well(operation)
    if output is Format.TEXT and operation["message"]:
        say(operation["message"], colour="green")


def raise_unless_well(operation: Json) -> None:
    if operation["state"] in ("failed", "canceled"):
        kind = BadInput if operation["error"] == "BadInput" else BoatyardError
        raise kind(operation["message"])
