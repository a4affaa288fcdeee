"""Telling which things in two lists are the same, when no one key settles it."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from apm_task.domain.plan.task import Requirement

T = TypeVar("T")

Clue = Callable[[T], Hashable | None]
"""Gives what two things share if they are the same, or nothing if it can't speak for this one."""

# What a requirement says counts for more than its id, which a merge or an import may have changed.
REQUIREMENT_CLUES: tuple[Clue[Requirement], ...] = (
    lambda each: each,
    lambda each: (each.origin, each.title, each.text),
    lambda each: each.origin,
    lambda each: (each.title, each.text),
)


def pair_up(these: Sequence[T], those: Sequence[T], clues: Iterable[Clue[T]]) -> dict[int, int]:
    """Pair positions in `these` with positions in `those`, each at most once, trying the clues in turn."""
    pairs: dict[int, int] = {}
    for clue in clues:
        taken = set(pairs.values())
        free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for position, each in enumerate(those):
            if position not in taken and (key := clue(each)):
                free[key].append(position)
        for position, each in enumerate(these if free else ()):
            if position not in pairs and (candidates := free.get(clue(each))):
                pairs[position] = candidates.popleft()
    return pairs
