"""Whether one task waits for another, through any number of edges and across levels."""

from collections.abc import Iterable, Sequence
from functools import partial

from apm_brief.domain.plans.plan import Plan, Task
from apm_graph.cycles import strong_components
from apm_graph.waits import Event, awaited_by


class Precedence:
    """Knows what waits for each of `awaited`. It keeps a bit for each of those with every task, so they must be few."""

    def __init__(self, plan: Plan, awaited: Iterable[Task]) -> None:
        self._plan = plan
        self._bits: dict[Event, int] = {task.id: 1 << number for number, task in enumerate(awaited)}
        self._before: dict[Event, int] = {}
        successors = partial(awaited_by, self)
        roots: list[Event] = [*plan.by_id] if self._bits else []
        for component in strong_components(roots, successors):
            found = 0
            for earlier in (each for event in component for each in successors(event)):
                found |= self._bits.get(earlier, 0) | self._before.get(earlier, 0)
            self._before.update(dict.fromkeys(component, found))

    def relates(self, one: Task, other: Task) -> bool:
        return self._waits(one, other) or self._waits(other, one)

    def _waits(self, task: Task, other: Task) -> bool:
        return bool(self._before.get(task.id, 0) & self._bits.get(other.id, 0))

    # The plan as a TaskGraph.

    def dependencies_of(self, task_id: str, /) -> Sequence[str]:
        return task.dependencies if (task := self._plan.by_id.get(task_id)) else ()

    def subtasks_of(self, task_id: str, /) -> Sequence[str]:
        return [each.id for each in task.subtasks] if (task := self._plan.by_id.get(task_id)) else ()

    def parent_of(self, task_id: str, /) -> str | None:
        parent = (task := self._plan.by_id.get(task_id)) and self._plan.parent(task)
        return parent.id if parent else None
