"""When snapshots are taken, where they go, and how long they stay."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, model_validator

from boatyard.spec.marks import Form
from boatyard.spec.privileges import A_FILE
from boatyard.spec.problems import Invalid, quoted
from boatyard.spec.references import CredentialName
from boatyard.spec.values import AbsolutePath, Deadline, Section
from boatyard.spec.windows import TimeZone

KEPT_ON_A_SCHEDULE = 14
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
CRON_ADVICE = 'write minute, hour, day of month, month and day of week, like "0 */6 * * *"'


def _cron(value: Any) -> str:
    from cronsim import CronSim, CronSimError

    line = " ".join(str(value).split())
    line = NICKNAMES.get(line.lower(), line)
    if (fields := len(line.split())) != 5:
        raise Invalid(f"the cron line {quoted(value)} needs 5 fields, not {fields}", CRON_ADVICE)
    try:
        next(CronSim(line, datetime.now(UTC)))
    except (CronSimError, ValueError, TypeError, AssertionError) as error:
        cause = str(error).lower() if isinstance(error, CronSimError) else "bad field"
        raise Invalid(f"the cron line {quoted(value)} has a {cause}", CRON_ADVICE) from None
    except StopIteration:
        raise Invalid(f"the cron line {quoted(value)} never comes due", CRON_ADVICE) from None
    return line


def _bucket(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{1,253}[A-Za-z0-9]", text.strip(), re.ASCII):
        advice = "write the name alone, like my-backups, and put any path under `prefix`"
        raise Invalid(f"{quoted(text)} is not the name of a bucket", advice)
    return text.strip()


def _prefix(text: str) -> str:
    parts = [part for part in text.strip().split("/") if part]
    if not text.isprintable() or len(text.encode()) > 500 or {".", ".."} & set(parts):
        raise Invalid(f"{quoted(text)} is not a prefix", "write one like backups/prod")
    return "/".join(parts)


def _keep(value: Any) -> int | str:
    text = str(value).strip().lower()
    if text != "all" and not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise Invalid(f"{quoted(value)} is not a count to keep", "write 1 or more, or all")
    return text if text == "all" else int(text)


class S3Place(Section):
    bucket: Annotated[str, AfterValidator(_bucket)]
    """The name of one that exists, with no s3:// and no path."""
    prefix: Annotated[str, AfterValidator(_prefix)] = ""
    """A folder in the bucket. Clusters can share one."""
    credential: Annotated[CredentialName, Form(credential="s3")]
    """A stored credential of type s3, which also has the endpoint, its CA and the region."""


class SnapshotPlace(Section):
    folder: Annotated[AbsolutePath | None, A_FILE] = None
    """An absolute path, which the API and every worker must share. It takes an administrator. By
    default, snapshots/ in Boatyard's home."""
    s3: S3Place | None = None
    """A bucket, in place of a folder."""

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if self.folder and self.s3:
            raise Invalid("snapshots cannot go to two places", "keep either folder or s3")
        return self


class SnapshotPolicy(SnapshotPlace):
    schedule: Annotated[
        Annotated[str, BeforeValidator(_cron)] | None,
        Form(essential=True, choices=("@hourly", "@daily", "@weekly")),
    ] = None
    """A cron line of five fields, or @hourly, @daily, @weekly or @monthly."""
    time_zone: TimeZone = "UTC"
    """An IANA name. The schedule follows its clocks."""
    keep: Annotated[int | Literal["all"], BeforeValidator(_keep)] | None = None
    """How many of the newest stay. By default all, or 14 with a schedule and no keepFor."""
    keep_for: Deadline | None = None
    """Older ones are removed. By default, age does not count."""
    verify: bool = True
    """Test-restore each once it is saved. One that guards an upgrade, or is about to be restored,
    always is."""
    stale_after: Deadline | None = None
    """The age at which the newest verified one raises an alarm. By default, an hour after the next
    one was due."""

    @property
    def most(self) -> int | None:
        if self.keep is None and self.schedule and not self.keep_for:
            return KEPT_ON_A_SCHEDULE
        return self.keep if isinstance(self.keep, int) else None

    @property
    def prunes(self) -> bool:
        return bool(self.most or self.keep_for)

    def next_after(self, moment: datetime) -> datetime | None:
        from cronsim import CronSim

        local = moment.astimezone(ZoneInfo(self.time_zone))
        due = next(CronSim(self.schedule, local), None) if self.schedule else None
        return due and due.astimezone(UTC)
