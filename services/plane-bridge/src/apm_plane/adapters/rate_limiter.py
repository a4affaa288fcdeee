"""Paces one key's requests by what Plane says is left of its sliding minute."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime

MAX_WAIT_SECONDS = 60.0
_CLOCK_ERROR = 2.0  # how much later than Plane we may take a slot for free


class RateLimiter:
    """Plane tells how many requests are left, but not when a slot frees. Of our own requests, we know."""

    def __init__(self) -> None:
        self._left: int | None = None
        self._limit = 0  # the most that Plane has been seen to allow
        self._frees_at: deque[float] = deque()
        self._held_until = 0.0
        self._waits: list[float] = []
        self._in_flight = 0
        self._answers = 0
        self._last_answer_at = 0.0
        self._answered = asyncio.Event()

    def seconds_to_wait(self) -> float:
        return max(0.0, max([self._held_until, *self._waits]) - time.monotonic())

    def hold(self, seconds: float) -> None:
        """Keep every request back, after a 429."""
        self._held_until = max(self._held_until, time.monotonic() + seconds)
        self._left = None

    @asynccontextmanager
    async def slot(self, reserve: int = 0) -> AsyncIterator[dict[str, str]]:
        """Wait until a request leaves `reserve` slots to others. The block puts its answer's headers in the dict."""
        while (until := self._next_slot(reserve)) is not None:
            await self._wait(until)
        answers_before = self._answers
        headers: dict[str, str] = {}
        self._in_flight += 1
        try:
            yield headers
        finally:
            self._in_flight -= 1
            self._learn(headers, overtaken=self._answers != answers_before)
            self._answered.set()

    def _next_slot(self, reserve: int) -> float | None:
        """Give None to go now, a moment to wait for, or 0 to wait for an answer."""
        now = time.monotonic()
        if now < self._held_until:
            return self._held_until
        self._release_slots(now)
        if self._left is None:  # after a 429, one request finds out how things stand
            return 0 if self._in_flight and self._limit else None
        if self._left - self._in_flight > reserve:
            return None
        if self._in_flight:
            return 0
        # When others have used up the limit, only a 429 can say how soon it returns, and that costs nothing.
        spent_by_others = len(self._frees_at) < max(self._limit, 2)
        return None if not self._frees_at or (spent_by_others and not reserve) else self._frees_at[0]

    def _release_slots(self, now: float) -> None:
        while self._frees_at and self._frees_at[0] <= now:
            # An answer from about then may have counted this slot as free already, and we may have used it.
            surely_free = int(self._frees_at.popleft() - self._last_answer_at > _CLOCK_ERROR)
            if self._left is not None:
                self._left = max(self._left, surely_free, min(self._left + 1, self._limit - len(self._frees_at)))

    async def _wait(self, until: float) -> None:
        if not until:
            self._answered.clear()
            await self._answered.wait()
            return
        self._waits.append(until)
        try:
            await asyncio.sleep(until - time.monotonic())
        finally:
            self._waits.remove(until)

    def _learn(self, headers: Mapping[str, str], overtaken: bool) -> None:
        try:
            left = int(headers["x-ratelimit-remaining"])
        except (KeyError, ValueError):
            return
        self._answers += 1
        self._last_answer_at = time.monotonic()
        self._limit = max(self._limit, left + 1)
        self._left = min(left, self._left) if overtaken and self._left is not None else left
        self._frees_at.append(time.monotonic() + _window(headers))


def _window(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        seconds = int(headers["x-ratelimit-reset"]) - parsedate_to_datetime(headers["date"]).timestamp()
        return min(max(seconds, 0) + 1, MAX_WAIT_SECONDS)  # both are rounded down
    return MAX_WAIT_SECONDS
