"""Leaves Plane links out of an undo. With its baselines intact, the next sync sends what was undone to Plane."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from apm_errors import YOURS, ApmError, Code, listing, remedy
from apm_task.domain.history.entries import Entry
from apm_task.domain.merge.three_way import same_content
from apm_task.domain.plan.delta import Delta, Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import PlaneLink, Task, nodes_of

_Links = Mapping[str, PlaneLink | None]  # by uid


def with_links_kept(plan: Plan, entry: Entry, delta: Delta) -> list[Edit]:
    """Give the edits as if each task had had its present link all along. Only a link that they removed comes back."""
    before, after = _links(edit.before for edit in delta.edits), _links(edit.after for edit in delta.edits)
    present = {uid: task for uid in after if (task := plan.by_uid(uid))}
    unlinked = {uid for uid, link in after.items() if before.get(uid) and not link}
    _refuse(
        entry,
        [task for uid, task in present.items() if uid not in before],
        "Delete the task instead, which leaves its item in Plane, or unlink it first. Earlier changes can be undone.",
    )
    relinked = [task for uid, task in present.items() if uid in unlinked]
    _refuse(entry, relinked, "For the earlier link to come back, unlink it first.")
    now = {**after, **{uid: task.plane for uid, task in present.items()}}
    restored = {uid: link for uid, link in now.items() if uid not in unlinked}
    edits = [
        edit._replace(before=_having(edit.before, restored), after=_having(edit.after, now)) for edit in delta.edits
    ]
    if before != after and all(it.before and it.after and same_content(it.before, it.after) for it in edits):
        message = (
            f"Change {entry.id} changed only links to Plane, which undo leaves alone, so there is nothing to take "
            "back. To take back what a sync sent, undo the edit and sync."
        )
        raise ApmError(Code.CONFLICT, message, remedy("sync unlink", "remove a link", id=YOURS), changeId=entry.id)
    return edits


def _links(tasks: Iterable[Task | None]) -> _Links:
    return {node.uid: node.plane for node in nodes_of(tasks)}


def _having(task: Task | None, links: _Links) -> Task | None:
    if task is None:
        return None
    subtasks = tuple(replace(each, plane=links.get(each.uid, each.plane)) for each in task.subtasks)
    return replace(task, plane=links.get(task.uid, task.plane), subtasks=subtasks)


def _refuse(entry: Entry, tasks: Iterable[Task], advice: str) -> None:
    if linked := [f"task {task.id} is linked to {task.plane.key}" for task in tasks if task.plane]:
        message = (
            f"Change {entry.id} ({entry.summary}) can't be undone: {listing(linked, 8)}, and undo never removes a "
            f"link. {advice}"
        )
        raise ApmError(
            Code.CONFLICT, message, remedy("undo", "undo it after that", changeId=entry.id), changeId=entry.id
        )
