"""Leaves earlier notes and unchanged long texts out of what is kept about a write, so that it costs its own size."""

from itertools import compress, count
from operator import attrgetter, ne
from typing import Any

from msgspec.structs import replace

from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.task import FIELDS, Task

_FEW_CHARACTERS = 4_000
_CHARACTERS_PER_NOTE = 80  # its kind, time and author
_LONG_TEXT = 20_000
_LEFT_OUT = '"…"'  # is JSON, as the value of an unknown key must be
_TEXTS = [name for name, field in FIELDS.items() if field.kind is Kind.TEXT]
_own_texts = attrgetter(*_TEXTS)


def abridged(edit: Edit) -> Edit:
    """Leave out what both sides share. The last shared note stays, to show a merge where the rest go."""
    if not (edit.before and edit.after and any(map(_has_much, edit.after.with_subtasks()))):
        return edit
    old = {node.uid: node for node in edit.before.with_subtasks()}
    pairs = ((old[node.uid], node) for node in edit.after.with_subtasks() if node.uid in old)
    cuts = {new.uid: cut for was, new in pairs if any(cut := (_spare_notes(was, new), _spare_texts(was, new)))}

    def cut_down(task: Task) -> Task:
        notes, texts = cuts.get(task.uid, (0, {}))
        return replace(_with_texts(task, texts), notes=task.notes[notes:], subtasks=tuple(map(cut_down, task.subtasks)))

    return Edit(cut_down(edit.before), cut_down(edit.after), edit.position) if cuts else edit


def without_what_is_in(task: Task, source: Task | None) -> Task:
    """Keep only the last note and the short texts, if `filled_from` can get the rest from the source."""
    if not source:
        return task
    task = _with_texts(task, _spare_texts(source, task))
    is_spare = source.notes == task.notes and _are_long(task, len(task.notes) - 1)
    is_spare = is_spare and task.notes[-1] not in task.notes[:-1]
    return replace(task, notes=task.notes[-1:]) if is_spare else task


def filled_from(task: Task, source: Task | None) -> Task:
    if not source:
        return task
    task = _with_texts(task, {key: text for key, text in _texts(source).items() if _texts(task).get(key) == _LEFT_OUT})
    if len(task.notes) == 1 and task.notes[0] in source.notes:
        return replace(task, notes=source.notes[: source.notes.index(task.notes[0]) + 1])
    return task


def _has_much(task: Task) -> bool:
    """Most tasks have nothing that could be left out, which is quick to see."""
    return bool(task.notes or task.extra) or max(map(len, _own_texts(task))) > _LONG_TEXT


def _spare_notes(old: Task, new: Task) -> int:
    shared = next(compress(count(), map(ne, old.notes, new.notes)), min(len(old.notes), len(new.notes)))
    return shared - 1 if _are_long(new, shared - 1) else 0


def _are_long(task: Task, first: int) -> bool:
    sizes = (_CHARACTERS_PER_NOTE + len(note.text) + len(note.evidence) for note in task.notes[: max(first, 0)][:100])
    return sum(sizes) > _FEW_CHARACTERS


_Texts = dict[tuple[str, str], str]  # by the field that holds it, and in `extra` its key


def _texts(task: Task) -> _Texts:
    own = {(name, ""): getattr(task, name) for name in _TEXTS}
    return own | {("extra", key): text for key, text in task.extra}


def _spare_texts(old: Task, new: Task) -> _Texts:
    long = {key: text for key, text in _texts(new).items() if len(text) > _LONG_TEXT}
    return {key: _LEFT_OUT for key, text in _texts(old).items() if long.get(key) == text} if long else {}


def _with_texts(task: Task, texts: _Texts) -> Task:
    if not texts:
        return task
    own: dict[str, Any] = {name: text for (name, _), text in texts.items() if name != "extra"}
    return replace(task, extra=tuple((key, texts.get(("extra", key), text)) for key, text in task.extra), **own)
