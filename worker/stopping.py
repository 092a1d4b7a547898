"""What a signal or a failure does to a worker."""

import asyncio
import contextlib
import logging
import os
import signal
import threading
from collections.abc import Iterator
from datetime import timedelta

# For steps to notice that they are cancelled, and for Temporal to be told.
TIDYING_SECONDS = 5
log = logging.getLogger(__name__)


def stop_on_signal(grace: timedelta) -> asyncio.Event:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def begin() -> None:
        if stop.is_set():
            return
        log.info("Stopping. Steps in hand have %g s to finish", grace.total_seconds())
        stop.set()
        # A second Ctrl-C is not kept waiting.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _leave_after(grace)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, begin)
    return stop


@contextlib.contextmanager
def stopping_on_error(grace: timedelta) -> Iterator[None]:
    """As when the installation has been restored elsewhere, and its old Temporal may be gone."""
    try:
        yield
    except Exception as error:
        _leave_after(grace, error)
        raise


def _leave_after(grace: timedelta, cause: Exception | None = None) -> None:
    """A call in a thread cannot be cancelled, and a Temporal that is gone is asked for ever."""

    def leave() -> None:
        log.warning(
            "Leaving with steps unreported. Temporal repeats them once they time out.",
            exc_info=cause,
        )
        os._exit(1 if cause else 0)

    last_resort = threading.Timer(grace.total_seconds() + TIDYING_SECONDS, leave)
    last_resort.daemon = True
    last_resort.start()
