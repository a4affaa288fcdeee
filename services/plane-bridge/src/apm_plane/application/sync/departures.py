"""Items that Plane no longer shows. An archived one is finished, and a deleted one is for a person to decide on."""

from collections import defaultdict
from dataclasses import replace

from apm_errors import ApmError
from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.matching import is_gone
from apm_plane.domain.errors import NO_ACCESS
from apm_plane.domain.model import SOURCE, Item
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.report import Change
from apm_plane.domain.sync.tasks import CLOSED, EXTERNAL_ID, GONE, PLANE, Baseline, Link, Note, Task
from apm_text import timestamp


async def settle_departures(sync: SyncContext) -> None:
    tasks = [task for task in sync.uow.tasks.values() if task.uid in sync.wanted]
    by_project = defaultdict[str, list[Task]](list)
    for task in tasks:
        if task.link and task.link.is_valid and is_gone(sync, task) and GONE not in task.baselines:
            by_project[task.link.project_id].append(task)
    for project_id, gone in by_project.items():
        try:
            await sync.ports.directory.project(project_id, fresh=True)  # archiving it hides all its items
        except ApmError as error:
            if error.code not in NO_ACCESS:
                raise
            sync.report.warn(notices.out_of_reach(gone, error.message, *error.remedies))
        else:
            await settle(sync, gone)


async def settle(sync: SyncContext, tasks: list[Task]) -> None:
    """Each is looked up once. The link stays, for the day that the item is restored."""
    archived, deleted = [], []
    for task in tasks:
        if not task.link or not task.link.is_valid or GONE in task.baselines:
            continue
        item = await _find(sync, task, task.link)
        if item and not (item.archived or item.is_draft):  # an edit moved it from one page of the list to another
            continue
        if item and item.archived:
            archived.append(task)
            await _finish(sync, task, item)
        else:
            deleted.append(task)
            _park(sync, task, task.link)
    for gone, notice in ((archived, notices.items_archived), (deleted, notices.items_deleted)):
        if gone:
            sync.uow.warn_once_saved(notice(gone))


async def _find(sync: SyncContext, task: Task, link: Link) -> Item | None:
    """Only a lookup by external id finds an archived item."""
    source, external_id = task.baselines.get(EXTERNAL_ID, (SOURCE, task.uid))
    if not source:  # Plane would ignore the id, and list every item
        return None
    sync.report.requests += 1
    sync.has_spare = False
    try:
        item = await sync.ports.directory.plane.item_by_external_id(link.project_id, source, external_id)
    except ApmError as error:
        if error.details.get("status") != 500:  # several items have that id
            raise
        return None
    return item if item and item.id == link.item_id else None


async def _finish(sync: SyncContext, task: Task, item: Item) -> None:
    final = "cancelled" if await sync.ports.status_of(sync.projects[item.project_id], item) == "cancelled" else "done"
    is_news = task.status not in CLOSED or (final == "cancelled" and task.mark("status").remote != item.state_id)
    status = final if is_news else task.status
    marks = {GONE: Baseline("", "archived"), "status": Baseline(final, item.state_id)}
    _put(sync, task, replace(task, status=status).with_baselines(marks), "archived")


def _park(sync: SyncContext, task: Task, link: Link) -> None:
    parked = task.with_baselines({GONE: Baseline("", "deleted")})
    if task.status not in CLOSED:
        text = f"{link.key} was deleted in Plane. Cancel this task, or answer to have it done all the same."
        parked = replace(parked, status="review" if task.status == "review" else "deferred")
        parked = parked.with_note(Note("parked", timestamp(), PLANE, text))
    _put(sync, task, parked, "deleted")


def _put(sync: SyncContext, was: Task, task: Task, fate: str) -> None:
    """Nothing in Plane holds the task back any more."""
    changes = [Change(task.uid, "update", "status", was.status, task.status)] if task.status != was.status else []
    sync.uow.put(task.with_link(assigned_to="", blocked_by=(), outsiders={}), *changes)
    if was.is_claimed:
        sync.uow.warn_once_saved(notices.claim_ended(was, fate, is_preview=sync.is_preview))
