"""Reads the comments and attachments of the items that have moved."""

import asyncio
from collections.abc import Sequence

from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.facts import with_creator
from apm_plane.application.sync.journal import comments_of
from apm_plane.domain.model import NEVER, SOURCE, Comment, Item
from apm_plane.domain.names import names_by_id
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.comments import status_comment_id, status_html, status_to_post
from apm_plane.domain.sync.replies import has_unheard, moved_back_at, with_comments
from apm_plane.domain.sync.report import Change
from apm_plane.domain.sync.tasks import CLOSED, COMMENT, Baseline, Link, Task, digest
from apm_text import shorten

_MAX_ATTACHMENT_CHARACTERS = 500


async def hear(sync: SyncContext) -> None:
    """This goes before reading the blockers of the stale items, after which they no longer look moved."""
    due = [each for each in sync.linked if _is_due(sync, sync.items[each])]
    for done, item_id in enumerate(due):
        sync.ports.progress(2, f"Reading comments: {done + 1:,} of {len(due):,}")
        await _hear(sync, sync.items[item_id])
        await sync.uow.save_if_due()


def _is_due(sync: SyncContext, item: Item) -> bool:
    """A move that may be only the echo of our own write counts while an agent or a question is at stake."""
    task = sync.task_of(item.id)
    if not task.link or (sync.scope.refresh and task.uid not in sync.wanted):
        return False
    if task.link.seen_at == item.updated_at:  # Plane's worker may be late in moving it
        return bool(sync.scope.refresh) and sync.is_doubted(task.uid)
    is_at_stake = task.is_claimed or task.questions or task.status == "review" or moved_back_at(task)
    is_live = is_at_stake and not status_to_post(task)  # after that write, the next sync would read them again
    return bool(item.id in sync.stale or is_live or task.mark("status").remote != item.state_id)


async def read_comments(sync: SyncContext, item: Item) -> None:
    """This leaves `seen_at` alone, so that finding nothing changes nothing in the plan."""
    was = sync.task_of(item.id)
    assert was.link
    sync.has_spare = False
    sync.report.requests += 1
    task = await _with_comments(sync, was, was.link, await sync.ports.directory.plane.comments(item.ref))
    changes = [Change(task.uid, "comment", after=f"{it.author}: {it.text}") for it in task.notes[len(was.notes) :]]
    changes += [Change(task.uid, "update", "status", was.status, task.status)] * (task.status != was.status)
    sync.uow.put(task, *changes)
    sync.uow.mark_checked([comments_of(item.id)])


async def _hear(sync: SyncContext, item: Item) -> None:
    await read_comments(sync, item)
    task = sync.task_of(item.id)
    assert task.link
    has_moved = task.link.seen_at != item.updated_at
    if task.link.seen_at == NEVER:  # the first reading of an item that we did not make
        task = await with_creator(sync.ports, task, item)
    may_be_open = task.status not in CLOSED or task.mark("status").remote != item.state_id
    if item.id in sync.stale and has_moved and may_be_open:
        sync.report.requests += 1
        files = await sync.ports.directory.plane.attachments(item.ref)
        members = await sync.ports.directory.member_ids() if files else set()
        names = ", ".join(sorted(each.name for each in files if each.created_by in members))
        task = task.with_link(attachments=shorten(names, _MAX_ATTACHMENT_CHARACTERS))
    sync.uow.put(task.with_link(seen_at=item.updated_at))


async def _with_comments(sync: SyncContext, task: Task, link: Link, comments: Sequence[Comment]) -> Task:
    ours = next((each for each in comments if each.external_id == status_comment_id(link.item_id)), None)
    if ours and ours.html == status_html(task):  # as after a lost answer, or from another clone
        task = task.with_baselines({COMMENT: Baseline(digest(ours.html), ours.id)})
    theirs = [(each, each.author) for each in comments if each.external_source != SOURCE and each.author]
    # An idle sync has no request left for the roles, so it asks only for the sake of a comment that is news.
    since = NEVER if link.item_id in sync.stale else link.seen_at
    if not await asyncio.to_thread(has_unheard, task, [it for it, _ in theirs if not it.is_unchanged_since(since)]):
        return task
    people, members = await sync.ports.directory.workspace_people(), await sync.ports.directory.member_ids()
    ignored = {who.display_name for each, who in theirs if who.id not in members and each.created_at > link.seen_at}
    if ignored:
        sync.uow.warn_once_saved(notices.guest_ignored(task, sorted(ignored)))
    said = [each for each, author in theirs if author.id in members]
    return await asyncio.to_thread(with_comments, task, said, comments, names_by_id(people.values()))
