"""Spends an idle sync's spare request on a change that moved no linked item, or that hid behind our own write."""

from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.hearing import read_comments
from apm_plane.application.sync.journal import item_of
from apm_plane.application.sync.newcomers import moved_outside
from apm_plane.domain.model import Item
from apm_plane.domain.sync.comments import status_to_post

_MAX_UNLINKED_TO_CHECK = 20


async def recheck(sync: SyncContext) -> list[Item]:
    """Give the items whose blockers are to be read. If it is the turn of an item's comments, read those."""
    if sync.scope.refresh:
        return []
    known = {task.link.item_id for task in sync.uow.tasks.values() if task.link}
    sync.uow.mark_checked(it for it in sync.uow.unchecked if item_of(it) not in known and it not in sync.items)
    moved = moved_outside(sync) if sync.scope.is_whole and sync.linked else []
    # These can't wait their turn: nobody claims a task that they hold, so nothing else would find that it is free.
    holding = {
        it for task in sync.uow.tasks.values() if task.link for it, each in task.link.outsiders.items() if each.key
    }
    urgent = [item for item in moved if item.id in holding]
    await sync.uow.mark_unchecked([item.id for item in moved[:_MAX_UNLINKED_TO_CHECK]])
    sync.has_spare = sync.has_spare and not urgent and not _is_busy(sync)
    if not sync.has_spare:
        return urgent
    checks = (*sync.uow.unchecked, *sync.scope.audited)
    check = next((each for each in checks if each in sync.items or item_of(each) in sync.linked), None)
    if check is None:
        return []
    sync.has_spare = False
    if check in sync.items:
        return [sync.items[check]]
    await read_comments(sync, sync.items[item_of(check)])
    return []


def _is_busy(sync: SyncContext) -> bool:
    tasks = [sync.uow.tasks[uid] for uid in sync.wanted]
    if any(rule.module_id for rule in sync.rules.follows) or (sync.target and any(map(sync.needs_item, tasks))):
        return True
    linked = ((task, task.link.item_id) for task in tasks if task.link and task.link.item_id in sync.linked)
    return any(
        status_to_post(task) or "status" in sync.pair(task, sync.items[item_id]).unsettled for task, item_id in linked
    )
