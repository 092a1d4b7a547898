"""A pool's `machine`, for the driver `docker-machine`."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, StrictBool

from boatyard.machines.vm import VmSettings
from boatyard.spec.marks import ESSENTIAL
from boatyard.spec.problems import Invalid, quoted


def _flag(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", text, re.ASCII):
        raise Invalid(f"{quoted(text)} is not a flag", "write one like disk-size, with no dashes")
    return text


FlagName = Annotated[str, AfterValidator(_flag)]
Value = StrictBool | int | str | list[str]


class DockerMachineSettings(VmSettings):
    """The credential's `flags` say which flag of its driver takes each of these."""

    cpus: int | None = Field(None, ge=1, le=1024)
    """For the flag that the credential's `flags` name under `cpus`."""
    memory_gb: int | None = Field(None, ge=1, le=32768)
    """In GiB, for the flag under `memoryGb` or `memoryMb`."""
    disk_size_gb: int | None = Field(None, ge=1, le=65536)
    """In GiB, for the flag under `diskSizeGb` or `diskSizeMb`."""
    size: Annotated[str | None, ESSENTIAL] = None
    """For a provider that sells machines by type."""
    image: Annotated[str | None, ESSENTIAL] = None
    """What the machines boot, as the driver's flag for that takes it."""
    networks: list[str] = Field(default_factory=list)
    """What the machines are attached to, as the driver's flag for that takes it."""
    options: dict[FlagName, Value] = Field(default_factory=dict)
    """Other flags, among the credential's `allowedOptions`."""
