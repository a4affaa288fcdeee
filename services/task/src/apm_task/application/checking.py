"""Keeping a change of status from being a quiet way round the project's check, or round landing."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from apm_errors import Notice
from apm_task.application.plans import UnitOfWork
from apm_task.domain.edit.changes import Change, ChangeResult, UpdateTask
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import NoteKind, Status, nodes_of
from apm_task.domain.work import checks, lifecycle
from apm_task.domain.work.claims import task_meant
from apm_task.domain.work.landing import Awaited, advice_on

Batch = Callable[[UnitOfWork, Sequence[Change]], list[ChangeResult]]


def guarded(
    batch: Batch, changes: Sequence[Change], proof: checks.Proof, commit: str, *, has_check: bool
) -> Callable[[UnitOfWork], list[ChangeResult]]:
    """Have each task that the batch finishes say why no check ran, and wait for an unlanded `commit`.

    With a check and no reason to give, refuse it.
    """

    def run(unit: UnitOfWork) -> list[ChangeResult]:
        plan = unit.plan
        sent, held = _in_review_instead(plan, changes) if proof.unlanded else (changes, [])
        results = batch(unit, sent)
        held_uids = set(held)
        for before in nodes_of(each.before for each in plan.delta().edits):
            if (task := plan.by_uid(before.uid)) and checks.skips_completion(plan, before, task):
                if has_check and not proof.outcome:
                    raise checks.check_required(task)
                text = f"Set to {Status.DONE if task.uid in held_uids else task.status}, with no report."
                note = lifecycle.note(NoteKind.COMPLETION, unit.signed(unit.actor), text, unit.now, commit)
                note = checks.with_proof(note, proof)
                if note.awaits and task.uid not in held_uids:
                    note = replace(note, awaits=(*note.awaits, str(Awaited.APPROVAL)))
                lifecycle.add_note(plan, task, note)
        if held:
            unit.notices.append(Notice("NOT_LANDED", advice_on(plan, (plan.get(uid).id for uid in held))))
        return [replace(each, tasks=tuple(plan.by_uid(one.uid) or one for one in each.tasks)) for each in results]

    return run if has_check or proof.outcome or proof.unlanded else lambda unit: batch(unit, changes)


def _in_review_instead(plan: Plan, changes: Sequence[Change]) -> tuple[list[Change], list[str]]:
    """Give the changes, and the uids of the tasks that they would have made done."""
    sent, held = [], []
    for change in changes:
        if isinstance(change, UpdateTask) and change.fields.get("status") is Status.DONE:
            task = task_meant(plan, change.task, change.claim_id, [])
            if checks.skips_completion(plan, task, replace(task, status=Status.DONE)):
                change = replace(change, fields={**change.fields, "status": Status.REVIEW})
                held.append(task.uid)
        sent.append(change)
    return sent, held
