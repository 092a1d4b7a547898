"""Turns Boatyard's errors into Temporal's, and gives each activity its installation."""

from typing import Any

from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput

from boatyard.activities.work import installation
from boatyard.errors import BadInput, BoatyardError, Passing, explain
from boatyard.runtime.installation import Installation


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
        except TimeoutError:
            raise
        except OSError as raised:
            error = BoatyardError(explain(raised))
        # Raised out here so that no cause, which might quote a secret, goes into history with it.
        raise ApplicationError(
            str(error),
            type=error_name(error),
            non_retryable=not isinstance(error, Passing),
            category=ApplicationErrorCategory.BENIGN,
        )


def error_name(error: BoatyardError) -> str:
    return BadInput.__name__ if isinstance(error, BadInput) else type(error).__name__
