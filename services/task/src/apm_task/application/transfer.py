"""What imports and merges need of a stored plan."""

from collections.abc import Sequence

from apm_errors import ApmError
from apm_task.application.plans import Plans, Unit
from apm_task.application.ports import OpenPlan, PlanRef
from apm_task.domain.import_source import Source
from apm_task.domain.importing import Imported, import_sources
from apm_task.domain.task import Task

_DELETING = ("delete", "remove_subtask", "clear_subtasks")


def import_into(unit: Unit, sources: Sequence[Source]) -> Imported:
    imported, unit.notices = import_sources(unit.plan, sources, _deleted_uids(unit.stored))
    return imported


def _deleted_uids(stored: OpenPlan) -> set[str]:
    """Give the tasks and subtasks that were removed on purpose, as far back as the history goes."""
    deleted: set[str] = set()
    for entry in stored.entries():
        if entry.action in _DELETING:
            for edit in stored.delta_of(entry.id).edits:
                deleted |= _uids(edit.before) - _uids(edit.after)
    return deleted


def _uids(task: Task | None) -> set[str]:
    return {node.uid for node in task.with_subtasks()} if task else set()


def was_made_here(plans: Plans, ref: PlanRef, uid: str) -> bool:
    """Tell whether the plan's own history knows a task. In mid-merge the plan may be unreadable."""
    try:
        return plans.read(ref, lambda unit: bool(unit.stored.changes_to(uid)), missing_ok=True).value
    except ApmError:
        return False
