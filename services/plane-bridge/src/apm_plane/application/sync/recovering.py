"""Takes up the writes that an interrupted sync journalled, so that they do not pass for a person's edits."""

import asyncio
import time
from dataclasses import replace

from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.journal import Intent
from apm_plane.domain.sync.edges import Freshness
from apm_plane.domain.sync.fields import FIELDS, Pair

_CREATE_SECONDS = 2  # for Plane to finish a create whose sender has gone


async def let_creates_finish(sync: SyncContext) -> None:
    """Plane's check for a repeated external id does not see an item that it is still making."""
    for last in sync.uow.earlier_intents[-1:]:
        if not last.item_id:
            await asyncio.sleep(min(last.at + _CREATE_SECONDS - time.time(), _CREATE_SECONDS))


def recover_writes(sync: SyncContext) -> None:
    for intent in sync.uow.earlier_intents:
        _recover(sync, intent)
    sync.uow.mark_fulfilled()


def _recover(sync: SyncContext, intent: Intent) -> None:
    """Count as ours a write of an earlier sync that Plane shows."""
    task = sync.uow.tasks.get(intent.uid)
    if not task or not task.link or task.link.item_id not in sync.linked:
        return
    item = sync.items[task.link.item_id]
    now = Pair(task, item).now
    shown = {name: each for name, each in intent.baselines.items() if name in now and now[name].remote == each.remote}
    if not intent.item_id:
        # The last write may never have arrived. The item is then another clone's, whose values are no edits of ours.
        if intent is not sync.uow.earlier_intents[-1]:
            shown = {name: each for name, each in intent.baselines.items() if name in FIELDS}
            task = task if task.edges.has_history else task.with_edges(replace(task.edges, freshness=Freshness.UNREAD))
        sync.uow.put(task.with_baselines({**shown, **task.baselines}))
    elif intent.item_id == item.id:
        task = task.with_baselines(shown)
        if intent.blockers:
            # Until they are read, as dropped: one that is in Plane does not come back, and one that isn't is sent.
            edges = replace(task.edges, dropped=task.edges.dropped | intent.blockers)
            task = task.with_edges(edges.marked(Freshness.UNREAD))
        sync.uow.put(task)
