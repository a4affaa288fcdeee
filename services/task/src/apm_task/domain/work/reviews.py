"""Reviewing finished work: who may, and what approving or reopening it does."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from apm_errors import YOURS, ApmError, Code, Notice, again, listing, remedy
from apm_task.domain.edit.setting import with_fields
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import (
    CLOSED,
    FINISHED,
    OPEN,
    Claim,
    Ending,
    Note,
    NoteKind,
    Status,
    Task,
    id_order,
    nodes_of,
)
from apm_task.domain.work import claims, parking
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.landing import Awaited, awaited, last_report, reviewed_with, status_after
from apm_task.domain.work.progress import waiting_for
from apm_task.domain.work.readiness import can_start, is_epic, open_subtasks, startable
from apm_task.domain.work.subtasks import epic_status, keep_in_step


def in_review(plan: Plan) -> Iterator[Task]:
    for task in nodes_of(plan.tasks):
        if task.status is Status.REVIEW and plan.top(task).status not in CLOSED and reviewed_with(plan, task) is task:
            yield task


def needs_approval(task: Task) -> bool:
    return Awaited.APPROVAL in awaited(task)


def is_approved(task: Task) -> bool:
    return _last_verdict(task).kind == NoteKind.APPROVAL


def reason_reopened(task: Task) -> Note | None:
    """Give the reason for as long as the work has not been finished again."""
    verdict = _last_verdict(task)
    return verdict if verdict.kind == NoteKind.REOPENING and task.status not in FINISHED else None


def read_first(plan: Plan, task: Task, family: Sequence[Task]) -> list[tuple[Task, Note]]:
    """Give what a packet starts with: why the work was sent back and what was reported, or the report to review."""
    if task.status is Status.REVIEW:
        reasons, reporters = [], [task]
    else:
        reasons = [(node, reason) for node in family if (reason := reason_reopened(node))]
        reporters = [node if last_report(node)[0] else plan.top(node) for node, _ in reasons]
    reports = {node.uid: (node, report) for node in reporters if (report := last_report(node)[0])}
    return [*reasons, *reports.values()]


def _last_verdict(task: Task) -> Note:
    kinds = (NoteKind.COMPLETION, NoteKind.REOPENING, NoteKind.APPROVAL)
    return next((note for note in reversed(task.notes) if note.kind in kinds), Note())


def is_own_work(task: Task, agent: str) -> bool:
    """Whoever held the task may have written some of it, whether or not they finished."""
    names = {each.agent for node in task.with_subtasks() for each in node.attempts if not each.review}
    names |= {note.author for note in task.notes if note.kind == NoteKind.COMPLETION}
    return agent.casefold() in map(str.casefold, names)


def task_to_review(plan: Plan, wanted: TaskFilter, agent: str, now: float) -> Task | None:
    """Pick work that can't be done without an approval first, and then what has waited longest."""
    free = (task for task in in_review(plan) if wanted.matches(plan, task) and not refusal(plan, task, agent, now))
    return min(free, key=_urgency, default=None)


def _urgency(task: Task) -> tuple[bool, str, tuple[float, str]]:
    return not needs_approval(task), (last_report(task)[0] or Note()).at, id_order(task.id)


def refusal(plan: Plan, task: Task, agent: str, now: float) -> ApmError | None:
    """Tell why this agent can't take this task to review it."""
    another = again("get other work to review", id=None)
    if task.status is not Status.REVIEW:
        message = f"Task {task.id} is {task.status}, not in review."
    elif held := plan.live_claim_on(task, now):
        return claims.claimed_error(task, held, another)
    elif is_own_work(task, agent):
        message = f"Task {task.id} is this agent's own work, so someone else must review it."
    elif parking.parked_by(task):
        message = f"Task {task.id} waits for a person's answer."
    elif is_approved(task) and not needs_approval(task):
        message = f"Task {task.id} is approved, and waits only for its work to land."
    else:
        return None
    return ApmError(Code.TASK_NOT_READY, message, another, id=task.id)


