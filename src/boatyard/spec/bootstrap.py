"""The user's part in a machine's bootstrap data."""

from typing import Annotated, Literal

from boatyard.spec.marks import LONG
from boatyard.spec.values import Choice, Section, any_case


class Format(Choice):
    CLOUD_INIT = "cloud-init"
    IGNITION = "ignition"
    SCRIPT = "script"


class Rendering(Section):
    format: Format = Format.CLOUD_INIT
    extra: Annotated[str | None, LONG] = None
    """Merged in. For cloud-init, a cloud-config or a script; for Ignition, its JSON or Butane."""


class BootstrapSettings(Rendering):
    # A plain script is for a person to run, so no driver sends one.
    format: Annotated[
        Literal[Format.CLOUD_INIT, Format.IGNITION],
        any_case(Format.CLOUD_INIT),
        any_case(Format.IGNITION),
    ] = Format.CLOUD_INIT
    """What the image reads when it first starts."""
