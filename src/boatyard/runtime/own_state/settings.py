"""The settings of backups and retention."""

import os
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from pydantic import TypeAdapter, ValidationError

from boatyard.errors import BadInput
from boatyard.model.access import DEFAULT_PROJECT
from boatyard.snapshots.s3 import SCHEME
from boatyard.spec.snapshots import S3Place
from boatyard.spec.values import Duration, Name, duration_text

URL, CREDENTIAL = "BOATYARD_BACKUP_URL", "BOATYARD_BACKUP_CREDENTIAL"
INTERVAL, KEPT_FOR = "BOATYARD_BACKUP_INTERVAL", "BOATYARD_BACKUP_RETENTION"
HISTORY, AUDIT = "BOATYARD_HISTORY_RETENTION", "BOATYARD_AUDIT_RETENTION"
# Clients count on an idempotency key for this long.
SHORTEST_RETENTION = timedelta(days=1)
SECOND = timedelta(seconds=1)


@dataclass(frozen=True)
class BackupSettings:
    bucket: str
    prefix: str
    project: str
    credential: str
    interval: timedelta | None
    kept_for: timedelta | None

    @classmethod
    def read(cls) -> Self | None:
        url, credential = _given(URL), _given(CREDENTIAL)
        interval, kept_for = _length(INTERVAL, "1h", SECOND), _length(KEPT_FOR, "7d", SECOND)
        if not url:
            if idle := next(filter(_given, (CREDENTIAL, INTERVAL, KEPT_FOR)), None):
                raise BadInput(f"{idle} is set, but no backup is made without {URL}. Set that too.")
            return None
        bucket, prefix = place_of(url, URL)
        project, _, name = credential.rpartition("/")
        try:
            names = TypeAdapter(tuple[Name, Name]).validate_python(
                (project or DEFAULT_PROJECT, name)
            )
        except ValidationError:
            raise BadInput(
                f"{CREDENTIAL} does not name a credential. Write NAME or PROJECT/NAME, for a "
                "stored one of type s3."
            ) from None
        return cls(bucket, prefix, names[0], names[1], interval, kept_for)


@dataclass(frozen=True)
class RetentionSettings:
    history: timedelta | None
    audit: timedelta | None

    @classmethod
    def read(cls) -> Self:
        return cls(*(_length(name, "off", SHORTEST_RETENTION) for name in (HISTORY, AUDIT)))


def place_of(url: str, what: str) -> tuple[str, str]:
    """The bucket and the prefix. The error does not quote what may hold a login."""
    bucket, _, prefix = url[len(SCHEME) :].partition("/")
    try:
        place = S3Place(bucket=bucket, prefix=prefix, credential="any")
    except ValidationError:
        place = None
    if place is None or not url.lower().startswith(SCHEME):
        raise BadInput(
            f"{what} is not a place in a bucket. Write s3://BUCKET/PREFIX; the endpoint and the "
            "keys are in the credential."
        )
    return place.bucket, place.prefix


def _given(name: str) -> str:
    return os.environ.get(name, "").strip()


def _length(name: str, usual: str, least: timedelta) -> timedelta | None:
    text = _given(name).lower() or usual
    if text == "off":
        return None
    # A spec's durations end at a year, and an audit trail may have to last longer.
    if re.fullmatch(r"[0-9]{1,5}d", text):
        length = timedelta(days=int(text[:-1]))
    else:
        try:
            length = TypeAdapter(Duration).validate_python(text)
        except ValidationError:
            length = timedelta()
    if length < least or length % SECOND:
        like = "90d" if usual == "off" else usual
        raise BadInput(
            f"{name} is {text!r}. Write off, or {duration_text(least)} or more, like {like}."
        )
    return length
