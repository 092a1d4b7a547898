"""A cluster's status, for people."""

import textwrap

from boatyard.errors import listing
from boatyard.starter.cli.connection import Json
from boatyard.starter.cli.following import hint, waiting
from boatyard.starter.cli.output import cost_line, drift_line, local_time, say, say_table

COLOURS = {"warning": "yellow", "error": "red", "critical": "red"}


def say_status(found: Json) -> None:
    version = f", Kubernetes {found['version']}" if found["version"] else ""
    say(f"{found['name']}: {found['phase']} ({found['provider']}{version})", bold=True)
    if found["problem"]:
        say(found["problem"], colour="red")
    if site := found.get("site"):
        state = "online" if site["online"] else "offline"
        say(f"Site: {site['name']} ({state})", colour=None if site["online"] else "red")
    if found["labels"]:
        say(f"Labels: {labels_summary(found)}")
    if support := found["endOfSupport"]:
        say(
            f"End of support: {support_summary(support)}",
            colour="yellow" if support["ended"] else None,
        )
    _say_health(found["health"])
    if found["pools"]:
        say()
        rows = (_pool_row(pool, found["reachable"]) for pool in found["pools"])
        say_table(("POOL", "DESIRED", "READY", "UP TO DATE"), rows)
        for pool in found["pools"]:
            if pool.get("problem"):
                say(f"Pool {pool['name']}: {pool['problem']}", colour="red")
    if autoscaler := found.get("autoscaler"):
        for note in autoscaler["notes"] or ["Nothing to do."]:
            say(f"Autoscaler: {note}", colour="yellow" if autoscaler["paused"] else None)
    if found["nodes"]:
        say()
        say_table(("NODE", "POOL", "ROLES", "VERSION", "STATE"), map(_node_row, found["nodes"]))
    if found["cloud"]:
        _say_cloud(found["name"], found["cloud"])
    if addons := found["addons"]:
        say(f"\nAdd-ons: {listing('{name} ({state})'.format_map(each) for each in addons)}")
    for line in found["undelivered"]:
        say(line, colour="yellow")
    for operation in found["operations"] or filter(None, [found["operation"]]):
        say(f"\n{operation['title']}: {operation['state']} ({operation['workflowId']})", bold=True)
        lines = [operation["message"] or operation["stage"], waiting(operation), hint(operation)]
        if operation["pauseRequested"] and operation["state"] == "running":
            lines.append("It will pause once the nodes in hand are done.")
        lines += [f"Ignored the signal {signal}" for signal in operation["ignoredSignals"]]
        for line in filter(None, [*lines, operation["url"]]):
            say(textwrap.indent(line, "  "))


def health_summary(health: Json) -> str:
    if health["ageSeconds"] is None:
        return str(health["result"])
    return f"{health['result']} ({_age(health['ageSeconds'])} ago{', stale' * health['stale']})"


def labels_summary(found: Json) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(found["labels"].items()))


def support_summary(support: Json) -> str:
    if support is None:
        return "unknown"
    return f"{support['date']} ({support['source']}{', ended' * support['ended']})"


def ready_summary(found: Json) -> str:
    """Nodes that cannot be seen are not counted as dead."""
    ready = sum(node["ready"] for node in found["nodes"]) if found["reachable"] else "?"
    return f"{ready}/{len(found['nodes']) or (0 if found['reachable'] else '?')}"


def _say_health(health: Json) -> None:
    say(f"Health: {health_summary(health)}", colour=COLOURS.get(health["result"]))
    if health["stale"]:
        why = "no worker runs (see `boatyard doctor`), or the sweep is paused or off"
        say(f"  Checks have been missed: {why}.", colour="yellow")
    for alarm in health["alarms"]:
        since = f"since {local_time(alarm['since'])}{', not yet raised' * (not alarm['raised'])}"
        say(
            f"  {alarm['severity']}: {alarm['text']} ({since})",
            colour=COLOURS.get(alarm["severity"]),
        )
        say(f"    Next: {alarm['next']}")
    if expiry := health["certificatesExpireAt"]:
        say(f"  Certificates: the first expires on {local_time(expiry, '%Y-%m-%d')}")
    if snapshot := health["lastVerifiedSnapshot"]:
        say(f"  Last verified snapshot: {snapshot['name']}, {_age(snapshot['ageSeconds'])} old")


def _age(seconds: int) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def _node_row(node: Json) -> tuple[object, ...]:
    state = [node["problem"] or "ready", node["cordoned"] and "cordoned", node["note"]]
    state.append(node["rolledBy"] and f"rolled by {node['rolledBy']}")
    roles = ",".join(node["roles"])
    return (node["name"], node["pool"], roles, node["version"], "; ".join(filter(None, state)))


def _pool_row(pool: Json, reachable: bool) -> tuple[object, ...]:
    bounds = (
        " (autoscaled, {min} to {max})".format_map(pool["autoscaling"])
        if pool.get("autoscaling")
        else ""
    )
    counts = (pool["ready"], pool["upToDate"]) if reachable else ("?", "?")
    return (pool["name"], f"{pool['desired']}{bounds}", *counts)


def _say_cloud(name: str, cloud: Json) -> None:
    say()
    if cloud["busy"]:
        say(f"The cloud is busy with {cloud['busy']}.", colour="yellow")
    if cloud["addons"]:
        say("Add-ons: " + ", ".join(map(" ".join, cloud["addons"].items())))
    if cloud["cost"]:
        say(cost_line(cloud["cost"]))
    if cloud["costUrl"]:
        say(f"Cost so far: {cloud['costUrl']}")
    if cloud["drift"]:
        say(
            f"Drift, to settle with `boatyard drift {name} --adopt` or `--revert`:", colour="yellow"
        )
        for difference in cloud["drift"]:
            say(f"  {drift_line(difference)}")
