"""A plan, for people."""

from boatyard.errors import listing
from boatyard.starter.cli.approval_output import demand_line
from boatyard.starter.cli.connection import Json
from boatyard.starter.cli.output import change_line, confirm, cost_line, drift_line, say

MOVES_SHOWN = 20


def say_plan(plan: Json, *, aside: bool = False) -> None:
    name = plan["cluster"]
    if plan["blocked"]:
        say(f"{name}: blocked", aside=aside, bold=True)
    elif plan["operation"]:
        say(f"{name}: would run {plan['operation']}", aside=aside, bold=True)
    else:
        say(f"{name}: nothing to change", aside=aside)
    for line in plan_lines(plan):
        say(f"  {line}", aside=aside)
    say_findings(plan["findings"], aside=aside)
    if estimate := estimate_line(plan):
        say(f"  {estimate}", aside=aside)
    if plan["cost"]:
        say(f"  {cost_line(plan['cost'])}", aside=aside)


def plan_lines(plan: Json) -> list[str]:
    return [
        *map(change_line, plan["differences"]),
        *_step_lines(plan),
        *([f"Cordon and drain {listing(plan['nodes'])}"] if plan["nodes"] else []),
        *(f"{pod['fate']}: {pod['pod']} {pod['why']}".rstrip() for pod in plan["pods"]),
        *_move_lines(plan["moves"]),
        *_section("What is lost:", plan["losses"]),
        *(f"drift: {drift_line(difference)}" for difference in plan["drift"]),
        *plan["remarks"],
        *([demand_line(plan["approvals"])] if plan.get("approvals") else []),
    ]


def say_findings(findings: Json, *, aside: bool = False) -> None:
    for finding in findings:
        colour = {"blocker": "red", "warning": "yellow"}.get(finding["severity"])
        say(f"  {finding_line(finding)}", aside=aside, colour=None if finding["waived"] else colour)


def finding_line(finding: Json) -> str:
    line = "{severity} [{id}]: {evidence} {remedy}".format_map(finding).rstrip()
    if finding["waived"]:
        return f"waived {line}"
    if finding["waivable"] and finding["severity"] == "blocker":
        return f"{line} To go on regardless: --waive {finding['id']}"
    return line


def estimate_line(plan: Json) -> str | None:
    estimate = plan["estimate"]
    if estimate is None:
        return None
    if not estimate["samples"]:
        return "Estimated time: unknown, since no step like these has been timed yet"
    where = " here and in similar clusters" if estimate["borrowed"] else ""
    basis = f"from {_counted(estimate['samples'], 'earlier step')}{where}"
    known = length(estimate["knownSeconds"])
    if unknown := estimate["unknownSteps"]:
        return f"Estimated time: {known} {basis}, plus {_counted(unknown, 'step')} never timed"
    return f"Estimated time: about {known}, {basis}, not counting approvals and windows"


def length(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))}s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m"


def confirm_unseen(plan: Json, yes: bool) -> None:
    """In place of the question that its plan might have raised."""
    if plan["operation"] != "create" and any(f["id"] == "site-offline" for f in plan["findings"]):
        unknown = "so it cannot be said which nodes this removes once that is back"
        confirm(f"The site of {plan['cluster']} is offline, {unknown}.", yes)


def removed_nodes(plan: Json) -> list[str]:
    return [node for step in plan["steps"] for node in step["destroys"]]


def _step_lines(plan: Json) -> list[str]:
    lines, hop, why = [], None, None
    for number, step in enumerate(plan["steps"], 1):
        if step["hop"] not in (None, hop):
            hop = step["hop"]
            lines.append(f"Hop {hop} of {len(plan['hops'])}, to {plan['hops'][hop - 1]}:")
        if step["noReturn"]:
            lines.append(f"Point of no return: {step['noReturn']}")
        lines.append(f"{number}. {step['description']}")
        # Batch after batch for one reason says it once.
        if step["why"] and (step["pool"], step["effect"], step["why"]) != why:
            lines.append(f"   {step['effect'] or 'needed'}, because {step['why']}")
        why = (step["pool"], step["effect"], step["why"])
    return lines


def _move_lines(moves: Json) -> list[str]:
    shown = [move["description"] for move in moves[:MOVES_SHOWN]]
    if more := len(moves) - len(shown):
        shown.append(f"and {more} more, which -o json lists")
    return _section("Workloads that move:", shown)


def _section(title: str, lines: list[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
