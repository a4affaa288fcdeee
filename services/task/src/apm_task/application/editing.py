"""The atomic batch of changes."""

from collections.abc import Sequence

from apm_task.application.plans import Unit
from apm_task.domain.batch import apply_batch
from apm_task.domain.changes import Change, ChangeResult, Precondition
from apm_task.domain.fields import check_precondition


def apply_changes(unit: Unit, changes: Sequence[Change], preconditions: Sequence[Precondition]) -> list[ChangeResult]:
    for precondition in preconditions:
        check_precondition(unit.plan, precondition)
    results, unit.notices = apply_batch(unit.plan, changes)
    return results
