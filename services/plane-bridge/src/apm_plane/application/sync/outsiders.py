"""Blockers that no task is linked to. Each holds its task back until it is finished, archived or deleted."""

from apm_errors import ApmError
from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.newcomers import note_new_blocker
from apm_plane.domain.errors import NO_ACCESS, PlaneCode
from apm_plane.domain.model import Item, ItemRef
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.tasks import CLOSED, Link, Outsider, Task

_UNREADABLE = "an item in a project that the key can't read"


async def weigh_outsiders(sync: SyncContext) -> None:
    for item_id, uid in sync.linked.items():
        task = sync.uow.tasks[uid]
        if uid not in sync.wanted or not task.link or not (task.edges.blockers or task.link.blocked_by):
            continue
        ids = task.edges.blockers - task.edges.dropped - sync.prerequisites(task) if task.status not in CLOSED else ()
        found = {it: await _as_now(sync, task, task.link, it) for it in sorted(ids) if it not in sync.linked}
        keys = tuple(dict.fromkeys(sorted(each.key for each in found.values() if each.key)))
        sync.uow.put(task.with_link(outsiders=found, blocked_by=keys))
        for key in (key for key in keys if key not in task.link.blocked_by):
            await note_new_blocker(sync)
            if not _is_followed(sync, sync.items[item_id]):
                sync.uow.warn_once_saved(notices.blocker_not_linked(task, key))


def _is_followed(sync: SyncContext, item: Item) -> bool:
    """Whether a rule takes the item or its parent. If so, this same sync brings its blockers in."""
    line = (item, sync.items.get(item.parent_id, item))
    return sync.scope.is_whole and any(rule.admits(each) for rule in sync.rules.follows for each in line)


async def _as_now(sync: SyncContext, task: Task, link: Link, item_id: str) -> Outsider:
    was = link.outsiders.get(item_id)
    if item := sync.items.get(item_id):
        if was and was.state_id == item.state_id:
            return was._replace(key=was.key and sync.key_of(item_id))
        key = "" if await sync.ports.status_of(sync.projects[item.project_id], item) in CLOSED else sync.key_of(item_id)
        return Outsider(item.project_id, item.state_id, key)
    project_id = sync.blocker_projects.get(item_id) or (was.project_id if was else link.project_id)
    if was and not was.key and was.project_id == project_id and not sync.is_doubted(task.uid):
        return was
    sync.report.requests += 1
    sync.has_spare = False
    try:
        named = await sync.ports.directory.plane.item(ItemRef(project_id, item_id))
    except ApmError as error:
        if error.code != PlaneCode.ISSUE_NOT_FOUND and error.code not in NO_ACCESS:
            raise
        return Outsider(project_id, "", _UNREADABLE if error.code in NO_ACCESS else "")
    is_finished = named.state and named.state.group in ("completed", "cancelled")
    return Outsider(project_id, named.item.state_id, "" if is_finished else named.key)
