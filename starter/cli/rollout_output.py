"""A rollout's plan and its table, for people; and following it."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

import typer

from boatyard.errors import BoatyardError, listing
from boatyard.starter.cli.approval_output import demand_line
from boatyard.starter.cli.connection import Api, Json
from boatyard.starter.cli.following import ENDED, INTERRUPTED, STALL_SECONDS
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.outages import Looks
from boatyard.starter.cli.output import harmless, local_time, say, say_json, say_table
from boatyard.starter.cli.plan_output import say_findings

HEADER = ("CLUSTER", "STAGE", "STATE", "VERSION", "WAITING FOR", "OPERATION")
IN_FLIGHT = ("running", "soaking", "checking")
WIDEST_CELL, LIVE_ROWS = 70, 20
QUICKEST_LOOK, SLOWEST_LOOK = 0.5, 2


def say_plan(plan: Json, *, aside: bool = False) -> None:
    verdict = "blocked" if plan["blocked"] else f"failure budget {plan['failureBudget']}"
    say(f"Rollout {plan['name']}: {plan['change']} ({verdict})", aside=aside, bold=True)
    for number, stage in enumerate(plan["stages"], 1):
        terms = [
            *["after an approval"] * stage["approval"],
            f"{len(stage['clusters'])} in all",
            f"{stage['concurrency']} at once",
            *[f"soak {stage['soak']}"] * (stage["soak"] not in ("0", "0s")),
            *(f"gate {name}" for name in stage["gates"]),
            *["any failure stops it"] * stage["canary"],
        ]
        say(f"  {number}. {stage['name']}: {', '.join(terms)}", aside=aside)
    rows = [(*_row(each)[:-1], len(each["steps"])) for each in plan["clusters"]]
    say_table((*HEADER[:-1], "STEPS"), rows, aside=aside)
    for each in (each for each in plan["clusters"] if each.get("approvals")):
        say(f"{each['cluster']}: {demand_line(each['approvals'])}", aside=aside)
    for each in (each for each in plan["clusters"] if each["findings"]):
        passing = ", which is checked again once it is free" * (each["state"] == "busy")
        say(f"{each['cluster']}{passing}:", aside=aside)
        say_findings(each["findings"], aside=aside)
    if plan["leftOut"]:
        say(f"In no stage, and left out: {listing(plan['leftOut'])}", aside=aside, colour="yellow")


def say_status(rollout: Json) -> None:
    say(f"Rollout {rollout['name']}: {rollout['change']} ({rollout['state']})", bold=True)
    say_table(HEADER, map(_row, rollout["clusters"]))
    for each in rollout["clusters"]:
        if each["state"] == "failed":
            say(f"{each['cluster']} failed. {each['waitingFor']}", colour="red")
    for line in rollout["ignoredSignals"]:
        say(f"Ignored {line}", colour="yellow")
    for line in filter(None, [rollout["message"] or tally(rollout), *_outlook(rollout)]):
        say(line)


def tally(rollout: Json) -> str:
    return ", ".join(f"{count} {state}" for state, count in reversed(rollout["counts"].items()))


def command_for(verb: str, rollout: Json) -> str:
    project = "" if rollout["project"] == "default" else f" --project {rollout['project']}"
    return f"`boatyard rollout {verb} {rollout['name']}{project}`"


def is_at_rest(rollout: Json) -> bool:
    """Its stages are done, or nothing more will happen until somebody mends a failure."""
    if rollout["state"] == "stopped":
        return not any(state in rollout["counts"] for state in IN_FLIGHT)
    return rollout["state"] in (*ENDED, "catching-up")


def see_through(api: Api, rollout: Json, output: Format) -> None:
    try:
        with _display(aside=output is Format.JSON) as (line, now):
            rollout = follow(api, rollout, is_at_rest, line, now)
    except KeyboardInterrupt:
        say(f"\nDetached; it goes on. {command_for('watch', rollout)} follows it.", aside=True)
        raise typer.Exit(INTERRUPTED) from None
    say_json(rollout) if output is Format.JSON else say_status(rollout)
    if rollout["state"] not in ("succeeded", "catching-up"):
        raise typer.Exit(1)


def follow(
    api: Api,
    rollout: Json,
    is_over: Callable[[Json], bool],
    line: Callable[[str], None] = lambda _: None,
    now: Callable[[Json], None] = lambda _: None,
) -> Json:
    seen, began = 0, time.monotonic()
    healthy_at, looks = began, Looks(api, "rollout", rollout)
    while True:
        rollout, events = looks.next(seen)
        for event in events:
            line(f"{local_time(event['at'], '%H:%M:%S')}  {event['message']}")
            seen = event["number"]
        if is_over(rollout):
            return rollout
        now(rollout)
        if not rollout["stalled"]:
            healthy_at = time.monotonic()
        elif time.monotonic() - healthy_at > STALL_SECONDS:
            raise BoatyardError(
                f"{rollout['stalled']} The rollout goes on once that is mended, and "
                f"{command_for('watch', rollout)} follows it."
            )
        time.sleep(min(max((time.monotonic() - began) / 60, QUICKEST_LOOK), SLOWEST_LOOK))


@contextlib.contextmanager
def _display(*, aside: bool) -> Iterator[tuple[Callable[[str], None], Callable[[Json], None]]]:
    """How to print an event, and how to show the present."""
    if aside or not sys.stdout.isatty():
        said: list[str | None] = [None]

        def say_hint(rollout: Json) -> None:
            if (hint := rollout["stalled"] or _hint(rollout)) and hint != said[0]:
                say(f"{time.strftime('%H:%M:%S')}    {hint}", aside=aside)
            said[0] = hint

        yield lambda text: say(text, aside=aside), say_hint
        return
    from rich.console import Group
    from rich.live import Live
    from rich.table import Table
    from rich.text import Text

    def show(rollout: Json) -> None:
        table, rank = Table(*HEADER, box=None, pad_edge=False), list(rollout["counts"])
        urgent = sorted(rollout["clusters"], key=lambda e: [*rank, e["state"]].index(e["state"]))
        for each in (each for each in rollout["clusters"] if each in urgent[:LIVE_ROWS]):
            table.add_row(*(Text(harmless(cell or "-")) for cell in _row(each)))
        notes = (Text(harmless(text), style="yellow") for text in _outlook(rollout))
        live.update(Group(table, Text(tally(rollout), style="bold"), *notes), refresh=True)

    with Live(transient=True, auto_refresh=False) as live:
        yield lambda text: live.console.print(Text(harmless(text))), show


def _row(line: Json) -> tuple[str | None, ...]:
    version = " -> ".join(dict.fromkeys(filter(None, [line["version"], line["target"]])))
    note = line["waitingFor"]
    if note and len(note) > WIDEST_CELL:
        note = f"{note[: WIDEST_CELL - 3]}..."
    place = (line["cluster"], line["stage"], line["state"])
    return (*place, version or None, note, line.get("operation"))


def _outlook(rollout: Json) -> list[str]:
    waiting = rollout["waitingFor"] and f"Waiting for {rollout['waitingFor']}"
    return list(filter(None, [rollout["stalled"], waiting, _hint(rollout)]))


def _hint(rollout: Json) -> str | None:
    if rollout["state"] == "stopped":
        retry, skip, cancel = (command_for(verb, rollout) for verb in ("retry", "skip", "cancel"))
        return f"Mend the cause and run {retry}; or go on with {skip}; or end it with {cancel}."
    if rollout["state"] == "paused":
        return f"{command_for('resume', rollout)} goes on."
    if rollout["gate"]:
        return f"Answer with {command_for('approve', rollout)} or {command_for('reject', rollout)}."
    return None
