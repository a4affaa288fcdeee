"""The steps that only a refresh has. It syncs one task and its family, and has no time to list whole projects."""

import asyncio
from dataclasses import replace

from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.recovering import recover_writes
from apm_plane.domain.errors import PlaneCode, ignoring
from apm_plane.domain.model import Item, Project
from apm_plane.domain.sync.tasks import CLOSED, FINISHED, GONE, Link, Task

_MAX_ITEMS = 10


async def fetch_items(sync: SyncContext) -> None:
    """Other linked items get stubs, so that their tasks can be named as blockers."""
    slug, tasks = sync.ports.directory.plane.slug, sync.uow.tasks
    links = {uid: it.link for uid, it in tasks.items() if it.link and it.link.is_valid and it.link.workspace == slug}
    owners: dict[str, list[str]] = {}
    for uid, link in links.items():
        owners.setdefault(link.item_id, []).append(uid)
    links = {uid: link for uid, link in links.items() if len(owners[link.item_id]) == 1}
    own = tasks[sync.scope.ids[0]]
    family = [own, *(it for it in tasks.values() if it.uid == own.parent or it.parent == own.uid)]
    wanted = [it.uid for it in family if it.uid in links and (it is own or _matters(sync, it))][:_MAX_ITEMS]
    sync.wanted = set(wanted)
    for uid, link in links.items():
        sync.projects.setdefault(link.project_id, Project(link.project_id, link.identifier, link.identifier))
        if uid not in sync.wanted and GONE not in link.baselines:
            number = link.key.rpartition("-")[2]
            sync.items[link.item_id] = Item(link.item_id, int(number) if number.isdecimal() else 0, link.project_id)
            sync.linked[link.item_id] = uid
    for uid, item in zip(wanted, await asyncio.gather(*(_fetch(sync, links[uid]) for uid in wanted)), strict=True):
        if item:
            sync.items[item.id], sync.linked[item.id] = item, uid
    sync.uow.keep_intents(but_for=wanted)
    recover_writes(sync)


async def give_back_unless_free(sync: SyncContext, claimed: Task) -> None:
    """End a new claim, of which its agent has not been told yet, if Plane shows that the task was not free."""
    task = sync.uow.tasks[claimed.uid]
    added = (sync.uow.tasks[uid] for uid in task.dependencies if uid not in claimed.dependencies)
    if not task.is_claimed or not task.link or not (item := sync.items.get(task.link.item_id)):
        return
    is_begun = False  # by a person, or by another clone's agent
    if task.mark("status").local == "pending" and task.mark("status").remote != item.state_id:
        is_begun = await sync.ports.status_of(sync.projects[item.project_id], item) == "in-progress"
    if is_begun or task.link.blocked_by or any(each.status not in FINISHED for each in added):
        sync.uow.put(replace(task, status="pending", ended="taken"))
        await sync.uow.save()


def _matters(sync: SyncContext, relative: Task) -> bool:
    """A claim or a completion covers the open ones, and may have changed their statuses."""
    if sync.scope.refresh == "send":
        return relative.status != relative.mark("status").local
    return relative.status not in CLOSED


async def _fetch(sync: SyncContext, link: Link) -> Item | None:
    with ignoring(PlaneCode.ISSUE_NOT_FOUND):
        async with sync.ports.directory.explaining(link.project_id):
            return (await sync.ports.directory.plane.item(link.ref)).item
    return None
