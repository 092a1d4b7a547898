"""What a command that follows something does while it gets no news."""

import time

from boatyard.errors import BoatyardError, Passing
from boatyard.starter.cli.connection import Api, Json
from boatyard.worker.stack import Stack

# Long enough for a load balancer to drop a server that has died.
UNMENTIONED_SECONDS = 15
ANSWER_SECONDS = 30


class Looks:
    """At an operation or a rollout. After a silence, it is shown as it last was, and stalled."""

    def __init__(self, api: Api, subject: str, known: Json) -> None:
        self._api, self._subject, self._known = api, subject, known
        self._silent_since: float | None = None

    def next(self, after: int) -> tuple[Json, list[Json]]:
        """How it stands, and its events after that number."""
        api, path = self._api, f"/{self._subject}s/{self._known['id']}"
        try:
            news = api.glance(path, ANSWER_SECONDS, after=after)
        except Passing as error:
            if api.home and not Stack.running_in(api.home):
                raise BoatyardError(
                    f"The stack was stopped. After `boatyard up`, the {self._subject} goes on."
                ) from None
            self._silent_since = self._silent_since or time.monotonic()
            if time.monotonic() - self._silent_since < UNMENTIONED_SECONDS:
                return self._known, []
            return self._known | {"stalled": str(error)}, []
        self._known, self._silent_since = news[self._subject], None
        return self._known, news["events"]
