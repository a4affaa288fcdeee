"""Taking a task, reporting on it, and giving it back."""

from msgspec.structs import replace

from apm_errors import YOURS, ApmError, Code, Notice, again, listing, remedy
from apm_task.domain.edit.setting import with_fields
from apm_task.domain.plan.limits import check_text
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Claim, Ending, Note, NoteKind, Status, Task, new_uid
from apm_task.domain.work import claims, parking, reviews
from apm_task.domain.work.claims import claimed_error, held_claim
from apm_task.domain.work.holds import held_subtasks, hold_on
from apm_task.domain.work.landing import Awaited, advice_on
from apm_task.domain.work.progress import waiting_for
from apm_task.domain.work.readiness import can_start, is_epic, open_subtasks, startable, subtasks_in_review, unmet
from apm_task.domain.work.subtasks import keep_in_step
from apm_text import shorten, timestamp

USUAL_LEASE_SECONDS = 3600


def take(plan: Plan, task: Task, agent: str, lease_seconds: int, now: float) -> Claim:
    if held := plan.live_claim_on(task, now):
        raise claimed_error(task, held, again("get another", id=None), again("renew your own", claimId=YOURS))
    if not can_start(plan, task):
        raise _not_ready(plan, task)
    for subtask in task.subtasks:
        if (lapsed := plan.claim_on(subtask)) and lapsed.expires_at <= now:
            claims.end(plan, subtask, "", Ending.TAKEN)
    claim = _begin(plan, plan.get(task.uid), agent, lease_seconds, now, review=False)
    plan.put(with_fields(plan.get(task.uid), {"status": Status.IN_PROGRESS}))
    return claim


def take_to_review(plan: Plan, task: Task, agent: str, lease_seconds: int, now: float) -> Claim:
    if refusal := reviews.refusal(plan, task, agent, now):
        raise refusal
    return _begin(plan, task, agent, lease_seconds, now, review=True)


def _begin(plan: Plan, task: Task, agent: str, lease_seconds: int, now: float, *, review: bool) -> Claim:
    if plan.claim_on(task) or task.open_attempt:  # it has expired
        task = parking.with_last_failed(claims.with_lease_recorded(plan, task))
    seconds = lease_seconds or USUAL_LEASE_SECONDS
    return claims.begin(plan, task, Claim(f"claim-{new_uid()[:20]}", agent, now + seconds, seconds, review=review))


def renew(plan: Plan, task: Task, claim_id: str, lease_seconds: int, now: float) -> Claim:
    held, claim = held_claim(plan, task, claim_id)
    lease_seconds = lease_seconds or claim.lease_seconds or USUAL_LEASE_SECONDS
    return claims.lease(plan, held, replace(claim, expires_at=now + lease_seconds, lease_seconds=lease_seconds))


def holder(plan: Plan, task: Task, claim_id: str, *, force: bool) -> Claim | None:
    """Check the right to end the work on a task, and give the caller's claim if it has one."""
    claim = plan.claim_on(task)
    if force:
        return claim if claim and claim.id == claim_id else None
    if claim_id:
        held, own = held_claim(plan, task, claim_id)
        if held.uid != task.uid:
            raise _claim_is_on_parent(task, held)
        return own
    if claim:
        raise claimed_error(task, claim)
    ways = remedy("claim", "claim it first", id=task.id), again("go ahead without a claim", force=True)
    raise ApmError(Code.INVALID_ARGUMENT, f"Task {task.id} is not claimed.", *ways)


def is_repeat(plan: Plan, task: Task, claim_id: str, ending: Ending, text: str) -> bool:
    """Tell whether this claim has ended in this way already. With other words it is no repeat: they would be lost."""
    is_saved = not text.strip() or any(each.text == text for each in task.notes)
    return claims.ending_of(plan, task, claim_id) == ending and is_saved


def repeat_notice(task: Task) -> Notice:
    message = f"This was saved before, so nothing was changed now. Task {task.id} is {task.status}."
    return Notice("ALREADY_SAVED", message)


def check_held_by(plan: Plan, task: Task, agent: str) -> None:
    claim = plan.claim_on(task)
    if claim is None or claim.agent != agent:
        message = f"{shorten(agent, 200)} no longer holds task {task.id}, so nothing was changed."
        raise ApmError(Code.CONFLICT, message, id=task.id)