def refuse_reviewer(task: Task, claim_id: str) -> None:
    if (attempt := claims.attempt_of(task, claim_id)) and attempt.review:
        ways = (
            remedy("approve", "accept the work", id=task.id),
            remedy("reopen", "send it back", id=task.id, text=YOURS),
        )
        raise ApmError(Code.INVALID_ARGUMENT, f"That claim is for reviewing task {task.id}.", *ways, id=task.id)


def reviewer(plan: Plan, task: Task, claim_id: str) -> Claim:
    if (attempt := claims.attempt_of(task, claim_id)) and not attempt.review:
        message = f"That claim did the work on task {task.id}, so it can't review it. Leave that to someone else."
        raise ApmError(Code.INVALID_ARGUMENT, message, id=task.id)
    return claims.held_claim(plan, task, claim_id)[1]


def approve(plan: Plan, task: Task, claim_id: str, approval: Note) -> list[Task]:
    """Give the tasks that can now start."""
    if task.status is not Status.REVIEW:
        message = f"Task {task.id} is {task.status}, and only work in review can be approved."
        raise ApmError(Code.INVALID_ARGUMENT, message, remedy("inbox", "see what waits"), id=task.id)
    blocked = [each.uid for each in waiting_for(plan, task) if not can_start(plan, each)]
    _judge(plan, task, claim_id, approval, status_after(task, Awaited.APPROVAL))
    keep_in_step(plan)
    return startable(plan, map(plan.get, blocked))


def reopen(plan: Plan, task: Task, claim_id: str, reason: Note, *, may_be_whole: bool = False) -> list[Notice]:
    top = plan.top(task)
    if task.status not in FINISHED and (top.status not in FINISHED or task.status not in OPEN):
        message = f"Task {task.id} is {task.status}, and only work that is in review or done can be reopened."
        ways = [remedy("note", "tell its agents anyway", id=task.id, text=YOURS)]
        if task.status not in OPEN:
            revive = remedy("status", "have it worked on", id=task.id, status="pending")
            ways = [parking.how_to_answer(task) if parking.parked_by(task) else revive]
        raise ApmError(Code.INVALID_ARGUMENT, message, *ways, id=task.id)
    if is_epic(plan, task) and not (open_subtasks(task) or may_be_whole or last_report(task)[0]):
        message = f"Task {task.id} is an epic, which no agent takes. Name the subtask to do again, or add one."
        raise ApmError(Code.INVALID_ARGUMENT, message, remedy("show", "see its subtasks", id=task.id), id=task.id)
    _judge(plan, task, claim_id, reason, Status.PENDING)
    if (top := plan.get(top.uid)).status in FINISHED:  # or nobody would be handed the subtask
        status = epic_status(top) or Status.PENDING
        plan.put(with_fields(claims.end(plan, top, claim_id, Ending.REVIEWED), {"status": status}))
    built_on = [each.id for each in _started_on(plan, task)]
    message = f"These were started on the work that was reopened, and stay as they are: {listing(built_on)}."
    return [Notice("DEPENDENTS_STARTED", message)] if built_on else []


def _started_on(plan: Plan, task: Task) -> Iterator[Task]:
    top = plan.top(task)
    reopened = {node.id for node in (top, *task.with_subtasks())}
    for each in waiting_for(plan, task):
        needs = {need for node in (plan.top(each), *each.with_subtasks()) for need in node.dependencies}
        if each.status in (Status.IN_PROGRESS, *FINISHED) and each.uid != top.uid and needs & reopened:
            yield each


def _judge(plan: Plan, task: Task, claim_id: str, verdict: Note, status: Status) -> None:
    task = claims.end(plan, task, claim_id, Ending.REVIEWED)
    plan.put(with_fields(replace(task, notes=(*task.notes, verdict)), {"status": status}))
