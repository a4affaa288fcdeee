"""The atomic batch of changes."""

from collections.abc import Sequence

from msgspec.structs import replace

from apm_task.application.plans import UnitOfWork
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.edit.changes import Change, ChangeResult, Precondition, RelayNote
from apm_task.domain.edit.setting import check_precondition


def apply_changes(
    unit: UnitOfWork, changes: Sequence[Change], preconditions: Sequence[Precondition]
) -> list[ChangeResult]:
    for precondition in preconditions:
        check_precondition(unit.plan, precondition)
    results, unit.notices = apply_batch(unit.plan, [_signed(unit, each) for each in changes])
    return results


def _signed(unit: UnitOfWork, change: Change) -> Change:
    """The caller says whose words it relays, so that must not hide its token's name."""
    if not isinstance(change, RelayNote):
        return change
    return replace(change, note=replace(change.note, author=unit.signed(change.note.author)))
