"""Tasks that wait for a person's answer.

A parked task is deferred, so nothing hands it out, and its notes say what it waits for. Work in review stays there.
"""

from msgspec.structs import replace

from apm_errors import YOURS, ApmError, Code, Remedy, remedy
from apm_task.domain.edit.setting import with_fields
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, OPEN, Attempt, Ending, Note, NoteKind, Status, Task
from apm_task.domain.work import claims
from apm_text import shorten, timestamp

MOST_FAILURES = 3
ASKING = (NoteKind.QUESTION, NoteKind.PARKED)
_SETTLING = (NoteKind.ANSWER, NoteKind.COMPLETION, NoteKind.APPROVAL, NoteKind.REOPENING)
AUTHOR = "agentpm"  # of the notes that no caller wrote


def unanswered(task: Task) -> list[Note]:
    found = []
    for note in reversed(task.notes):
        if note.kind in _SETTLING:
            break
        if note.kind in ASKING:
            found.append(note)
    return found[::-1]


def parked_by(task: Task) -> list[Note]:
    """Give the questions that hold a task. Whoever gives it another status has set it going without an answer."""
    return unanswered(task) if task.status in (Status.DEFERRED, Status.REVIEW) else []


def how_to_answer(task: Task) -> Remedy:
    return remedy("answer", "give a person's answer", id=task.id, text=YOURS)


def park(plan: Plan, task: Task, claim_id: str, ending: Ending, question: Note) -> None:
    if task.status in CLOSED:
        message = f"Task {task.id} is {task.status}, so no work waits for an answer."
        raise ApmError(Code.INVALID_ARGUMENT, message, remedy("note", "say it anyway", id=task.id, text=YOURS))
    task = claims.end(plan, task, claim_id, ending)
    _put(plan, task, question, Status.DEFERRED if task.status in OPEN else task.status)


def answer(plan: Plan, task: Task, said: Note, now: float) -> None:
    if task in worn_out(plan, now):
        task = _park_expired(plan, task, now)
    if not unanswered(task) or task.status in CLOSED:
        ways = remedy("inbox", "see what waits"), remedy("note", "tell its agents anyway", id=task.id, text=YOURS)
        raise ApmError(Code.INVALID_ARGUMENT, f"Task {task.id} waits for no answer.", *ways, id=task.id)
    _put(plan, task, said, Status.PENDING if task.status is Status.DEFERRED else task.status)


def _put(plan: Plan, task: Task, note: Note, status: Status) -> None:
    plan.put(with_fields(replace(task, notes=(*task.notes, note)), {"status": status}))


def count_failure(plan: Plan, task: Task, now: float) -> None:
    """Count the task's last claim, just released, against it.

    The claim that parks a task is not marked as failed, so the count starts again however the task is set going.
    """
    if _is_last_chance(task):
        park(plan, task, "", Ending.TAKEN, giving_up(task, now, "was released"))
    else:
        plan.put(with_last_failed(task))


def with_last_failed(task: Task) -> Task:
    """Mark the latest attempt as failed."""
    return replace(task, attempts=(*task.attempts[:-1], *(replace(each, failed=True) for each in task.attempts[-1:])))


def worn_out(plan: Plan, now: float) -> list[Task]:
    """Give the tasks whose last chance has expired. They count as parked, though nothing has been written yet."""
    expired = ((plan.by_uid(uid), claim) for uid, claim in plan.claims.items() if claim.expires_at <= now)
    return [task for task, claim in expired if task and claim.holds(task) and _is_last_chance(task)]


def park_worn_out(plan: Plan, now: float) -> None:
    """Park them only when another claim would have taken them over. Until then a slow holder may still finish."""
    for task in worn_out(plan, now):
        _park_expired(plan, plan.get(task.uid), now)


def _park_expired(plan: Plan, task: Task, now: float) -> Task:
    park(plan, task, "", Ending.TAKEN, giving_up(task, now, "expired"))
    return plan.get(task.uid)


def _is_last_chance(task: Task) -> bool:
    earlier = _last_attempts(task)[:-1]
    return len(earlier) == MOST_FAILURES - 1 and all(each.failed for each in earlier)


def _last_attempts(task: Task) -> tuple[Attempt, ...]:
    return task.attempts[-MOST_FAILURES:]


def giving_up(task: Task, now: float, fate: str) -> Note:
    agents = ", ".join(dict.fromkeys(shorten(each.agent, 60) for each in _last_attempts(task)))
    text = f"{MOST_FAILURES} claims in a row ({agents}) left it unfinished, and the last one {fate}."
    for note in reversed(task.notes):
        if note.kind in (*_SETTLING, *ASKING):
            break
        if note.kind == NoteKind.RELEASE:
            text += f" {shorten(note.author, 60)} said: {shorten(note.text, 500)}"
            break
    return Note(str(NoteKind.PARKED), timestamp(now), AUTHOR, text)
