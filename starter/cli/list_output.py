"""The table of clusters."""

import re
from datetime import UTC, datetime

from boatyard.starter.cli.connection import Json
from boatyard.starter.cli.output import local_time, say_table
from boatyard.starter.cli.status_output import (
    health_summary,
    labels_summary,
    ready_summary,
    support_summary,
)


def say_list(clusters: list[Json], with_labels: bool) -> None:
    rows = [
        _row(each) | ({"LABELS": labels_summary(each) or None} if with_labels else {})
        for each in clusters
    ]
    say_table(list(rows[0]), (list(row.values()) for row in rows))


def _row(found: Json) -> dict[str, object]:
    operations = ("{kind} ({state})".format_map(each) for each in found["operations"])
    return {
        **{key.upper(): found[key] for key in ("name", "project", "provider")},
        "PHASE": _phase(found),
        "VERSION": _versions(found),
        "READY": ready_summary(found),
        "HEALTH": health_summary(found["health"]),
        "SUPPORT ENDS": support_summary(found["endOfSupport"]),
        "CERTIFICATES": _expiry(found["health"]["certificatesExpireAt"]),
        "OPERATION": ", ".join(operations) or None,
    }


def _phase(found: Json) -> str:
    site, phase = found.get("site"), str(found["phase"])
    is_untold = site and not site["online"] and phase != "site-offline"
    return f"{phase} (site offline)" if is_untold else phase


def _versions(found: Json) -> str | None:
    """The cluster's, and those of the nodes that run another."""
    if not (version := found["version"]):
        return None
    own = _numbers(version)
    nodes = {_numbers(node["version"]) for node in found["nodes"] if node["version"]}
    others = [".".join(map(str, each)) for each in sorted(nodes) if each[: len(own)] != own]
    return f"{version} (nodes {', '.join(others)})" if others else str(version)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def _expiry(moment: str | None) -> str:
    if moment is None:
        return "unknown"
    is_past = datetime.fromisoformat(moment) < datetime.now(UTC)
    return f"{local_time(moment, '%Y-%m-%d')}{' (expired)' * is_past}"
