"""What people say and do in Plane, as it reaches the plan."""

from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice
from apm_task.domain.plan.limits import check_text
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FINISHED, Ending, Note, NoteKind, SyncRule, Task, Writer
from apm_task.domain.work import claims, reviews
from apm_task.domain.work.holds import hold_on, is_a_persons
from apm_task.domain.work.readiness import is_epic

_KINDS = (NoteKind.NOTE, NoteKind.ANSWER, NoteKind.PARKED, NoteKind.REOPENING)


def relay(plan: Plan, task: Task, note: Note) -> list[Notice]:
    check_text("text", note.text)
    if note.kind not in _KINDS or not note.text.strip():
        raise ApmError(Code.INVALID_ARGUMENT, f"A relayed note needs a text, and one of the kinds {', '.join(_KINDS)}.")
    if any((each.at, each.text) == (note.at, note.text) for each in task.notes):
        return []
    note = replace(note, writer=str(Writer.PERSON))
    if note.kind != NoteKind.REOPENING or task.status not in FINISHED:
        plan.put(replace(task, notes=(*task.notes, note)))
        return []
    return reviews.reopen(plan, task, "", note, may_be_whole=True)  # in Plane, nobody can be asked which part is meant


def hand_over(plan: Plan, uid: str) -> None:
    """End the claims on a task that has become a person's. Its status stays, since the work is not over."""
    if is_a_persons(task := plan.get(uid)):
        for node in task.with_subtasks():
            is_theirs = node is task or (not is_epic(plan, task) and hold_on(task, node))
            if is_theirs and node.open_attempt:
                claims.end(plan, plan.get(node.uid), "", Ending.TAKEN)


def change_rules(plan: Plan, add: tuple[SyncRule, ...], remove: tuple[SyncRule, ...]) -> bool:
    header = plan.header
    kept = (each for each in header.sync_rules if replace(each, extra=()) not in remove)
    plan.header = replace(header, sync_rules=tuple(dict.fromkeys((*kept, *add))))
    return plan.header != header
