"""Tells an outside change that dropped acknowledged ones, as `git stash` does, from one that merely edits the plan.

A value was dropped if it is now back at what a recorded change moved it away from.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from apm_task.domain.delta import Delta, Edit
from apm_task.domain.merging import EXTRA_FIELDS, SET_FIELDS, SINGLE_FIELDS, merge_header, merge_members, merge_task
from apm_task.domain.past import Past, Step
from apm_task.domain.plan import Plan
from apm_task.domain.task import Header, Task, id_order

Steps = Sequence[Step[Task | None]]


class Acknowledged:
    """What the history has of a plan."""

    def __init__(self) -> None:
        self.tasks: dict[str, Past[Task | None]] = defaultdict(lambda: Past(merge_task))  # top-level, by uid
        self.header = Past(merge_header)


def dropped_changes(plan: Plan, past: Acknowledged) -> Delta:
    """Give the loss as a change, from what was acknowledged to what is there, so that undoing it mends it."""
    present = {task.uid: task for task in plan.tasks}
    restored = {uid: each.restored(present.get(uid), _restored) for uid, each in past.tasks.items()}
    lost = {uid: task for uid, task in restored.items() if task != present.get(uid)}
    # One that a person moved by hand is not lost, and must not come back as a second copy.
    lost = {uid: task for uid, task in lost.items() if not task or not _is_elsewhere(plan, task, lost)}
    ids = {uid: task.id for uid, task in (present | lost).items() if task} if lost else {}
    positions = {uid: position for position, uid in enumerate(sorted(ids, key=lambda uid: id_order(ids[uid])))}
    edits = [
        Edit(task, present.get(uid), None if uid in present and present[uid].id == ids.get(uid) else positions.get(uid))
        for uid, task in lost.items()
    ]
    header = past.header.restored(plan.header, _restored_header)
    edits.sort(key=lambda edit: id_order(edit.task.id))
    return Delta(tuple(edits), (header, plan.header) if header != plan.header else None)


def is_missed(plan: Plan, loss: Delta) -> bool:
    """Tell whether undoing a loss would still bring anything back."""
    for edit in loss.edits:
        present = plan.by_uid(edit.task.uid)
        if merge_task(edit.after, present, edit.before, []) != present:
            return True
    return bool(loss.header and merge_header(loss.header[1], plan.header, loss.header[0], []) != plan.header)


def keep_subtask_ids_used(plan: Plan, past: Acknowledged) -> None:
    for uid, each in past.tasks.items():
        highest = max((task.last_subtask for step in each.steps for task in step if task), default=0)
        if (present := plan.by_uid(uid)) and highest > present.last_subtask:
            plan.put(replace(present, last_subtask=highest))


def _is_elsewhere(plan: Plan, task: Task, lost: Mapping[str, object]) -> bool:
    return any((found := plan.by_uid(node.uid)) and plan.top(found).uid not in lost for node in task.with_subtasks())


def _restored(steps: Steps, latest: Task | None, present: Task | None) -> Task | None:
    if latest == present or all(before == after for before, after in steps):
        return present
    if latest is None or present is None:
        return latest
    values: dict[str, Any] = {}
    for name in (*SINGLE_FIELDS, *SET_FIELDS, *EXTRA_FIELDS):
        value = getattr(present, name)
        if any(_moves_away(*step, name, value) for step in steps):
            values[name] = getattr(latest, name)
    if set(present.notes) < set(latest.notes):  # they are only ever added, so the history need not have this very list
        values["notes"] = latest.notes
    subtasks = _restored_subtasks(steps, latest, present)
    if subtasks != present.subtasks:
        values |= {"subtasks": subtasks, "last_subtask": max(latest.last_subtask, present.last_subtask)}
    return replace(present, **values)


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
    if requirements == present.requirements:
        return present
    return replace(present, requirements=requirements, project_name=present.project_name or latest.project_name)
