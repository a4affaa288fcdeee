"""The plan's graph, by uid, for ordering writes and for keeping Plane's cycles out."""

from collections.abc import Mapping, Sequence

from apm_graph.cycles import strong_components
from apm_graph.waits import cycle_through
from apm_plane.domain.sync.tasks import Task


class Graph:
    def __init__(self, tasks: Mapping[str, Task]) -> None:
        self._tasks = tasks
        self._dependencies = {uid: list(task.dependencies) for uid, task in tasks.items()}
        self._subtasks: dict[str, list[str]] = {}
        for task in tasks.values():
            self._subtasks.setdefault(task.parent, []).append(task.uid)

    def dependencies_of(self, uid: str, /) -> Sequence[str]:
        return self._dependencies.get(uid, ())

    def subtasks_of(self, uid: str, /) -> Sequence[str]:
        return self._subtasks.get(uid, ())

    def parent_of(self, uid: str, /) -> str | None:
        return self._tasks[uid].parent or None

    def add_unless_cycle(self, uid: str, prerequisite: str) -> list[str]:
        """Add the edge, or give the display ids of the cycle that it would close."""
        self._dependencies[uid].append(prerequisite)
        if cycle := cycle_through(self, [(uid, prerequisite)]):
            self._dependencies[uid].pop()
        return [self._tasks[each].id for each in cycle]

    def in_sending_order(self) -> list[str]:
        """Keep the plan's order, but put a task after those whose items it needs: its parent and prerequisites."""

        def needs(uid: str) -> list[str]:
            return [each for each in (self._tasks[uid].parent, *self._dependencies[uid]) if each in self._tasks]

        return [uid for component in strong_components(self._tasks, needs) for uid in component]
