"""What in Plane keeps a task from agents: its item is a person's, or has a blocker that the plan lacks."""

from apm_errors import listing
from apm_task.domain.plan.task import CLOSED, Status, Task, TaskType
from apm_text import quote_inline, shorten


def is_a_persons(task: Task) -> bool:
    return bool(task.plane and task.plane.assigned_to)


def hold_on(top: Task, task: Task) -> str:
    """Give a sentence, or nothing if agents may have the task. An epic's owner does not own its parts."""
    if not (task.plane or top.plane) or task.status in CLOSED:
        return ""
    for node in (task, top):
        if not (link := node.plane):
            continue
        if link.assigned_to and (node is task or top.type is not TaskType.EPIC):
            return f"{_quoted(link.key)} is assigned to {_quoted(link.assigned_to)} in Plane."
        if link.blocked_by:
            return f"{_quoted(link.key)} is blocked in Plane by {listing(map(_quoted, link.blocked_by), 5)}."
    return ""


def held_subtasks(task: Task) -> list[Task]:
    """Give the subtasks that Plane keeps from agents. Finishing the task would finish these too."""
    return [each for each in task.subtasks if each.plane and each.status is not Status.DEFERRED and hold_on(each, each)]


def _quoted(text: str) -> str:
    return quote_inline(shorten(text, 100))
