"""Until when a version of Kubernetes gets fixes."""

import re
from datetime import date, datetime, timedelta

from boatyard.model.health import CloudSupport
from boatyard.model.views import SupportView

ASKED_EVERY = timedelta(hours=6)
# From kubernetes.io/releases. A minor that is missing here shows as unknown.
END_OF_LIFE = {
    "1.23": date(2023, 2, 28),
    "1.24": date(2023, 7, 28),
    "1.25": date(2023, 10, 28),
    "1.26": date(2024, 2, 28),
    "1.27": date(2024, 7, 16),
    "1.28": date(2024, 10, 22),
    "1.29": date(2025, 2, 28),
    "1.30": date(2025, 7, 15),
    "1.31": date(2025, 11, 11),
    "1.32": date(2026, 2, 28),
    "1.33": date(2026, 6, 28),
    "1.34": date(2026, 10, 27),
    "1.35": date(2027, 2, 28),
    "1.36": date(2027, 6, 28),
    "1.37": date(2027, 10, 28),
    "1.38": date(2028, 2, 28),
}


def minor_of(version: str | None) -> str | None:
    found = re.match(r"v?(\d+\.\d+)", version or "")
    return found[1] if found else None


def is_due(known: CloudSupport | None, minor: str, now: datetime) -> bool:
    return known is None or known.minor != minor or now - known.read_at >= ASKED_EVERY


def end_of_support(
    version: str | None, told: CloudSupport | None, today: date
) -> SupportView | None:
    """What a cloud told of another minor, before an upgrade, does not count."""
    minor = minor_of(version)
    if told and told.ends and told.minor == minor:
        return SupportView(date=told.ends, source="cloud", ended=told.ends < today)
    if ends := END_OF_LIFE.get(minor or ""):
        return SupportView(date=ends, source="upstream", ended=ends < today)
    return None
