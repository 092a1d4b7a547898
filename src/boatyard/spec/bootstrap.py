"""The user's part in a machine's bootstrap data."""

from typing import Annotated

from boatyard.spec.marks import LONG
from boatyard.spec.values import Choice, Section


class Format(Choice):
    CLOUD_INIT = "cloud-init"
    IGNITION = "ignition"
    SCRIPT = "script"


class BootstrapSettings(Section):
    format: Format = Format.CLOUD_INIT
    """What the image reads when it first starts. A driver takes cloud-init, and most also
    ignition."""
    extra: Annotated[str | None, LONG] = None
    """Merged in. For cloud-init, a cloud-config or a script; for Ignition, its JSON or Butane."""
