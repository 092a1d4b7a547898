"""What Temporal's UI shows of an operation: its search attributes and its current details."""

import json
import re

from temporalio.common import SearchAttributeKey

from boatyard.model.progress import Progress, State

PROJECT = SearchAttributeKey.for_keyword("BoatyardProject")
CLUSTER = SearchAttributeKey.for_keyword("BoatyardCluster")
OPERATION = SearchAttributeKey.for_keyword("BoatyardOperation")
STATE = SearchAttributeKey.for_keyword("BoatyardState")
SEARCH_ATTRIBUTES = (PROJECT, CLUSTER, OPERATION, STATE)
# Temporal refuses a summary of over 400 bytes, its encoding and encryption included.
LONGEST_SUMMARY = 250
HOW_TO_STEER = (
    "Under More Actions, send the signal `pause`, `resume`, `approve` or `reject`. "
    "None needs any data.\n\nRequest Cancellation ends the operation and lifts its cordons."
)


def summary(text: str) -> str:
    """A label for a row of the timeline."""
    line = " ".join(text.split())
    short = line[:LONGEST_SUMMARY]
    while len(json.dumps(short)) > LONGEST_SUMMARY:
        short = short[:-1]
    return short if short == line else f"{short}..."


def details(title: str, progress: Progress) -> str:
    lines = [f"### {plain(title)}", f"**{progress.state}**: {plain(progress.stage)}"]
    if progress.waiting_for:
        lines.append(f"**Waiting for** {plain(progress.waiting_for)}")
    if progress.gate and (tally := progress.gate.approvals):
        lines.append(
            f"It needs {plain(str(tally))}, of which {tally.missing} missing. Only "
            "`boatyard approve` and the console count; a signal from here does not."
        )
    elif progress.gate:
        lines.append("Send the signal `approve` or `reject`.")
    if progress.state is State.PAUSED:
        lines.append("Send the signal `resume` to go on.")
    elif progress.pause_requested:
        lines.append("It will pause once the nodes in hand are done.")
    if progress.nodes:
        rows = ["| Node | Step |", "|:--|:--|"]
        for node in progress.nodes:
            cells = [plain(node.name), plain(node.step)]
            cells = cells if node.done else [f"**{cell}**" for cell in cells]
            # The UI gives cells no padding.
            rows.append(f"| {cells[0]}\N{EM SPACE}\N{EM SPACE} | {cells[1]} |")
        lines.append("\n".join(rows))
    if progress.upcoming and not progress.state.closed:
        more = progress.steps_left - len(progress.upcoming)
        steps = [*progress.upcoming, *([f"and {more} more"] if more > 0 else [])]
        lines += ["**Still to do**", "\n".join(f"1. {plain(step)}" for step in steps)]
    lines += (f"Ignored: {plain(signal)}" for signal in progress.ignored_signals)
    return "\n\n".join(lines)


def plain(text: str) -> str:
    """Keep text that people or clusters wrote from being read as Markdown."""
    return re.sub(r"[\\`*_\[\]<>|#~!&]", r"\\\g<0>", " ".join(text.split()))
