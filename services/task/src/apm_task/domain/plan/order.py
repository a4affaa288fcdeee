"""Where each task stands in a plan."""

from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush


class Order:
    """A removed task leaves a gap, so that no edit has to number the others again."""

    def __init__(self, uids: Iterable[str]) -> None:
        self._uids = list(uids)
        self.positions = {uid: position for position, uid in enumerate(self._uids)}

    @property
    def is_mostly_gaps(self) -> bool:
        return len(self._uids) > 2 * len(self.positions)

    def append(self, uid: str) -> None:
        self.positions[uid] = len(self._uids)
        self._uids.append(uid)

    def remove(self, uid: str) -> None:
        del self.positions[uid]

    def starting_at(self, uid: str) -> Iterator[str]:
        for position in range(self.positions[uid], len(self._uids)):
            if self.positions.get(self._uids[position]) == position:
                yield self._uids[position]


class Holders:
    """The tasks and subtasks that share an id. They may be thousands, so no edit goes through them all."""

    def __init__(self, uid: str, position: Callable[[str], tuple[int, int]]) -> None:
        self.uids = {uid}
        self._position = position
        self._heap: list[tuple[tuple[int, int], str]] = []  # made when asked for. It keeps those that left or moved

    def add(self, uid: str) -> None:
        self.uids.add(uid)
        if len(self._heap) > 2 * len(self.uids):
            self.forget_order()
        elif self._heap:
            heappush(self._heap, (self._position(uid), uid))

    def first(self) -> str:
        self._heap = self._heap or sorted((self._position(uid), uid) for uid in self.uids)
        while True:
            position, uid = self._heap[0]
            if uid in self.uids and self._position(uid) == position:
                return uid
            heappop(self._heap)

    def forget_order(self) -> None:
        self._heap = []
