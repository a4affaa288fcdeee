"""Where each top-level task stands in a plan."""

from collections.abc import Iterable, Iterator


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
