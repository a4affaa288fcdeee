"""Keeping a task and its subtasks in step: a done task has no open subtask, and an epic's status is its subtasks'."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice, again, listing, remedy
from apm_task.domain.edit.setting import with_fields
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, OPEN, Ending, Status, Task, TaskType
from apm_task.domain.work import claims, parking
from apm_task.domain.work.holds import held_subtasks, hold_on, is_a_persons
from apm_task.domain.work.landing import last_report
from apm_task.domain.work.readiness import open_subtasks, subtasks_in_review, unmet

_BEGUN = (Status.IN_PROGRESS, Status.REVIEW, Status.DONE)


def check_can_end(plan: Plan, task: Task, agent: str, now: float, *, finishing: bool) -> None:
    """Refuse to close a task over another agent's head, or to finish it while a subtask is parked or in review."""
    for subtask in task.subtasks:
        if (claim := plan.live_claim_on(subtask, now)) and claim.agent != agent:
            ways = remedy("show", "see how far that is", id=subtask.id), again("end that claim too", force=True)
            raise claims.claimed_error(subtask, claim, *ways)
    for subtask in filter(parking.parked_by, task.subtasks if finishing else ()):
        message = f"Subtask {subtask.id} waits for a person's answer, so task {task.id} is not finished."
        ways = parking.how_to_answer(subtask), again("go ahead all the same", force=True)
        raise ApmError(Code.TASK_NOT_READY, message, *ways, id=subtask.id)
    for subtask, hold in _holds_below(plan, task) if finishing else ():
        message = f"Subtask {subtask.id} waits, so task {task.id} is not finished. {hold}"
        raise ApmError(Code.TASK_NOT_READY, message, remedy("release", "leave it for later", id=task.id), id=subtask.id)
    for subtask in subtasks_in_review(task) if finishing else ():
        message = f"Subtask {subtask.id} is still in review, so task {task.id} is not finished."
        ways = remedy("why", "see what it waits for", id=subtask.id), again("go ahead all the same", force=True)
        raise ApmError(Code.TASK_NOT_READY, message, *ways, id=subtask.id)


def _holds_below(plan: Plan, task: Task) -> Iterator[tuple[Task, str]]:
    """Give the subtasks that something in Plane holds up, or that wait for a person's work there."""
    yield from ((each, hold_on(each, each)) for each in held_subtasks(task))
    for subtask in open_subtasks(task):
        needed = filter(None, map(plan.by_id, unmet(plan, subtask)))
        yield from ((subtask, hold) for each in needed if is_a_persons(each) and (hold := hold_on(each, each)))


def keep_in_step(plan: Plan, *, closing: bool = True) -> None:
    """Draw the consequences of the edits so far. Only a change has any, so a status that a person set stays."""
    for before, after, _ in plan.delta().edits:
        if not (before and after and after.subtasks):
            continue
        if after.status is not before.status:
            if closing:
                _take_subtasks_along(plan, after, before.status)
        elif after.status in (*OPEN, Status.DONE) and not plan.claim_on(after):
            status = epic_status(after)
            if status not in (None, epic_status(before), after.status):
                plan.put(with_fields(after, {"status": status}))


def reopen_parents(plan: Plan, uids: Iterable[str]) -> list[Notice]:
    """Open work that comes under a finished task reopens it, or no agent would ever be handed that work.

    A status that the same batch gave stands, and an epic follows by itself.
    """
    tops = {plan.top(each).uid for each in map(plan.by_uid, uids) if each and each.status in OPEN}
    reopened = []
    for before, after, _ in plan.delta().edits if tops else ():
        is_finished = before and after and after.status is before.status in (Status.DONE, Status.REVIEW)
        if after and is_finished and after.uid in tops and after.type is not TaskType.EPIC:
            plan.put(with_fields(claims.end(plan, after, "", Ending.TAKEN), {"status": Status.PENDING}))
            reopened.append(after.id)
    message = f"These were finished, and are pending again since they have an open subtask: {listing(reopened)}."
    return [Notice("PARENT_REOPENED", message)] if reopened else []


def epic_status(task: Task) -> Status | None:
    if task.type is not TaskType.EPIC or is_a_persons(task):
        return None
    statuses = {subtask.status for subtask in task.subtasks}
    if Status.DONE in statuses and statuses <= CLOSED:
        return Status.DONE
    return Status.PENDING if statuses.isdisjoint(_BEGUN) else Status.IN_PROGRESS


def _take_subtasks_along(plan: Plan, task: Task, was: Status) -> None:
    subtasks = []
    for subtask in task.subtasks:
        if task.status not in OPEN and subtask.status in OPEN and (subtask.uid in plan.claims or subtask.open_attempt):
            subtask = with_fields(claims.end(plan, subtask, "", Ending.TAKEN), {"status": Status.PENDING})
        status = _status_under(task, was, subtask)
        subtasks.append(subtask if status is subtask.status else with_fields(subtask, {"status": status}))
    if tuple(subtasks) != task.subtasks:
        plan.put(replace(task, subtasks=tuple(subtasks)))


def _status_under(task: Task, was: Status, subtask: Task) -> Status:
    """Subtasks that a completion covers go into review with it, and come out again if it is sent back."""
    if is_a_persons(subtask):
        return subtask.status
    if task.status is Status.DONE:
        return Status.DONE if subtask.status in (*OPEN, Status.REVIEW) else subtask.status
    if last_report(task)[0] and not last_report(subtask)[0]:
        if task.status is Status.REVIEW and subtask.status in OPEN:
            return Status.REVIEW
        if was is Status.REVIEW and subtask.status is Status.REVIEW:
            return Status.PENDING
    return subtask.status
