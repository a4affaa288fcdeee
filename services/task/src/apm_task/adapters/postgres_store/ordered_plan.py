"""The order of a plan's tasks, as numbers that rows can be sorted by and that a write seldom has to change."""

from collections.abc import Mapping

from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Task


class OrderedPlan(Plan):
    """A plan that knows each task's stored position. Removing a task leaves a gap, which its undo fills again."""

    def __init__(self) -> None:
        super().__init__()
        self.positions: dict[str, int] = {}
        self._last_position = 0

    def new_positions(self, delta: Delta) -> dict[str, int]:
        """Give the positions that the provisional edits need: those of added tasks, and of any that must make way."""
        if not self.is_reordered:  # nothing was removed or moved, so what was added is at the end
            added = (edit.task.uid for edit in delta.edits if edit.before is None)
            return {uid: position for position, uid in enumerate(added, self._last_position + 1)}
        moved, previous = {}, 0
        for task in self.tasks:
            position = self.positions.get(task.uid, 0)
            if position <= previous:
                position = moved[task.uid] = previous + 1
            previous = position
        return moved

    def put_stored(self, tasks: Mapping[str, Task | None], positions: Mapping[str, int]) -> None:
        """Take in what others wrote. The tasks must come in the order of their positions."""
        keeps_order = all(
            position == self.positions[uid] if uid in self.positions else position > self._last_position
            for uid, position in positions.items()
        )
        self.put_all(tasks)
        self.note_stored(tasks, positions)
        if not keeps_order:
            self.reorder(sorted(self.positions, key=self.positions.__getitem__))

    def note_stored(self, tasks: Mapping[str, Task | None], positions: Mapping[str, int]) -> None:
        for uid, task in tasks.items():
            if task is None:
                self.positions.pop(uid, None)
        self.positions.update(positions)
        self._last_position = max(self._last_position, max(positions.values(), default=0))
