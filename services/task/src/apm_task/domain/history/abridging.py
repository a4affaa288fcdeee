"""Leaves a task's earlier notes out of what is kept about a write, so that a note costs its own size."""

from itertools import compress, count
from operator import ne

from msgspec.structs import replace

from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.task import Task

_FEW_CHARACTERS = 4_000
_CHARACTERS_PER_NOTE = 80  # its kind, time and author


def abridged(edit: Edit) -> Edit:
    """Leave out the notes that both sides start with. The last of them stays, to show a merge where the rest go."""
    if not (edit.before and edit.after):
        return edit
    old = {node.uid: node.notes for node in edit.before.with_subtasks()}
    left_out = {}
    for node in edit.after.with_subtasks():
        if notes := old.get(node.uid):
            shared = next(compress(count(), map(ne, notes, node.notes)), min(len(notes), len(node.notes)))
            if _are_long(node, shared - 1):
                left_out[node.uid] = shared - 1

    def cut(task: Task) -> Task:
        return replace(task, notes=task.notes[left_out.get(task.uid, 0) :], subtasks=tuple(map(cut, task.subtasks)))

    return Edit(cut(edit.before), cut(edit.after), edit.position) if left_out else edit


def without_earlier_notes(task: Task, source: Task | None) -> Task:
    """Keep only the last note, if `with_earlier_notes` can get the others from the source."""
    is_spare = source and source.notes == task.notes and _are_long(task, len(task.notes) - 1)
    is_spare = is_spare and task.notes[-1] not in task.notes[:-1]
    return replace(task, notes=task.notes[-1:]) if is_spare else task


def with_earlier_notes(task: Task, source: Task | None) -> Task:
    if source and len(task.notes) == 1 and task.notes[0] in source.notes:
        return replace(task, notes=source.notes[: source.notes.index(task.notes[0]) + 1])
    return task


def _are_long(task: Task, first: int) -> bool:
    sizes = (_CHARACTERS_PER_NOTE + len(note.text) + len(note.evidence) for note in task.notes[: max(first, 0)][:100])
    return sum(sizes) > _FEW_CHARACTERS
