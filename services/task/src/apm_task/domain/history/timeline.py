"""What the history says of one task, or of the plan's header."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from apm_task.domain.merge.three_way import Clash

T = TypeVar("T")

Step = tuple[T, T]
"""Before and after."""


class Timeline(Generic[T]):
    """`merge` takes a base and two sides, and keeps the first side where they clash."""

    def __init__(self, merge: Callable[[T, T, T, list[Clash]], T]) -> None:
        self.steps: list[Step[T]] = []  # oldest first, rewinds included
        self._merge = merge
        self._open_rewinds: list[Step[T]] = []  # those that nobody has undone

    def add(self, before: T, after: T) -> None:
        self.steps.append((before, after))

    def add_rewind(self, before: T, after: T, *, is_undone: bool) -> None:
        self.add(before, after)
        if is_undone:  # the undo has no step of its own if git had already brought this back
            self.add(after, before)
        else:
            self._open_rewinds.append((before, after))

    def undoing(self, before: T, after: T) -> Step[T]:
        """Give the step that would take an earlier one back from the latest version."""
        latest = self.steps[-1][1] if self.steps else before
        return latest, self._merge(after, latest, before, [])

    def restored(self, present: T, restore: Callable[[Sequence[Step[T]], T, T], T]) -> T:
        """Give the thing with whatever it has newly lost. What undoing an earlier rewind brings back is not that.

        `restore` takes steps, the latest version and a present one.
        """
        if not self.steps or restore(self.steps, self.steps[-1][1], present) == present:
            return present
        recoverable, latest = self._unwound(present), self._unwound(self.steps[-1][1])
        if recoverable == latest:
            return present
        # Unwinding joins lists, so an earlier version can come to look like none that there ever was.
        unwound = [(self._unwound(before), latest) for before, _ in self.steps if self._open_rewinds]
        whole = restore([*self.steps, *unwound], latest, recoverable)
        if whole == recoverable:
            return present
        return whole if recoverable == present else self._merge(recoverable, whole, present, [])

    def _unwound(self, version: T) -> T:
        for before, after in reversed(self._open_rewinds):
            version = self._merge(after, version, before, [])
        return version
