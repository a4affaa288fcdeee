"""What one API key has lately learnt from Plane."""

import asyncio
import itertools
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, NamedTuple, TypeVar

from cachetools import TTLCache

T = TypeVar("T")

LIFE_SECONDS = 300


class _Entry(NamedTuple):
    started: int
    fetch: asyncio.Task[Any]


class Cache:
    """Holds fetches rather than values, so that callers who miss together share one. A failure is not kept."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._entries = TTLCache[Hashable, _Entry](maxsize=4096, ttl=LIFE_SECONDS, timer=clock)
        # What a refresh did not find, such as a deleted user whom a description mentions.
        self.known_missing = TTLCache[Hashable, bool](maxsize=4096, ttl=LIFE_SECONDS, timer=clock)
        self._moments = itertools.count(1)

    def now(self) -> int:
        return next(self._moments)

    async def get(self, key: Hashable, fetch: Callable[[], Coroutine[Any, Any, T]], since: int = 0) -> T:
        """Give the value, fetching it unless a fetch began after the moment `since`."""
        entry = self._entries.get(key)
        if entry is None or entry.started < since or _failed(entry.fetch):
            entry = self._entries[key] = _Entry(self.now(), asyncio.create_task(fetch()))
            entry.fetch.add_done_callback(_failed)  # reads the exception, which nobody may be left to await
        value: T = await asyncio.shield(entry.fetch)  # one caller's cancellation must not fail the others
        return value


def _failed(fetch: asyncio.Task[Any]) -> bool:
    return fetch.done() and (fetch.cancelled() or fetch.exception() is not None)
