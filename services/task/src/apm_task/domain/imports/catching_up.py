"""Bringing a copy's progress into the tasks that a plan has already.

An export does not say whether it is later than the plan, so nothing here goes backwards: an old one changes nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count

from msgspec.structs import replace

from apm_task.domain.edit.setting import with_fields
from apm_task.domain.imports.endings import History
from apm_task.domain.plan.limits import check_task_texts
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import SHOWN_FIELDS, TOP_FIELDS, Attempt, Note, NoteKind, Status, Task, nodes_of
from apm_task.domain.work import claims

_PROGRESS = (Status.PENDING, Status.IN_PROGRESS, Status.DEFERRED, Status.REVIEW, Status.CANCELLED, Status.DONE)
_EDITABLE = [field.name for field in SHOWN_FIELDS if field.name != "status"]


class CatchingUp:
    def __init__(self, plan: Plan, history: History) -> None:
        self._plan = plan
        self._history = history

    def apply(self, copies: Sequence[Task], *, has_new_tasks: bool) -> list[str]:
        """The copies name others by the plan's ids. Give the ids of the tasks that changed."""
        pairs = [(self._plan.get(copy.uid), copy) for copy in copies]
        advanced = [self._with_progress(held, copy) for held, copy in pairs]
        # Only a copy that has been worked on is known to be later.
        is_later = has_new_tasks or any(task != held for task, (held, _) in zip(advanced, pairs, strict=True))
        changed = []
        for task, (held, copy) in zip(advanced, pairs, strict=True) if is_later else ():
            if (task := self._with_edits(task, copy)) != held:
                check_task_texts(task)
                self._plan.put(replace(task, subtasks=self._plan.get(task.uid).subtasks))
                claims.drop_ended_lease(self._plan, task)
                changed.append(task.id)
        return changed

    def _with_progress(self, held: Task, copy: Task) -> Task:
        said = set(map(_words, held.notes))
        notes = (*held.notes, *(note for note in copy.notes if _words(note) not in said))
        task = replace(held, notes=notes, attempts=_united(held.attempts, copy.attempts))
        is_set_going = any(note.kind in (NoteKind.ANSWER, NoteKind.REOPENING) for note in notes[len(held.notes) :])
        is_idle_here = len(notes) == len(copy.notes) and not held.open_attempt
        if is_set_going and is_idle_here:
            is_newer = True
        elif _PROGRESS.index(copy.status) <= _PROGRESS.index(held.status):
            is_newer = bool(held.open_attempt and not task.open_attempt)  # it was given back there
        elif task.attempts != held.attempts:
            is_newer = True
        else:
            is_newer = not copy.open_attempt and copy.status not in self._earlier[held.uid, "status"]
        return with_fields(replace(task, wordings=copy.wordings), {"status": copy.status}) if is_newer else task

    def _with_edits(self, task: Task, copy: Task) -> Task:
        differing = (name for name in _EDITABLE if getattr(task, name) != getattr(copy, name))
        taken = {name: getattr(copy, name) for name in differing if not self._earlier[task.uid, name]}
        task = with_fields(task, {name: value for name, value in taken.items() if value or name != "title"})
        # Beside other values, the copy's baselines would make the next sync overwrite an edit made in Plane.
        agrees = all(getattr(task, field.name) == getattr(copy, field.name) for field in TOP_FIELDS)
        return replace(task, plane=copy.plane) if agrees and copy.plane else task

    @cached_property
    def _earlier(self) -> defaultdict[tuple[str, str], set[object]]:
        """The values that this plan has moved away from, by uid and field."""
        earlier = defaultdict(set)
        for _, (before, after, _) in self._history():
            old = {node.uid: node for node in nodes_of([before])}
            for node in after.with_subtasks() if after else ():
                for name in (*_EDITABLE, "status"):
                    if (value := getattr(old.get(node.uid, node), name)) != getattr(node, name):
                        earlier[node.uid, name].add(value)
        return earlier


def _words(note: Note) -> tuple[str, ...]:
    return note.kind, note.at, note.text  # its author gains a name when it is imported with a token


def _united(ours: Sequence[Attempt], theirs: Sequence[Attempt]) -> tuple[Attempt, ...]:
    attempts = _told_apart(ours)
    for name, each in _told_apart(theirs).items():
        known = attempts.setdefault(name, each)
        attempts[name] = replace(known, ended=known.ended or each.ended, failed=known.failed or each.failed)
    return tuple(attempts.values())


def _told_apart(attempts: Sequence[Attempt]) -> dict[tuple[str, int], Attempt]:
    """After an edit by hand, several may have the same key, or none."""
    turns: defaultdict[str, count[int]] = defaultdict(count)
    return {(each.key, next(turns[each.key])): each for each in attempts}
