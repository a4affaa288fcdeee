"""Refusing to finish a task that has changed, and keeping as a note what the holder of a lost claim reports."""

import msgspec

from apm_errors import ApmError, Code, again
from apm_task.application.plans import RefusalError, UnitOfWork
from apm_task.domain.plan.task import Ending, NoteKind, Task
from apm_task.domain.work import lifecycle, updates
from apm_task.domain.work.claims import attempt_of, held_claim


def refuse_if_changed(unit: UnitOfWork, task: Task) -> None:
    if unit.unheard:
        shown = msgspec.to_builtins(unit.unheard.tell(updates.FULL))
        message = f"Task {task.id} has changed since you last heard, so it is not finished. It is still yours."
        way = again("finish it once the work meets these updates")
        raise RefusalError(Code.TASK_CHANGED, message, way, id=task.id, updates=list(shown))


def keep_if_taken(unit: UnitOfWork, task: Task, claim_id: str, text: str, commit: str = "", evidence: str = "") -> None:
    """Refuse a holder whose claim was taken, but keep what it says: its work may be of use to the next."""
    plan = unit.plan
    attempt = claim_id and (attempt_of(task, claim_id) or attempt_of(plan.top(task), claim_id))
    if not attempt or attempt.ended not in ("", Ending.TAKEN) or not text.strip():
        return
    try:
        held_claim(plan, task, claim_id)
    except ApmError as lost:
        unit.actor = attempt.agent
        late = lifecycle.note(NoteKind.NOTE, unit.signed(attempt.agent), text, unit.now, commit, evidence)
        if not any((each.author, each.text) == (late.author, late.text) for each in task.notes):
            lifecycle.add_note(plan, task, late)
        message = f"{lost.message} What you wrote is kept as a note."
        ways = (each for each in lost.remedies if each.action != "note")
        raise RefusalError(lost.code, message, *ways, **lost.details, kept=True) from None
