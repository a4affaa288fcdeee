"""The plans that a store holds in memory, and the locks by which this process's threads share each."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Slot(Generic[T]):
    """Against deadlock, things are taken in one order: the turn, what locks out other processes, `in_use`."""

    def __init__(self, plan: T) -> None:
        self.plan = plan
        self.in_use = threading.Lock()
        self._writers = threading.Lock()

    @contextmanager
    def turn(self, seconds: float, busy: Callable[[], Exception]) -> Iterator[None]:
        """Writers queue here, so that only one of them waits for other processes, and readers aren't held up."""
        if not self._writers.acquire(timeout=seconds):
            raise busy()
        try:
            yield
        finally:
            self._writers.release()


class Slots(LRUCache[Hashable, Slot[T]]):
    _finding = threading.Lock()

    def find(self, key: Hashable, make: Callable[[], T]) -> Slot[T]:
        with self._finding:
            if key not in self:
                self[key] = Slot(make())
            return self[key]
