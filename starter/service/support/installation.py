"""What a bundle says of the process that gathers it, and of its home."""

import importlib.metadata
import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boatyard import __version__
from boatyard.home import Home
from boatyard.telemetry.redaction import HIDDEN, is_secret_setting

LOG_BYTES = 1 << 20
OURS = ("BOATYARD_", "TEMPORAL_")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def versions() -> dict[str, Any]:
    packages = {each.name: each.version for each in importlib.metadata.distributions()}
    return {
        "boatyard": __version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": dict(sorted(packages.items())),
    }


def settings() -> dict[str, str]:
    return {
        name: HIDDEN if is_secret_setting(name) else value
        for name, value in sorted(os.environ.items())
        if name.startswith(OURS) or name.upper() in PROXIES
    }


def own_secrets(home: Home) -> Iterator[str]:
    """Read from the files, since asking the home would make one that is missing."""
    for path in filter(Path.exists, (home.path / "token", *home.path.glob("master.key*"))):
        yield path.read_text(errors="replace")


def log_files(home: Home) -> list[Path]:
    return sorted((home.path / "logs").glob("*.log"))


def end_of(log: Path) -> tuple[str, bool]:
    """With whether it was cut. A cut line goes whole, as half of a secret would not be found."""
    with log.open("rb") as file:
        if is_cut := log.stat().st_size > LOG_BYTES:
            file.seek(-LOG_BYTES, os.SEEK_END)
            file.readline()
        return file.read(LOG_BYTES * 2).decode(errors="replace"), is_cut
