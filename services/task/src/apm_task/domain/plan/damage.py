"""Warnings about what an editor, a merge or an import did to a plan."""

from collections.abc import Collection

from apm_errors import Notice, listing, remedy
from apm_graph.waits import event_tangles, task_of
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan, has_same_edges
from apm_task.domain.plan.task import Task, id_order, nodes_of
from apm_text import counted, shorten


class Cycles:
    """The tasks that are on cycles. A cycle can appear only through a task whose edges changed."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._members: set[str] = set()
        self._suspects = {node.id for node in nodes_of(plan.tasks)} if plan.repeated_ids else _awaited_early(plan)

    def changed(self, edit: Edit) -> None:
        before, after, _ = edit
        if not (before and after and has_same_edges(before, after)) and _edges(before) != _edges(after):
            self._suspects.update(node.id for node in nodes_of(edit[:2]))

    def members(self) -> set[str]:
        if self._suspects:
            # A task that nothing waits for is on no cycle, and following its edges could cross the whole plan.
            roots = [task_id for task_id in self._suspects | self._members if self._is_awaited(task_id)]
            self._members = {task_of(event) for tangle in event_tangles(self._plan, roots) for event in tangle}
            self._suspects.clear()
        return self._members

    def _is_awaited(self, task_id: str) -> bool:
        return self._plan.is_named(task_id) or self._plan.parent_of(task_id) is not None


def _awaited_early(plan: Plan) -> set[str]:
    """Give the ids that an edge names before their task has ended. Every cycle has one, and most plans have few."""
    ended: set[str] = set()
    early: set[str] = set()
    for task in plan.tasks:
        for node in (task, *task.subtasks):
            if not ended.issuperset(node.dependencies):
                early.update(name for name in node.dependencies if name not in ended)
            if node is not task:
                ended.add(node.id)
        ended.add(task.id)
    return early


def _edges(task: Task | None) -> list[tuple[str, tuple[str, ...]]]:
    return [(node.id, node.dependencies) for node in nodes_of([task])]


class UnknownStatuses:
    """The ids of the tasks whose stored status is none of ours."""

    def __init__(self, plan: Plan) -> None:
        self._ids: dict[str, list[str]] = {}  # by the top-level task's uid
        for task in plan.tasks:
            if task.extra or task.subtasks:
                self.changed(Edit(None, task))

    def changed(self, edit: Edit) -> None:
        self._ids.pop(edit.task.uid, None)
        nodes = edit.after.with_subtasks() if edit.after else ()
        if ids := [node.id for node in nodes if node.extra and "status" in dict(node.extra)]:
            self._ids[edit.task.uid] = ids

    def ids(self) -> set[str]:
        return set().union(*self._ids.values())


def damage_notices(plan: Plan) -> list[Notice]:
    faults = {
        "REPEATED_IDS": (plan.repeated_ids, "The plan repeats {count}: {ids}."),
        "MISSING_DEPENDENCIES": (plan.missing_ids, "Dependencies name {count} that no task has: {ids}."),
        "CIRCULAR_DEPENDENCIES": (plan.index(Cycles).members(), "The plan has a cycle among {count}: {ids}."),
    }
    remedies = remedy("validate", "see more"), remedy("fix", "mend it")
    notices = [
        Notice(code, text.format(count=counted(len(ids), "id"), ids=_some(ids)), remedies)
        for code, (ids, text) in faults.items()
        if ids
    ]
    if unknown := plan.index(UnknownStatuses).ids():
        message = (
            f"These have a status that AgentPM doesn't know, and count as deferred until it is set: {_some(unknown)}."
        )
        notices.append(Notice("UNKNOWN_STATUS", message))
    return notices


def _some(ids: Collection[str]) -> str:
    return shorten(listing(sorted(ids, key=id_order), 10), 300)
