"""What a change of status leaves behind, and what it sets free."""

from collections.abc import Sequence

from apm_errors import Notice, listing
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Status, Task, id_order
from apm_task.domain.work.readiness import open_subtasks, unmet
from apm_text import shorten

_FINISHED = (Status.DONE, Status.REVIEW)


def status_notices(plan: Plan, tasks: Sequence[Task]) -> list[Notice]:
    left_open = [subtask.id for task in tasks if task.status in _FINISHED for subtask in open_subtasks(task)]
    early = [
        f"{task.id} (needs {listing(needs, 5)})"
        for task in tasks
        if task.status in (*_FINISHED, Status.IN_PROGRESS) and (needs := _prerequisites_left(plan, task))
    ]
    notices = []
    if left_open:
        notices.append(Notice("OPEN_SUBTASKS", f"These subtasks were left open: {listing(left_open)}."))
    if early:
        notices.append(Notice("OPEN_PREREQUISITES", shorten(f"Prerequisites are not done: {listing(early)}.", 1000)))
    return notices


def placement_notices(plan: Plan, tasks: Sequence[Task]) -> list[Notice]:
    hidden = [task.id for task in tasks if task.status in OPEN and plan.top(task).status is Status.DONE]
    message = (
        f"These count as done, because their parent is: {listing(hidden)}. Set it to pending to have them worked on."
    )
    return [Notice("PARENT_DONE", message)] if hidden else []


def _prerequisites_left(plan: Plan, task: Task) -> list[str]:
    parent = plan.parent(task)
    return unmet(plan, task) + (unmet(plan, parent) if parent else [])


def waiting_for(plan: Plan, task: Task) -> list[Task]:
    """Give the other top-level tasks that name this task or a subtask of it."""
    tops = {top.uid: top for node in task.with_subtasks() for top in map(plan.top, plan.dependents(node.id))}
    return sorted((top for top in tops.values() if top.uid != task.uid), key=lambda top: id_order(top.id))
