"""Tells an outside change that dropped acknowledged ones, as `git stash` does, from one that merely edits the plan.

A value was dropped if it is now back at what a recorded change moved it away from. So was any status that closed a
task which is now open, since the history may lack the steps that led there.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from apm_task.domain.history.entries import REWIND, UNDO, Entry, entry_for, undone_by
from apm_task.domain.history.settling import accepted_by
from apm_task.domain.history.timeline import Step, Timeline
from apm_task.domain.merge.three_way import Clash, merge_header, merge_members, merge_task
from apm_task.domain.plan.delta import Delta, Edit
from apm_task.domain.plan.field import Merge
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FIELDS, OPEN, Header, Note, Status, Task, id_order

T = TypeVar("T")
Steps = Sequence[Step[Task | None]]

_OUTSIDE = "outside AgentPM"
_RESTORED = (*(name for name, field in FIELDS.items() if field.merge is not Merge.NEVER), "extra", "apm_extra")
_FINISHED_OR_CANCELLED = (Status.REVIEW, Status.DONE, Status.CANCELLED)


class Acknowledged:
    """What the history has of a plan."""

    def __init__(self, newest_first: Sequence[Entry] = (), forgotten_up_to: int = 0) -> None:
        self.tasks: dict[str, Timeline[Task | None]] = defaultdict(lambda: Timeline(merge_task))  # top-level, by uid
        self.header = Timeline(merge_header)
        self.undone = undone_by(newest_first)
        self._unaccepted = {entry.id for entry in newest_first} - (accepted_by(newest_first).keys() - self.undone)
        self._forgotten_up_to = forgotten_up_to

    def recall(self, timeline: Timeline[T], change_id: int, action: str, before: T, after: T) -> None:
        """Add a recorded step of one task, or of the header. They must come oldest first."""
        if change_id <= self._forgotten_up_to and timeline.steps and before:
            timeline.add(timeline.steps[-1][1], before)  # in place of those forgotten in between
        if action != REWIND:
            timeline.add(before, after)
        elif change_id in self._unaccepted:
            timeline.add_rewind(before, after, is_undone=change_id in self.undone)
        else:  # it was accepted. With no step away from the old value, getting that back is not a new loss.
            timeline.add(after, after)

    def add(self, delta: Delta) -> None:
        for edit in delta.edits:
            self.tasks[edit.task.uid].add(edit.before, edit.after)
        if delta.header:
            self.header.add(*delta.header)

    def undoing(self, loss: Delta) -> Delta:
        """Give what undoing a loss would have made of the latest versions."""
        steps = (self.tasks[edit.task.uid].undoing(edit.before, edit.after) for edit in loss.edits)
        header = self.header.undoing(*loss.header) if loss.header else None
        edits = tuple(Edit(before, after) for before, after in steps if before != after)
        return Delta(edits, header if header and header[0] != header[1] else None)


def changes_from_outside(
    plan: Plan, recorded: Acknowledged, whole_loss: Delta | None, rewinds: Iterable[tuple[Entry, Delta]], now: float
) -> Iterator[tuple[Delta, Entry]]:
    """Give what the history should say of a plan that someone else has written. `rewinds` has the unsettled ones."""
    loss = whole_loss or dropped_changes(plan, recorded)
    if loss.changes_plan:
        recorded.add(loss)
        yield loss, entry_for(loss, at=now, actor=_OUTSIDE, action=REWIND)
    # One that git has itself taken back counts as undone, so that to lose the same work again is a new rewind.
    for rewind, earlier_loss in rewinds:
        if _is_back(plan, earlier_loss):
            recorded.add(undoing := recorded.undoing(earlier_loss))
            yield undoing, Entry(0, now, _OUTSIDE, UNDO, "what it dropped is back", rewind.task_ids, rewind.id)


def dropped_changes(plan: Plan, recorded: Acknowledged) -> Delta:
    """Give the loss as a change, from what was acknowledged to what is there, so that undoing it mends it."""
    present = {task.uid: task for task in plan.tasks}
    restored = {uid: each.restored(present.get(uid), _restored) for uid, each in recorded.tasks.items()}
    placed = {uid: task and _without_copies(plan, task, restored) for uid, task in restored.items()}
    lost = {uid: task for uid, task in placed.items() if task != present.get(uid)}
    ids = {uid: task.id for uid, task in (present | lost).items() if task} if lost else {}
    positions = {uid: position for position, uid in enumerate(sorted(ids, key=lambda uid: id_order(ids[uid])))}
    edits = [
        Edit(task, present.get(uid), None if uid in present and present[uid].id == ids.get(uid) else positions.get(uid))
        for uid, task in lost.items()
    ]
    header = recorded.header.restored(plan.header, _restored_header)
    edits.sort(key=lambda edit: id_order(edit.task.id))
    return Delta(tuple(edits), (header, plan.header) if header != plan.header else None)


def _is_back(plan: Plan, loss: Delta) -> bool:
    """Tell whether the plan has all that a loss dropped, and not merely later values in its place."""
    clashes: list[Clash] = []
    for edit in loss.edits:
        present = plan.by_uid(edit.task.uid)
        if merge_task(edit.after, present, edit.before, clashes) != present:
            return False
    header = merge_header(loss.header[1], plan.header, loss.header[0], clashes) if loss.header else plan.header
    return header == plan.header and not clashes


def keep_subtask_ids_used(plan: Plan, recorded: Acknowledged) -> None:
    for uid, each in recorded.tasks.items():
        highest = max((task.last_subtask for step in each.steps for task in step if task), default=0)
        if (present := plan.by_uid(uid)) and highest > present.last_subtask:
            plan.put(replace(present, last_subtask=highest))


def _without_copies(plan: Plan, task: Task, restored: Mapping[str, Task | None]) -> Task | None:
    """One that has moved, as by hand, is not lost, and must not come back as a second copy."""

    def stays_elsewhere(node: Task) -> bool:
        found = plan.by_uid(node.uid)
        if found is None or (top := plan.top(found)).uid == task.uid:
            return False
        holder = restored.get(top.uid, top)
        return holder is not None and any(each.uid == node.uid for each in holder.with_subtasks())

    if stays_elsewhere(task):
        return None
    return replace(task, subtasks=tuple(each for each in task.subtasks if not stays_elsewhere(each)))


def _restored(steps: Steps, latest: Task | None, present: Task | None) -> Task | None:
    if latest == present or all(before == after for before, after in steps):
        return present
    if present is None:
        return latest
    if latest is None:  # it may have left by hand, and come back the same way
        return None if any(before and not after for before, after in steps) else present
    values: dict[str, Any] = {}
    for name in _RESTORED:
        value = getattr(present, name)
        if any(_moves_away(*step, name, value) for step in steps):
            values[name] = getattr(latest, name)
    if latest.status in _FINISHED_OR_CANCELLED and present.status in OPEN:
        values["status"] = latest.status
    # Notes are only ever added, so the history need not have this very list.
    if "notes" not in values and (missing := _missing_notes(latest.notes, present.notes)):
        wanted = missing.union(present.notes)
        values["notes"] = merge_members([], [note for note in latest.notes if note in wanted], present.notes)
    subtasks = _restored_subtasks(steps, latest, present)
    if subtasks != present.subtasks:
        values |= {"subtasks": subtasks, "last_subtask": max(latest.last_subtask, present.last_subtask)}
    return replace(present, **values)


def _missing_notes(acknowledged: Sequence[Note], present: Sequence[Note]) -> set[Note]:
    """One that is there in other words, by its author and time, was corrected and not lost."""
    corrected = {(note.at, note.author) for note in set(present) - set(acknowledged) if note.at}
    return {note for note in set(acknowledged) - set(present) if (note.at, note.author) not in corrected}


def _moves_away(before: Task | None, after: Task | None, field: str, value: object) -> bool:
    was_there = before is not None and getattr(before, field) == value
    return was_there and (after is None or getattr(after, field) != value)


def _restored_subtasks(steps: Steps, latest: Task, present: Task) -> tuple[Task, ...]:
    def by_uid(task: Task | None) -> dict[str, Task]:
        return {subtask.uid: subtask for subtask in task.subtasks} if task else {}

    versions = [(by_uid(before), by_uid(after)) for before, after in steps]
    there, acknowledged = by_uid(present), by_uid(latest)
    restored = (
        _restored([(old.get(uid), new.get(uid)) for old, new in versions], acknowledged.get(uid), there.get(uid))
        for uid in merge_members([], list(there), list(acknowledged))
    )
    return tuple(filter(None, restored))


def _restored_header(steps: Sequence[Step[Header]], latest: Header, present: Header) -> Header:
    there = {each.id: each for each in present.requirements}
    replaced = {each for before, after in steps for each in set(before.requirements) - set(after.requirements)}
    acknowledged = {each.id: each for each in latest.requirements}
    kept = {name: acknowledged.get(name) if each in replaced else each for name, each in there.items()}
    order = merge_members([], list(there), list(acknowledged))
    requirements = tuple(filter(None, ((acknowledged | kept)[name] for name in order)))
    restored = replace(present, requirements=requirements)
    for field in ("guidance", "sync_rules"):
        now, last = getattr(present, field), getattr(latest, field)
        written = {each for before, after in steps for each in {*getattr(before, field)} ^ {*getattr(after, field)}}
        base = [*(each for each in now if each in written), *set(last).difference(written)]
        restored = replace(restored, **{field: merge_members(base, now, last)})
    if restored == present:
        return present
    return replace(restored, project_name=present.project_name or latest.project_name)
