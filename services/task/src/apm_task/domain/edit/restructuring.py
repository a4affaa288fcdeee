"""Adding, removing, moving and renumbering tasks, with the edges that name them kept whole."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import REFERENCES, Priority, Task, nodes_of, with_references


def add(plan: Plan, task: Task, parent: Task | None) -> Task:
    """Add a task under the next free id, and give it as added."""
    if parent:
        return plan.add_subtask(parent, task)
    task = replace(task, id=plan.next_task_id(), priority=task.priority or Priority.MEDIUM)
    plan.put(task)
    return task


def remove(plan: Plan, tasks: Iterable[Task]) -> list[str]:
    """Remove tasks with their subtasks, and give the ids of those that lose a dependency by it."""
    doomed = {task.uid: task for task in tasks}
    tops = {top.uid: top for top in map(plan.top, doomed.values())}
    plan.put_all(
        {
            uid: None
            if uid in doomed
            else replace(top, subtasks=tuple(each for each in top.subtasks if each.uid not in doomed))
            for uid, top in tops.items()
        }
    )
    for uid in {node.uid for node in nodes_of(doomed.values())} & plan.claims.keys():
        plan.set_claim(uid, None)
    gone = [node.id for node in nodes_of(doomed.values())]
    return rewrite_edges(plan, dict.fromkeys(task_id for task_id in gone if task_id in plan.missing_ids))


def move(plan: Plan, task: Task, parent: Task | None) -> Task:
    """Give a task that has no subtasks another parent, or none."""
    priority = task.priority if parent else task.priority or plan.top(task).priority
    plan.remove(task)
    moved = add(plan, replace(task, priority=priority, last_subtask=0), parent)
    if task.id in plan.missing_ids:
        rewrite_edges(plan, {task.id: moved.id})
    _redirect_references(plan, {task.id: moved.id})
    return plan.get(task.uid)


def renumber(plan: Plan, task: Task) -> dict[str, str]:
    """Give a task the next free id where it stands, and give the new ids by the old. Edges are the caller's to mend."""
    if parent := plan.parent(task):
        parent, task_id = plan.next_subtask_id(parent)
        plan.put(parent)
    else:
        task_id = plan.next_task_id()
    new_ids = {each.id: f"{task_id}.{each.id.rpartition('.')[2]}" for each in task.subtasks}
    # Edges among its own subtasks can only have meant each other.
    subtasks = tuple(replace(with_edges_rewritten(each, new_ids), id=new_ids[each.id]) for each in task.subtasks)
    plan.put(replace(task, id=task_id, subtasks=subtasks))
    new_ids[task.id] = task_id
    rewrite_edges(plan, {old: new for old, new in new_ids.items() if old in plan.missing_ids})
    _redirect_references(plan, new_ids)
    return new_ids


class _Referrers:
    """The tasks that name an id in a field such as discoveredFrom."""

    def __init__(self, plan: Plan) -> None:
        self.found: dict[str, set[tuple[str, str]]] = {}  # by that id: a top-level uid, and its own or a subtask's
        for task in plan.tasks:
            self._add(task)

    def changed(self, edit: Edit) -> None:
        for name, uids in _references_in(edit.before):
            self.found[name].remove(uids)
            if not self.found[name]:
                del self.found[name]
        self._add(edit.after)

    def _add(self, task: Task | None) -> None:
        for name, uids in _references_in(task):
            self.found.setdefault(name, set()).add(uids)


def _references_in(task: Task | None) -> set[tuple[str, tuple[str, str]]]:
    if task is None:
        return set()
    nodes = task.with_subtasks()
    return {(name, (task.uid, node.uid)) for node in nodes for field in REFERENCES if (name := getattr(node, field))}


def _redirect_references(plan: Plan, new_ids: Mapping[str, str]) -> None:
    freed = {old: new for old, new in new_ids.items() if not plan.by_id(old)}
    for uid in plan.in_order({uid for old in freed for _, uid in plan.index(_Referrers).found.get(old, ())}):
        plan.put(with_references(plan.get(uid), lambda old: freed.get(old, old)))


def renumber_repeat(plan: Plan, task: Task) -> None:
    """Renumber a task that repeats an id. The edges that meant one of its subtasks follow that subtask."""
    meant = [each.id for each in task.subtasks if plan.by_id(each.id) is each]
    new_ids = renumber(plan, task)
    for old in meant:
        for waiting in plan.dependents(old):
            if all(sibling.id != old for sibling in plan.top(waiting).subtasks):
                plan.put(with_edges_rewritten(plan.get(waiting.uid), {old: new_ids[old]}))


def rewrite_edges(plan: Plan, new_ids: Mapping[str, str | None]) -> list[str]:
    """Point the edges that name an old id at the new one, or drop them. Give the ids of the tasks that they are of."""
    dependents = {task.uid: task.id for old in new_ids for task in plan.dependents(old)}
    for uid in sorted(dependents):
        plan.put(with_edges_rewritten(plan.get(uid), new_ids))
    return list(dependents.values())


def with_edges_rewritten(task: Task, new_ids: Mapping[str, str | None]) -> Task:
    rewritten = (new_ids.get(dependency, dependency) for dependency in task.dependencies)
    return replace(task, dependencies=tuple(dict.fromkeys(filter(None, rewritten))))
