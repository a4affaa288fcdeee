"""What a change of status leaves behind, and what it sets free."""

from collections.abc import Sequence

from apm_errors import Notice, listing
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FINISHED, OPEN, Status, Task, id_order
from apm_task.domain.work.overlap import FilesInUse
from apm_task.domain.work.readiness import handed_out_as, unmet
from apm_text import shorten


def status_notices(plan: Plan, tasks: Sequence[Task]) -> list[Notice]:
    early = [
        f"{task.id} (needs {listing(needs, 5)})"
        for task in tasks
        if task.status in (*FINISHED, Status.IN_PROGRESS) and (needs := _prerequisites_left(plan, task))
    ]
    message = shorten(f"Prerequisites are not done: {listing(early)}.", 1000)
    return [Notice("OPEN_PREREQUISITES", message)] if early else []


def claim_notices(plan: Plan, task: Task, now: float) -> list[Notice]:
    """Tell an agent that has just claimed a task who else works close by."""
    family = (plan.top(task),) if plan.parent(task) else task.subtasks
    clashing = sorted(FilesInUse(plan, now).clashes(task), key=lambda each: id_order(each.id))
    near = {
        "TASK_SHARED": ("Others hold the task that this is part of, or parts of this one", family),
        "FILES_OVERLAP": ("Its files overlap those of work in progress", clashing),
    }
    notices = []
    for code, (words, tasks) in near.items():
        claims = ((each, plan.live_claim_on(each, now)) for each in tasks)
        if held := [f"{each.id} ({shorten(on.agent, 40)})" for each, on in claims if on]:
            notices.append(Notice(code, f"{words}: {listing(held, 5)}."))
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
    """Give the other work to hand out that finishing this task may set free."""
    own = plan.top(task)
    tops = {top.uid: top for node in (own, *task.with_subtasks()) for top in map(plan.top, plan.dependents(node.id))}
    in_order = sorted((tops | {own.uid: own}).values(), key=lambda top: id_order(top.id))
    return [each for top in in_order if top.uid != task.uid for each in handed_out_as(top) if each.uid != task.uid]
