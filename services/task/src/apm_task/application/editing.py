"""The atomic batch of changes."""

from collections.abc import Sequence

from apm_task.application.plans import UnitOfWork
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.edit.changes import Change, ChangeResult, Precondition
from apm_task.domain.edit.setting import check_precondition


def apply_changes(
    unit: UnitOfWork, changes: Sequence[Change], preconditions: Sequence[Precondition]
) -> list[ChangeResult]:
    for precondition in preconditions:
        check_precondition(unit.plan, precondition)
    results, unit.notices = apply_batch(unit.plan, changes)
    return results
