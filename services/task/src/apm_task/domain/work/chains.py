"""How much work hangs on each task."""

from collections.abc import Iterable
from heapq import heappop, heappush

from apm_graph.cycles import strong_components
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Task, nodes_of

_USUAL_COMPLEXITY = 5
_LARGEST_EXACT_PLAN = 2_000
_MOST_FORGOTTEN = 100
_MOST_MENDED = 50


class ChainLengths:
    """The longest chain of open top-level tasks that each one heads, weighted by complexity.

    Lengths are worked out when asked for, and an edit forgets only those upstream of it. If those are many and the
    plan is large, they lag instead: each question mends a few, nearest first, as far as they turn out to differ.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._lengths: dict[str, int] = {}
        self._altered: set[str] = set()
        self._doubtful: list[tuple[int, str]] = []  # a heap of lengths and uids
        self._mended: set[str] = set()  # since the last edit that lagged, or a cycle would be mended for ever

    def changed(self, edit: Edit) -> None:
        if not self._lengths or _shape(edit.before) == _shape(edit.after):
            return
        self._lengths.pop(edit.task.uid, None)
        self._altered.add(edit.task.uid)
        nearest = self._measured_prerequisites(filter(None, edit[:2]))
        nearest |= self._measured(node.id for node in nodes_of([edit.before]))  # another may have inherited its id
        upstream, layer = set(nearest), nearest
        while layer and (len(upstream) <= _MOST_FORGOTTEN or len(self._plan.tasks) <= _LARGEST_EXACT_PLAN):
            layer = self._measured_prerequisites(filter(None, map(self._plan.by_uid, layer))) - upstream
            upstream |= layer
        if layer or self._doubtful:
            self._mended.clear()
            self._doubt(nearest)
        else:
            self._altered |= upstream
            for uid in upstream:
                del self._lengths[uid]

    def of(self, uid: str) -> int:
        if uid not in self._lengths:
            self._measure(uid)
        return self._lengths[uid]

    def take_altered(self) -> set[str]:
        """Give the tasks whose length may have changed since this was last asked."""
        self._mend()
        altered, self._altered = self._altered, set()
        return altered

    def _mend(self) -> None:
        for _ in range(_MOST_MENDED):
            if not self._doubtful:
                return
            _, uid = heappop(self._doubtful)
            if uid in self._lengths and uid not in self._mended:
                self._mended.add(uid)
                before = self._lengths.pop(uid)
                self._measure(uid)
                if self._lengths[uid] != before:
                    self._altered.add(uid)
                    self._doubt(self._measured_prerequisites([self._plan.get(uid)]))

    def _doubt(self, uids: Iterable[str]) -> None:
        for uid in uids:
            heappush(self._doubtful, (self._lengths[uid], uid))
        if len(self._doubtful) > 2 * len(self._plan.tasks):  # edits go on and nobody asks, so repeats pile up
            self._doubtful = sorted({(self._lengths[uid], uid) for _, uid in self._doubtful if uid in self._lengths})

    def _measured_prerequisites(self, tasks: Iterable[Task]) -> set[str]:
        return self._measured(need for node in nodes_of(tasks) for need in node.dependencies)

    def _measured(self, ids: Iterable[str]) -> set[str]:
        plan = self._plan
        return {uid for each in map(plan.by_id, ids) if each and (uid := plan.top(each).uid) in self._lengths}

    def _measure(self, start: str) -> None:
        lengths = self._lengths
        # Edges between subtasks can make two tasks wait for each other without a cycle, hence components.
        for component in strong_components(
            [start], lambda uid: [each for each in self._next(uid) if each not in lengths]
        ):
            after = max((lengths.get(each, 0) for uid in component for each in self._next(uid)), default=0)
            own = sum(self._plan.get(uid).complexity or _USUAL_COMPLEXITY for uid in component)
            lengths.update(dict.fromkeys(component, own + after))

    def _next(self, uid: str) -> list[str]:
        plan = self._plan
        # An edge to a repeated id means only the first task that has it.
        meant = (node for node in plan.get(uid).with_subtasks() if plan.by_id(node.id) is node)
        tops = (plan.top(waiting) for node in meant for waiting in plan.dependents(node.id))
        return [top.uid for top in tops if top.status in OPEN]


def _shape(task: Task | None) -> object:
    return task and (
        task.status in OPEN,
        task.complexity,
        [(node.id, node.dependencies) for node in task.with_subtasks()],
    )
