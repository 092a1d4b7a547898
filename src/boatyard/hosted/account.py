"""Calls to a cloud: in a bounded pool of threads, at the account's pace, with errors classed."""

import asyncio
import os
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Generic, ParamSpec, TypeVar

from boatyard.concurrency import to_the_end
from boatyard.errors import BadInput, BoatyardError, Busy, Passing, Throttled
from boatyard.hosted.credential import Credential
from boatyard.ports import Budgets

P = ParamSpec("P")
R = TypeVar("R")
K = TypeVar("K", bound=Credential)

PACE_SETTING, USUAL_PACE = "BOATYARD_CLOUD_CALLS_PER_SECOND", 10
BURST_SECONDS = 6
TRIES_WHEN_THROTTLED, TRIES_TO_READ = 10, 3
FIRST_DELAY, LONGEST_DELAY = 0.1, 8
SHORTEST_SECRET = 6
THREADS = 16
# At a quick pace, a write to the store for each turn would cost as much as the call itself.
SHORTEST_RESERVATION = 0.02
_spare_turns = Counter[tuple[str, float]]()


@cache
def _threads(account: str) -> ThreadPoolExecutor:
    """Each account has its own, so a cloud that hangs holds up no other."""
    return ThreadPoolExecutor(THREADS, "cloud")


async def _unguarded() -> None:
    """Outside an operation there is no lease to lose."""


@dataclass(frozen=True, kw_only=True)
class Account(Generic[K]):
    """Give `read` or `write` one blocking call at a time, with the SDK's own retries off."""

    credential: K = field(repr=False)
    key: str
    budgets: Budgets
    guard: Callable[[], Awaitable[None]] = _unguarded

    async def read(self, call: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self._call(partial(call, *args, **kwargs), changes=False)

    async def write(self, call: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Sent again only if it was throttled. After any other doubt, Boatyard looks first."""
        return await self._call(partial(call, *args, **kwargs), changes=True)

    def blotted(self, text: str) -> str:
        for secret in self.credential.secrets():
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[secret]")
        return text

    async def _call(self, call: Callable[[], R], *, changes: bool) -> R:
        interval, tries = 1 / chosen_pace(), 0
        while True:
            await self._take_turn(interval)
            if changes:
                await self.guard()
            try:
                return await to_the_end(self._once(call))
            except Passing as error:
                tries += 1
                delay = random.uniform(0.5, 1) * min(FIRST_DELAY * 2**tries, LONGEST_DELAY)
                if isinstance(error, Throttled):
                    del _spare_turns[self.key, interval]
                    await self.budgets.hold_back(self.key, 2 * interval)
                    asked = error.retry_after or 0
                    if tries >= TRIES_WHEN_THROTTLED or asked > LONGEST_DELAY:
                        raise
                    delay += asked
                elif changes or isinstance(error, Busy) or tries >= TRIES_TO_READ:
                    raise
            await asyncio.sleep(delay)

    async def _take_turn(self, interval: float) -> None:
        if not _spare_turns[self.key, interval]:
            turns = max(1, int(SHORTEST_RESERVATION / interval))
            burst = max(1, round(BURST_SECONDS / (turns * interval)))
            await asyncio.sleep(await self.budgets.reserve(self.key, turns * interval, burst))
            _spare_turns[self.key, interval] += turns
        _spare_turns[self.key, interval] -= 1

    async def _once(self, call: Callable[[], R]) -> R:
        try:
            return await asyncio.get_running_loop().run_in_executor(_threads(self.key), call)
        except Exception as raised:
            known = raised if isinstance(raised, BoatyardError) else None
            error = known or self.credential.classify(raised)
            error = error or BoatyardError(f"A call failed with {type(raised).__name__}: {raised}")
        error.args = (self.blotted(str(error)),)
        # Out here, so that the SDK's error, which may hold the request, is not chained to it.
        raise error from None


def chosen_pace() -> int:
    text = os.environ.get(PACE_SETTING, "").strip() or str(USUAL_PACE)
    if not text.isdecimal() or not int(text):
        raise BadInput(f"{PACE_SETTING} is '{text}'. Set it to a whole number above 0.")
    return int(text)
