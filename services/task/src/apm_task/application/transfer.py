"""What imports and merges need of a stored plan."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from apm_errors import ApmError
from apm_task.application.plans import Plans, UnitOfWork
from apm_task.application.ports import OpenPlan, PlanRef
from apm_task.domain.imports.importing import import_sources
from apm_task.domain.imports.restoring import replace_plan
from apm_task.domain.imports.source import Imported, Source
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.task import Task, nodes_of

_DELETING = ("delete", "remove_subtask", "clear_subtasks")


def import_into(unit: UnitOfWork, sources: Sequence[Source], *, replacing: bool = False) -> Imported:
    def history() -> Iterator[tuple[str, Edit]]:
        entries = reversed(unit.stored.entries())
        return ((entry.action, edit) for entry in entries for edit in unit.stored.delta_of(entry.id).edits)

    if unit.owner and unit.owner.token:
        sources = [dataclasses.replace(each, tasks=[_signed(unit, task) for task in each.tasks]) for each in sources]
    if replacing:
        imported, unit.notices = replace_plan(unit.plan, sources)
    else:
        imported, unit.notices = import_sources(unit.plan, sources, _deleted_uids(unit.stored), history)
    return imported


def _signed(unit: UnitOfWork, task: Task) -> Task:
    """A file can name any author, so a note that is new here gets the name of the token that brings it."""
    known = set(held.notes) if (held := unit.plan.by_uid(task.uid)) else set()
    notes = tuple(note if note in known else replace(note, author=unit.signed(note.author)) for note in task.notes)
    return replace(task, notes=notes, subtasks=tuple(_signed(unit, each) for each in task.subtasks))


def _deleted_uids(stored: OpenPlan) -> set[str]:
    """Give the tasks and subtasks that were removed on purpose, as far back as the history goes."""
    deltas = (stored.delta_of(entry.id) for entry in stored.entries() if entry.action in _DELETING)
    return {uid for delta in deltas for edit in delta.edits for uid in _uids(edit.before) - _uids(edit.after)}


def _uids(task: Task | None) -> set[str]:
    return {node.uid for node in nodes_of([task])}


def was_made_here(plans: Plans, ref: PlanRef, uid: str) -> bool:
    """Tell whether the plan's own history knows a task. In mid-merge the plan may be unreadable."""
    try:
        return plans.read(ref, lambda unit: bool(unit.stored.changes_to(uid)), missing_ok=True).value
    except ApmError:
        return False
