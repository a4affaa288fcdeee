"""Turns a flat list in which any task may name a parent into our two levels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from apm_graph.waits import event_tangles, task_of
from apm_task.adapters.importers.foreign import flattening_remark
from apm_task.domain.imports.source import Remark
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, OPEN, Task


def nested(tasks: Sequence[Task], parents: Mapping[int, int]) -> tuple[list[Task], list[Remark]]:
    """Put each task under its topmost ancestor, unless that would hide it or make a cycle. `parents` has positions."""
    first = {task.id: position for position, task in reversed(list(enumerate(tasks)))}
    tops = {
        child: top
        for child, top in _tops(parents).items()
        if not (tasks[child].status in OPEN and tasks[top].status in CLOSED)
    }
    # Ids may repeat, so the search for cycles goes by position.
    by_position = [
        replace(task, id=str(n), uid=str(n), dependencies=tuple(str(first[d]) for d in task.dependencies if d in first))
        for n, task in enumerate(tasks)
    ]
    while tangled := _on_cycles(_assembled(by_position, parents, tops)).intersection(tops.values()):
        tops = {child: top for child, top in tops.items() if top not in tangled}
    kept_apart = "These stay top-level, since under their parent they would be hidden or wait for themselves: {}."
    return _assembled(tasks, parents, tops), [
        Remark("NOT_NESTED", kept_apart, {tasks[child].uid: "" for child in parents if child not in tops}),
        flattening_remark(tasks[parents[each]].uid for each in tops if parents[each] in tops),
    ]


def _tops(parents: Mapping[int, int]) -> dict[int, int]:
    """Give each child's topmost ancestor. One whose ancestors go in a circle has none."""
    children = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(child)
    tops = {}
    waiting = [(top, top) for top in children if top not in parents]
    while waiting:
        parent, top = waiting.pop()
        for child in children.get(parent, ()):
            tops[child] = top
            waiting.append((child, top))
    return dict(sorted(tops.items()))


def _assembled(tasks: Sequence[Task], parents: Mapping[int, int], tops: Mapping[int, int]) -> list[Task]:
    parts, subtasks = defaultdict(list), defaultdict(list)
    for child in tops:
        parts[parents[child]].append(tasks[child].id)
    for child, top in tops.items():
        needs = dict.fromkeys((*tasks[child].dependencies, *parts[child]))
        subtasks[top].append(replace(tasks[child], dependencies=tuple(needs)))
    assembled = []
    for position, task in enumerate(tasks):
        if position not in tops:
            own = {each.id for each in subtasks[position]}  # a parent waits for these without an edge
            needs = dict.fromkeys(name for name in task.dependencies if name not in own)
            assembled.append(replace(task, dependencies=tuple(needs), subtasks=tuple(subtasks[position])))
    return assembled


def _on_cycles(tasks: Sequence[Task]) -> set[int]:
    plan = Plan()
    plan.replace_tasks(tasks)
    tangles = event_tangles(plan, (task.id for task in tasks if task.subtasks))
    return {int(task_of(event)) for tangle in tangles for event in tangle}
