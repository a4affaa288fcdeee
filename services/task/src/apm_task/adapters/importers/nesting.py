"""Turns a flat list in which any task may name a parent into our two levels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from apm_errors import ApmError, Code
from apm_graph.waits import Event, event_tangles, task_of
from apm_task.adapters.importers.foreign import flattening_remark
from apm_task.domain.imports.source import Remark
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, OPEN, Status, Task

MOST_IMPLIED_EDGES = 1_000_000


def nested(tasks: Sequence[Task], parents: Mapping[int, int]) -> tuple[list[Task], list[Remark]]:
    """Put each task under its topmost ancestor, unless that would hide it or make a cycle. `parents` has positions."""
    first = {task.id: position for position, task in reversed(list(enumerate(tasks)))}
    tops = {
        child: top
        for child, top in sorted(_descent(parents))
        if not (tasks[child].status in OPEN and tasks[top].status in CLOSED)
    }
    # Ids may repeat, so the search for cycles goes by position.
    by_position = [
        replace(task, id=str(n), uid=str(n), dependencies=tuple(str(first[d]) for d in task.dependencies if d in first))
        for n, task in enumerate(tasks)
    ]
    while tangled := _on_cycles(_assembled(by_position, parents, tops)).intersection(tops.values()):
        tops = {child: top for child, top in tops.items() if top not in tangled}
    needs, put_off = _inherited(tasks, parents, tops)
    waiting = [
        _waiting_for(task, [str(first[d]) for d in needs[n] if d in first]) for n, task in enumerate(by_position)
    ]
    found = _tangles(_assembled(waiting, parents, tops), [str(n) for n, names in needs.items() if names])
    tangle_of = {event: number for number, tangle in enumerate(found) for event in tangle}
    heirs = []
    for n, task in enumerate(tasks):
        # A parent often waits for its own children, who must not wait for themselves.
        free = [
            d for d in needs[n] if first.get(d) != n and tangle_of.get(str(first.get(d)), -1) != tangle_of.get(str(n))
        ]
        heirs.append(_waiting_for(replace(task, status=Status.DEFERRED) if n in put_off else task, free))
    kept_apart = "These stay top-level, since under their parent they would be hidden or wait for themselves: {}."
    return _assembled(heirs, parents, tops), [
        Remark("NOT_NESTED", kept_apart, {tasks[child].uid: "" for child in parents if child not in tops}),
        flattening_remark(tasks[parents[each]].uid for each in tops if parents[each] in tops),
        Remark(
            "NOT_OFFERED", "These are deferred, as what they are part of is: {}.", {tasks[n].uid: "" for n in put_off}
        ),
    ]


def too_many_edges() -> ApmError:
    message = f"The source's tasks and their parents imply over {MOST_IMPLIED_EDGES:,} dependencies. Split it."
    return ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_IMPLIED_EDGES)


def _descent(parents: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Give each child, after its parent, with its topmost ancestor. One whose ancestors go in a circle has none."""
    children = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(child)
    waiting = [(top, top) for top in children if top not in parents]
    while waiting:
        parent, top = waiting.pop()
        for child in children.get(parent, ()):
            yield child, top
            waiting.append((child, top))


def _inherited(
    tasks: Sequence[Task], parents: Mapping[int, int], tops: Mapping[int, int]
) -> tuple[dict[int, list[str]], set[int]]:
    """Give what each child's ancestors wait for, and the children of deferred ones, where nesting won't say so."""
    needs: dict[int, list[str]] = defaultdict(list)
    held: set[int] = set()
    edges = 0
    for child, _ in _descent(parents):
        parent = parents[child]
        if tasks[parent].status in CLOSED or tops.get(child) == parent:
            continue
        needs[child] = list(dict.fromkeys((*needs[parent], *tasks[parent].dependencies)))
        if tasks[parent].status is Status.DEFERRED or parent in held:
            held.add(child)
        if (edges := edges + len(needs[child])) > MOST_IMPLIED_EDGES:
            raise too_many_edges()
    return needs, {child for child in held if tasks[child].status in OPEN}


def _waiting_for(task: Task, names: Sequence[str]) -> Task:
    return replace(task, dependencies=tuple(dict.fromkeys((*task.dependencies, *names)))) if names else task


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


def _tangles(tasks: Sequence[Task], roots: Sequence[str]) -> list[list[Event]]:
    plan = Plan()
    plan.replace_tasks(tasks if roots else ())
    return event_tangles(plan, roots)


def _on_cycles(tasks: Sequence[Task]) -> set[int]:
    tangles = _tangles(tasks, [task.id for task in tasks if task.subtasks])
    return {int(task_of(event)) for tangle in tangles for event in tangle}
