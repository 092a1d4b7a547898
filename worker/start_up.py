"""Before a server or a worker starts: its settings are checked, and its limits raised."""

import contextlib
import resource
from collections.abc import Callable

from boatyard.activities import addon_watch
from boatyard.errors import BadInput
from boatyard.hosted.account import chosen_pace
from boatyard.runtime import checking
from boatyard.runtime.addons.shipped import mirrored_chart
from boatyard.runtime.own_state.settings import BackupSettings, RetentionSettings
from boatyard.transport.sites.relay import chosen_port
from boatyard.worker.setting_names import check_plainly
from boatyard.worker.settings import encrypts_payloads, stop_grace, temporal_ui, worker_slots

# macOS may refuse the first.
OPEN_FILES = (65536, 10240)
READERS: tuple[Callable[[], object], ...] = (
    checking.usual_interval,
    addon_watch.usual_interval,
    chosen_pace,
    chosen_port,
    lambda: mirrored_chart("any", "1.0.0"),
    stop_grace,
    encrypts_payloads,
    worker_slots,
    temporal_ui,
    BackupSettings.read,
    RetentionSettings.read,
)


def check_settings(*more: Callable[[], object]) -> None:
    """All that are wrong at once. `more` read those that only the caller has."""
    faults = []
    for read in (check_plainly, *READERS, *more):
        try:
            read()
        except BadInput as error:
            faults.append(str(error))
    if faults:
        raise BadInput("\n".join(faults))


def allow_many_files() -> None:
    """A shell or a container often allows 1,024, and each step or tunnel in hand needs some."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in OPEN_FILES:
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with contextlib.suppress(ValueError, OSError):
            if 0 <= soft < most:
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
            return
