"""The names of Boatyard's settings, and the shapes of those that nothing else reads closely."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from boatyard.errors import BadInput
from boatyard.home import SHORTEST_KEY

PREFIX = "BOATYARD_"
KNOWN = frozenset(
    """
    ADDON_INTERVAL ADMINISTRATORS AUDIT_RETENTION BACKUP_CREDENTIAL BACKUP_INTERVAL
    BACKUP_RETENTION BACKUP_URL CA_DATA CACHE CHANNEL CHART_MIRROR CLOUD_CALLS_PER_SECOND
    DATABASE_URL ENROLMENT_TOKEN HEALTH_INTERVAL HISTORY_RETENTION HOME LOG_FORMAT LOG_LEVEL
    MASTER_KEY METRICS_ADDRESS OIDC_CLIENT_ID
    OIDC_CLIENT_SECRET OIDC_GROUPS_CLAIM OIDC_ISSUER OIDC_NAME_CLAIM OIDC_SCOPES
    PAYLOAD_ENCRYPTION PREVIOUS_MASTER_KEY PROGRAMS PROJECT PUBLIC_URL RATE_LIMIT RELAY_HOST
    RELAY_PORT SIGN_IN_TTL SITE STOP_GRACE TASK_QUEUE TEMPORAL_UI TOKEN URL WORKER_SLOTS
    """.split()  # noqa: SIM905
)
# A slip of a letter or two. Plug-ins and Kubernetes' service links have names of their own.
NEAR = 0.86
LONG_KEY = (f"(?s).{{{SHORTEST_KEY},}}", f"Give a key of {SHORTEST_KEY} characters or more.")
SHAPES = {
    "MASTER_KEY": (LONG_KEY[0], f"{LONG_KEY[1]} `openssl rand -hex 32` makes one."),
    "PREVIOUS_MASTER_KEY": LONG_KEY,
    "TOKEN": (r"[ -~]+", "Give one line of ASCII."),
    "TASK_QUEUE": (r"[!-~]{1,200}", "Write up to 200 ASCII characters, with no space."),
    "RELAY_HOST": (r"[\w.-]+|[0-9A-Fa-f.]*(:[0-9A-Fa-f.]*){2,7}", "Write a host, with no port."),
    "CHANNEL": (r"\S+", "Write the name or the URL of one channel."),
}


def check_plainly() -> None:
    """For commands that load little. A misspelt name could mean another database, or a new key."""
    if faults := [*misspelt(os.environ), *misshapen(os.environ)]:
        raise BadInput("\n".join(faults))


def misspelt(environment: Mapping[str, str]) -> list[str]:
    """Beside the real setting, a name that is like it is somebody else's."""
    faults = []
    for name in sorted(each for each in environment if each.upper().startswith(PREFIX)):
        rest = name[len(PREFIX) :].upper()
        for near in difflib.get_close_matches(rest, KNOWN, n=1, cutoff=NEAR):
            if PREFIX + near not in environment:
                faults.append(f"{name} is not a setting. Did you mean {PREFIX}{near}?")
    return faults


def misshapen(environment: Mapping[str, str]) -> list[str]:
    """No value is quoted, since it may be a secret."""
    given = {name: environment.get(PREFIX + name, "").strip() for name in sorted(KNOWN)}
    faults = {}
    for name, (shape, advice) in SHAPES.items():
        if given[name] and not re.fullmatch(shape, given[name]):
            faults[name] = f"is not valid. {advice}"
    people = (each for each in given["ADMINISTRATORS"].split(",") if "group:" not in each.lower())
    if any(";" in each or each.count("@") > 1 for each in people):
        faults["ADMINISTRATORS"] = "is not valid. Separate people and groups with commas."
    for name in ("HOME", "CACHE"):
        path = Path(given[name]).expanduser().absolute()
        if given[name] and not next(filter(os.path.exists, (path, *path.parents))).is_dir():
            faults[name] = f"leads through a file, at {path}. Name a folder."
    folders = filter(None, given["PROGRAMS"].split(os.pathsep))
    if absent := next((each for each in folders if not Path(each).is_dir()), None):
        faults["PROGRAMS"] = f"names {absent}, which is not a folder. Correct it, or take it out."
    for name, value in given.items():
        if re.search("[\ud800-\udfff]", value) and name not in ("HOME", "CACHE", "PROGRAMS"):
            faults[name] = "is not text in UTF-8. Give it again."
    return [f"{PREFIX}{name} {fault}" for name, fault in faults.items()]
