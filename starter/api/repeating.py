"""Idempotency keys. A key decides the UID of what it starts, so the store admits only one."""

import json
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Header, Request

from boatyard.errors import BadInput, BoatyardError, Passing
from boatyard.starter.api.guards import Actor, Served
from boatyard.starter.service.context import Service

T = TypeVar("T")
KEY = Header(
    min_length=1,
    max_length=200,
    description="Send the same request with the same key again, and it starts nothing new.",
)


@dataclass(frozen=True)
class Attempt:
    service: Service
    request: Request
    uid: str | None

    async def once(
        self, start: Callable[[str | None], Awaitable[T]], recall: Callable[[str], Awaitable[T]]
    ) -> T:
        if self.uid is None:
            return await start(None)
        keys = self.service.store.request_keys
        if not await keys.fits(self.uid, await self._asked()):
            raise BadInput("This Idempotency-Key was used for another request. Choose a new one.")
        if await keys.has_started(self.uid):
            return await recall(self.uid)
        try:
            return await start(self.uid)
        except BoatyardError as error:
            # Its twin may have got there first.
            if isinstance(error, Passing) or not await keys.has_started(self.uid):
                raise
        return await recall(self.uid)

    async def _asked(self) -> str:
        return json.dumps([self.request.url.path, await self.request.json()], sort_keys=True)


async def _attempt(
    service: Served,
    request: Request,
    actor: Actor,
    idempotency_key: Annotated[str | None, KEY] = None,
) -> Attempt:
    scoped = json.dumps([actor, idempotency_key])
    return Attempt(
        service, request, idempotency_key and str(uuid.uuid5(uuid.NAMESPACE_OID, scoped))
    )


Attempted = Annotated[Attempt, Depends(_attempt)]
