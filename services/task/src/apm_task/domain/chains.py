"""How much work hangs on each task."""

from collections.abc import Set

from apm_graph.cycles import strong_components
from apm_task.domain.delta import Edit
from apm_task.domain.plan import Plan
from apm_task.domain.task import OPEN, Task

_USUAL_COMPLEXITY = 5


class ChainLengths:
    """The longest chain of open top-level tasks that each one heads, weighted by complexity.

    Lengths are worked out when asked for, and an edit forgets only those upstream of it.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._lengths: dict[str, int] = {}

    def changed(self, edit: Edit) -> None:
        if not self._lengths or _shape(edit.before) == _shape(edit.after):
            return
        self._lengths.pop(edit.task.uid, None)
        upstream = [task for task in edit[:2] if task]
        while upstream:
            for node in upstream.pop().with_subtasks():
                for prerequisite in filter(None, map(self._plan.by_id, node.dependencies)):
                    top = self._plan.top(prerequisite)
                    if self._lengths.pop(top.uid, None) is not None:
                        upstream.append(top)

    def longest_of(self, uids: Set[str]) -> list[str]:
        lengths = self._lengths
        unknown = [uid for uid in uids if uid not in lengths]
        # Edges between subtasks can make two tasks wait for each other without a cycle, hence components.
        for component in strong_components(
            unknown, lambda uid: [each for each in self._next(uid) if each not in lengths]
        ):
            after = max((lengths.get(each, 0) for uid in component for each in self._next(uid)), default=0)
            own = sum(self._plan.get(uid).complexity or _USUAL_COMPLEXITY for uid in component)
            lengths.update(dict.fromkeys(component, own + after))
        longest = max(map(lengths.__getitem__, uids))
        return [uid for uid in uids if lengths[uid] == longest]

    def _next(self, uid: str) -> list[str]:
        plan = self._plan
        tops = (plan.top(waiting) for node in plan.get(uid).with_subtasks() for waiting in plan.dependents(node.id))
        return [top.uid for top in tops if top.status in OPEN]


def _shape(task: Task | None) -> object:
    return task and (
        task.status in OPEN,
        task.complexity,
        [(node.id, node.dependencies) for node in task.with_subtasks()],
    )
