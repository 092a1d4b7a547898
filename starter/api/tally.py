"""Counts requests in fixed windows. Servers share them each second, not at each request."""

import asyncio
import heapq
import logging
import secrets
import time

import limits

from boatyard.errors import BoatyardError
from boatyard.store.request_counts import RequestCounts, Windows

SHARE_SECONDS = 1
MOST_SHARED = 1000
log = logging.getLogger(__name__)


class Tally:
    def __init__(self) -> None:
        self._id = secrets.token_hex(8)
        # Here each window has the moment at which it ends.
        self._own: Windows = {}
        self._others: list[Windows] = []
        self._tidied_at, self._news = time.monotonic(), asyncio.Event()

    def hit(self, rate: limits.RateLimitItem, *who: str) -> float | None:
        """Count a request. If it is past the limit, count none and give the seconds to wait."""
        key, now = rate.key_for(*who), time.monotonic()
        self._news.set()
        if now - self._tidied_at > SHARE_SECONDS:
            self._own = {name: each for name, each in self._own.items() if each[1] > now}
            self._tidied_at = now
        known = (windows.get(key, (0, now)) for windows in (self._own, *self._others))
        current = [(count, ends) for count, ends in known if ends > now]
        if sum(count for count, _ in current) >= rate.amount:
            return min((ends - now for _, ends in current), default=rate.get_expiry())
        count, ends = self._own.get(key, (0, now))
        self._own[key] = (count + 1, ends) if ends > now else (1, now + rate.get_expiry())
        return None

    async def share(self, shelf: RequestCounts) -> None:
        busiest = heapq.nlargest(MOST_SHARED, self._own.items(), key=lambda item: item[1])
        others = await shelf.exchange(self._id, _shifted(dict(busiest), -time.monotonic()))
        self._others = [_shifted(windows, time.monotonic()) for windows in others]

    async def keep_sharing(self, shelf: RequestCounts) -> None:
        while shelf.is_shared:
            await self._news.wait()
            self._news.clear()
            try:
                await self.share(shelf)
            except BoatyardError as error:
                log.warning("%s", error)
            await asyncio.sleep(SHARE_SECONDS)


def _shifted(windows: Windows, seconds: float) -> Windows:
    return {key: (count, ends + seconds) for key, (count, ends) in windows.items()}
