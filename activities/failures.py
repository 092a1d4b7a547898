"""Turns Boatyard's errors into Temporal's, and gives each activity its installation."""

import json
import logging
import traceback
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput

from boatyard.activities.work import Interrupted, installation
from boatyard.errors import BadInput, BoatyardError, Passing, explain
from boatyard.runtime.installation import Installation

BUGS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    NotImplementedError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)
# A second or so: enough for one that a half-finished change in the cluster set off.
TRIES_OF_A_BUG = 3
log = logging.getLogger(__name__)


class Bug(BoatyardError):
    """A fault in Boatyard or in a plug-in, which no waiting mends."""


class ActivityBoundary(ActivityInboundInterceptor):
    def __init__(self, inner: ActivityInboundInterceptor, boatyard: Installation) -> None:
        super().__init__(inner)
        self._boatyard = boatyard

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:  # noqa: A002
        installation.set(self._boatyard)
        try:
            return await super().execute_activity(input)
        except BoatyardError as raised:
            error = raised
        except (TimeoutError, json.JSONDecodeError):
            # An answer that came late, or was cut off.
            raise
        except OSError as raised:
            error = BoatyardError(explain(raised))
        except BUGS as raised:
            log.exception("A bug in the activity %s", activity.info().activity_type)
            is_last = activity.info().attempt >= TRIES_OF_A_BUG
            error = (Bug if is_last else Passing)(_describe_bug(raised))
        # Raised out here so that no cause, which might quote a secret, goes into history with it.
        raise ApplicationError(
            str(error),
            *([error.token] if isinstance(error, Interrupted) else []),
            type=error_name(error),
            non_retryable=not isinstance(error, Passing),
            category=ApplicationErrorCategory.BENIGN,
        )


def _describe_bug(error: Exception) -> str:
    """These three speak only of code. Any other's words might quote a secret."""
    words = f" ({error})" if isinstance(error, ImportError | NameError | SyntaxError) else ""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return (
        f"The worker met {type(error).__name__}{words} at {place}, in the step "
        f"{activity.info().activity_type}. That is a bug, or a broken installation; its log has "
        "the traceback. Once that is mended, run the command again."
    )


def error_name(error: BoatyardError) -> str:
    return BadInput.__name__ if isinstance(error, BadInput) else type(error).__name__
