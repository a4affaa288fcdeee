"""Closing the tasks that another tool has finished or cancelled since they were imported from it."""

from collections.abc import Callable, Iterable, Sequence

from apm_task.domain.edit.setting import with_fields
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, Status, Task, nodes_of

IMPORT = "import"

History = Callable[[], Iterable[tuple[str, Edit]]]
"""Gives a plan's edits, oldest first, each with the action that made it."""


def closed_only_there(plan: Plan, given: Sequence[Task]) -> list[Task]:
    """`given` has the source's versions of tasks and subtasks that are in the plan."""
    return [node for node in given if node.status in CLOSED and plan.get(node.uid).status not in CLOSED]


def take_endings(plan: Plan, given: Sequence[Task], history: History) -> list[str]:
    """Close only what nobody has worked on here, and give its ids. Otherwise agents would do that work again."""
    ended = closed_only_there(plan, given)
    imported = _statuses_set_by_imports(history) if ended else {}

    def is_untouched(node: Task) -> bool:
        return imported.get(node.uid) is node.status and not node.attempts and not plan.claim_on(plan.top(node))

    closed = []
    for node in ended:
        held = plan.get(node.uid)
        if all(each.status in CLOSED or is_untouched(each) for each in held.with_subtasks()):
            plan.put(with_fields(held, {"status": node.status}))
            closed.append(held.id)
    return closed


def _statuses_set_by_imports(history: History) -> dict[str, Status | None]:
    """Give each task's status by uid, or None if something other than an import was the last to set it."""
    statuses: dict[str, Status | None] = {}
    for action, (before, after, _) in history():
        earlier = {node.uid: node.status for node in nodes_of([before])}
        for node in nodes_of([after]):
            if node.status is not earlier.get(node.uid):
                statuses[node.uid] = node.status if action == IMPORT else None
    return statuses
