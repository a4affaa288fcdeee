"""Keeping a change of status from being a quiet way round the project's check."""

from collections.abc import Callable

from msgspec.structs import replace

from apm_task.application.plans import UnitOfWork
from apm_task.domain.edit.changes import ChangeResult
from apm_task.domain.plan.task import NoteKind, nodes_of
from apm_task.domain.work import checks, lifecycle

Edit = Callable[[UnitOfWork], list[ChangeResult]]


def guarded(edit: Edit, proof: checks.Proof, *, has_check: bool) -> Edit:
    """Have each task that the edit finishes say why no check ran. With no reason to give, refuse it."""

    def run(unit: UnitOfWork) -> list[ChangeResult]:
        results, plan = edit(unit), unit.plan
        for before in nodes_of(each.before for each in plan.delta().edits):
            if (task := plan.by_uid(before.uid)) and checks.skips_completion(plan, before, task):
                if not proof.outcome:
                    raise checks.check_required(task)
                text = f"Set to {task.status}, with no report."
                note = lifecycle.note(NoteKind.COMPLETION, unit.signed(unit.actor), text, unit.now)
                lifecycle.add_note(plan, task, checks.with_proof(note, proof))
        return [replace(each, tasks=tuple(plan.by_uid(one.uid) or one for one in each.tasks)) for each in results]

    return run if has_check or proof.outcome else edit