def note(kind: NoteKind, author: str, text: str, now: float, commit: str = "", evidence: str = "") -> Note:
    for name, value in (("text", text), ("commit", commit), ("evidence", evidence)):
        check_text(name, value)
    if not text.strip():
        raise ApmError(Code.INVALID_ARGUMENT, "text is blank. Say what was done or found.")
    return Note(str(kind), timestamp(now), author, text, commit, evidence)


def add_note(plan: Plan, task: Task, written: Note) -> None:
    plan.put(replace(task, notes=(*task.notes, written)))


def release(plan: Plan, task: Task, claim_id: str, status: Status, parting: Note | None) -> None:
    if task.status not in OPEN and not plan.claim_on(task):
        message = f"Task {task.id} is {task.status}, so there is nothing to release."
        raise ApmError(Code.INVALID_ARGUMENT, message, remedy("status", "reopen it", id=task.id, status="pending"))
    _finish(plan, claims.end(plan, task, claim_id, Ending.RELEASED), status, parting)


def complete(plan: Plan, task: Task, claim_id: str, report: Note, *, review: bool) -> list[Task]:
    """Give the tasks that can now start."""
    reviews.refuse_reviewer(task, claim_id)
    blocked = [each.uid for each in waiting_for(plan, task) if not can_start(plan, each)]
    report = replace(report, awaits=(*report.awaits, str(Awaited.APPROVAL))) if review else report
    status = Status.REVIEW if report.awaits else Status.DONE
    _finish(plan, claims.end(plan, task, claim_id, Ending.COMPLETED), status, report)
    return startable(plan, map(plan.get, blocked))


def _finish(plan: Plan, task: Task, status: Status, last_note: Note | None) -> None:
    plan.put(with_fields(replace(task, notes=(*task.notes, last_note)) if last_note else task, {"status": status}))
    keep_in_step(plan)


def _claim_is_on_parent(task: Task, parent: Task) -> ApmError:
    message = f"That claim is on task {parent.id}, and {task.id} is only a subtask of it."
    ways = again("act on the whole task", id=parent.id), remedy("status", "set the subtask's status", id=task.id)
    return ApmError(Code.INVALID_ARGUMENT, message, *ways)


def _not_ready(plan: Plan, task: Task) -> ApmError:
    if parked := next(filter(parking.parked_by, (task,) if is_epic(plan, task) else task.with_subtasks()), None):
        ways = parking.how_to_answer(parked), again("get a ready task", id=None)
        return ApmError(Code.TASK_NOT_READY, f"Task {parked.id} waits for a person's answer.", *ways, id=task.id)
    for node in (task, top := plan.top(task)):
        if node.status not in OPEN:
            reopen = remedy("status", "work on it", id=node.id, status="pending")
            return ApmError(Code.TASK_NOT_READY, f"Task {node.id} is {node.status}.", reopen, id=task.id)
    parts = () if is_epic(plan, task) else held_subtasks(task)
    if hold := next(filter(None, (hold_on(top, each) for each in (task, *parts))), ""):
        message = f"Task {task.id} is not for agents now: {hold}"
        return ApmError(Code.TASK_NOT_READY, message, again("get a ready task", id=None), id=task.id)
    needs = unmet(plan, task) or unmet(plan, top)
    if not needs and is_epic(plan, task):
        message = f"Task {task.id} is an epic, so only its subtasks are claimed, and none of them is ready and free."
        ways = remedy("show", "see them", id=task.id), again("get a ready task", id=None)
        return ApmError(Code.TASK_NOT_READY, message, *ways, id=task.id)
    needs = needs or list(dict.fromkeys(need for each in open_subtasks(task) for need in unmet(plan, each)))
    needs = needs or [each.id for each in subtasks_in_review(task)]
    ways = remedy("why", "see what to do", id=task.id), again("get a ready task", id=None)
    message = f"Task {task.id} waits for {listing(needs)}. {advice_on(plan, needs)}".rstrip()
    return ApmError(Code.TASK_NOT_READY, message, *ways, id=task.id)
