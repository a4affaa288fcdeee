"""What a description needs before it is synced like any other field."""

import asyncio
from dataclasses import replace

from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.echoes import Echoes
from apm_plane.domain.edits import MAX_TEXT_BYTES
from apm_plane.domain.errors import PlaneCode, ignoring
from apm_plane.domain.html_reading import read_html
from apm_plane.domain.sync import descriptions, notices
from apm_plane.domain.sync.fields import Direction, Lookups, Pair
from apm_plane.domain.sync.report import Change
from apm_plane.domain.sync.tasks import Baseline, digest

_FIELD = "description"


async def settle_description(sync: SyncContext, echoes: Echoes, pair: Pair, lookups: Lookups) -> Pair:
    """Merge edits of different paragraphs, and turn into a comment an edit that Plane's HTML would not survive."""
    if _FIELD not in pair.unsettled:
        return pair
    pair = await _with_planes_edit(sync, pair, lookups)
    if not sync.scope.sends(_FIELD) or pair.moves(lookups, sync.scope.keep).get(_FIELD) is not Direction.PUSH:
        return pair
    html, text = pair.item.description_html, pair.task.description
    losses = await asyncio.to_thread(descriptions.would_lose, html, text, lookups.people)
    return await _offer(sync, echoes, pair, lookups, losses) if losses else pair


async def _with_planes_edit(sync: SyncContext, pair: Pair, lookups: Lookups) -> Pair:
    """Merge Plane's edit into the task's description, so that only the plan's own edit is left to send."""
    task, now = pair.task, pair.now[_FIELD]
    was = task.baselines.get(_FIELD)
    if was is None or was.local == now.local or pair.is_a_guests_edit(_FIELD, lookups):
        return pair
    if was.remote == now.remote and not lookups.people:  # a mention reads differently once its person is renamed
        return pair
    if pair.moves(lookups, {})[_FIELD] is Direction.AGREE:
        return pair
    local, plane = pair.shown(_FIELD, lookups)
    if was.remote == now.remote and descriptions.has_same_lines(was.local, descriptions.version(plane)):
        return pair
    text = await asyncio.to_thread(descriptions.merged, was.local, local, plane)
    if text is None or len(text.encode()) > MAX_TEXT_BYTES:
        return pair
    task = replace(task, description=text).with_baselines({_FIELD: Baseline(descriptions.version(plane), now.remote)})
    sync.uow.put(task, *([Change(task.uid, "update", _FIELD, local, text)] if text != local else []))
    await sync.uow.save()  # if Plane got the merged text and the plan did not, the plan's would pass for an edit of it
    return replace(pair, task=task)


async def _offer(sync: SyncContext, echoes: Echoes, pair: Pair, lookups: Lookups, losses: list[str]) -> Pair:
    task, item, sent_at = pair.task, pair.item, echoes.now()
    local, plane = pair.shown(_FIELD, lookups)
    changes = await asyncio.to_thread(descriptions.changes_html, plane, local)
    html, name = descriptions.offer_html(changes, losses), f"{item.id}:{_FIELD}:{digest(changes)}"
    sync.report.requests += 1
    with ignoring(PlaneCode.EXTERNAL_ID_TAKEN):  # the same change is offered once, from any clone
        if not sync.is_preview:
            await sync.ports.directory.plane.add_comment(item.ref, html, external_id=name)
        sync.report.to_plane.append(Change(task.uid, "comment", after=read_html(html).text))
        echoes.expect(item, sent_at)
    sync.report.warn(notices.description_kept(task, losses, is_preview=sync.is_preview), only_now=True)
    baseline = Baseline(descriptions.version(local, common=plane), pair.now[_FIELD].remote)
    sync.uow.put(task := sync.task_of(item.id).with_baselines({_FIELD: baseline}))
    return replace(pair, task=task)
