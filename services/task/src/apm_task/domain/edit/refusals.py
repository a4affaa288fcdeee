"""Changes that a plan refuses, and how it says so."""

from collections.abc import Sequence

from apm_errors import ApmError, Code, again, listing
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Status, Task, id_order
from apm_text import counted


def check_nothing_hangs_on(plan: Plan, task: Task) -> None:
    outsiders = {each.id for node in task.with_subtasks() for each in plan.dependents(node.id)}
    needed_by = sorted(outsiders - {node.id for node in task.with_subtasks()}, key=id_order)
    claim = plan.claim_on(task)
    reasons = [
        needed_by and f"is needed by {listing(needed_by)}",
        task.subtasks and f"has {counted(len(task.subtasks), 'subtask')}",
        claim and f"is claimed by {claim.agent}",
    ]
    if any(reasons):
        raise ApmError(
            Code.CONFIRMATION_REQUIRED,
            f"Task {task.id} {' and '.join(str(reason) for reason in reasons if reason)}.",
            again("delete it all the same", confirm=True),
            dependentTasks=needed_by[:200],
            subtasks=[subtask.id for subtask in task.subtasks[:200]],
        )


def check_no_work_in(plan: Plan, subtasks: Sequence[Task]) -> None:
    """Refuse to remove subtasks that someone has worked on, or is to."""
    reasons = {}
    for subtask in subtasks:
        parent = plan.top(subtask)
        if subtask.status in (Status.IN_PROGRESS, Status.REVIEW, Status.DONE):
            reasons[subtask.id] = str(subtask.status)
        elif holder := plan.claim_on(parent) or parent.open_attempt:
            reasons[subtask.id] = f"claimed by {holder.agent}"
    if reasons:
        raise ApmError(
            Code.CONFIRMATION_REQUIRED,
            f"That would remove work: {listing((f'{name} ({why})' for name, why in reasons.items()), 10)}.",
            again("remove it all the same", confirm=True),
            subtasks=list(reasons)[:200],
        )


def check_can_become_subtask(plan: Plan, task: Task, parent: Task) -> None:
    if task.uid == parent.uid:
        raise ApmError(Code.INVALID_ARGUMENT, f"Task {task.id} can't be its own subtask. Name another parent.")
    if task.subtasks:
        message = f"Task {task.id} has subtasks, and subtasks can't have their own. Move or convert those first."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    if claim := plan.claim_on(task):
        raise ApmError(Code.TASK_CLAIMED, f"Task {task.id} is claimed by {claim.agent}. Release it before moving it.")


def cycle_error(path: list[str]) -> ApmError:
    shown = path if len(path) <= 50 else [*path[:25], "…", *path[-24:]]
    hierarchy = " A task also waits for its subtasks, and they for its prerequisites." if "." in "".join(path) else ""
    return ApmError(
        Code.CIRCULAR_DEPENDENCY,
        f"That would make a cycle of {counted(len(path) - 1, 'task')}, each waiting for the next: "
        f"{' → '.join(shown)}.{hierarchy} Remove one of those dependencies first.",
        path=shown,
        length=len(path) - 1,
    )
