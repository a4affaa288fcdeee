"""Questions and reviews, by which agents and people reach each other."""

from msgspec import Struct

from apm_task.application.hearing import keep_if_taken
from apm_task.application.plans import UnitOfWork
from apm_task.application.working import Report
from apm_task.domain.history.settling import unsettled, ways_to_settle
from apm_task.domain.plan.damage import damage_notices
from apm_task.domain.plan.task import Ending, Note, NoteKind, Task
from apm_task.domain.work import claims, lifecycle, parking, reviews
from apm_task.domain.work.inbox import Item, task_items
from apm_task.domain.work.requirement_items import requirement_items
from apm_task.domain.work.subtasks import check_can_end


class Settled(Struct, frozen=True):
    task: Task
    unblocked: tuple[Task, ...] = ()


def ask(unit: UnitOfWork, report: Report, kind: NoteKind = NoteKind.QUESTION) -> Settled:
    plan = unit.plan
    about = claims.task_meant(plan, report.task, report.claim_id, unit.notices)
    task = next((each for each in (about, plan.top(about)) if _is_held(unit, each, report)), about)
    text = report.text if task is about or not report.text.strip() else f"About subtask {about.id}: {report.text}"
    is_waiting = any(note.text == text for note in parking.parked_by(task))
    if is_waiting or lifecycle.is_repeat(plan, task, report.claim_id, Ending.ASKED, text):
        return _repeated(unit, task)
    if report.claim_id and not report.force:
        keep_if_taken(unit, task, report.claim_id, text)
        unit.actor = claims.held_claim(plan, task, report.claim_id)[1].agent
    elif (claim := plan.claim_on(task)) and not report.force:
        raise claims.claimed_error(task, claim)
    if not report.force:
        check_can_end(plan, task, unit.actor, unit.now, finishing=False)
    parking.park(plan, task, report.claim_id, Ending.ASKED, _note(unit, kind, text))
    return Settled(plan.get(task.uid))


def park(unit: UnitOfWork, report: Report) -> Settled:
    return ask(unit, report, NoteKind.PARKED)


def _is_held(unit: UnitOfWork, task: Task, report: Report) -> bool:
    return bool(unit.plan.claim_on(task) or claims.attempt_of(task, report.claim_id))


def answer(unit: UnitOfWork, report: Report) -> Settled:
    plan = unit.plan
    task = plan.get_one(report.task)
    is_waiting = parking.unanswered(task) or task in parking.worn_out(plan, unit.now)
    if not is_waiting and _last_said(task, NoteKind.ANSWER) == report.text:
        return _repeated(unit, task)
    parking.answer(plan, task, _note(unit, NoteKind.ANSWER, report.text), unit.now)
    return Settled(plan.get(task.uid))


def approve(unit: UnitOfWork, report: Report) -> Settled:
    task = claims.task_meant(unit.plan, report.task, report.claim_id, unit.notices)
    text = report.text if report.text.strip() else "Approved."
    if reviews.is_approved(task) and not reviews.needs_approval(task) and _last_said(task, NoteKind.APPROVAL) == text:
        return _repeated(unit, task)
    _act_for_reviewer(unit, task, report)
    unblocked = reviews.approve(unit.plan, task, report.claim_id, _note(unit, NoteKind.APPROVAL, text))
    return Settled(unit.plan.get(task.uid), tuple(unblocked))


def reopen(unit: UnitOfWork, report: Report) -> Settled:
    task = claims.task_meant(unit.plan, report.task, report.claim_id, unit.notices)
    if (reason := reviews.reason_reopened(task)) and reason.text == report.text:
        return _repeated(unit, task)
    _act_for_reviewer(unit, task, report)
    unit.notices += reviews.reopen(unit.plan, task, report.claim_id, _note(unit, NoteKind.REOPENING, report.text))
    return Settled(unit.plan.get(task.uid))


def inbox(unit: UnitOfWork) -> list[Item]:
    rewinds = [
        Item("rewind", str(each.id), f"Something outside AgentPM dropped changes: {each.summary}", "", ways)
        for each in unsettled(unit.stored.entries())
        for ways in [ways_to_settle(each.id)]
    ]
    damage = [Item("damage", "", each.message, "", each.remedies) for each in damage_notices(unit.plan)]
    return [*rewinds, *damage, *task_items(unit.plan, unit.now), *requirement_items(unit.plan)]


def _act_for_reviewer(unit: UnitOfWork, task: Task, report: Report) -> None:
    """A person needs no claim to give a verdict. One that is given must be the live claim of a review."""
    if report.claim_id:
        unit.actor = reviews.reviewer(unit.plan, task, report.claim_id).agent


def _note(unit: UnitOfWork, kind: NoteKind, text: str) -> Note:
    return lifecycle.note(kind, unit.signed(unit.actor), text, unit.now)


def _last_said(task: Task, kind: NoteKind) -> str | None:
    return next((note.text for note in reversed(task.notes) if note.kind == kind), None)


def _repeated(unit: UnitOfWork, task: Task) -> Settled:
    unit.notices.append(lifecycle.repeat_notice(task))
    return Settled(task)
