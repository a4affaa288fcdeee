"""Tells the moves of `updated_at` that our writes cause from those that call for reading an item's blockers.

Plane moves it a second time, in the background, after it has answered a write. Left at that, the sync after a first
push would read the blockers of every item. A person's comment or change of a relation can pass for such an echo, so
the items stay unchecked: the blockers of the first few are read at once, and `rechecking` reads the rest.
"""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from apm_plane.application.sync.blockers import read_blockers
from apm_plane.application.sync.context import SyncContext
from apm_plane.domain.model import Item
from apm_plane.domain.sync.edges import Freshness, only_echoed

_PAUSES = (0.2, 0.5, 1, 2, *[4] * 30)
_MAX_IDLE_LOOKS = 4
_MAX_CHECKED_AT_ONCE = 20
_TIME_TO_ANSWER = timedelta(seconds=2)


class Echoes:
    def __init__(self, sync: SyncContext) -> None:
        self._sync = sync
        self._clock_lead = timedelta()  # of Plane's over ours
        self._awaited: dict[str, datetime] = {}
        self._new: set[str] = set()
        self._writes = 0

    def heard(self, answer: Item) -> datetime:
        """Set our clock by the answer to a write, and give the time of that write."""
        self._clock_lead = answer.updated_at - datetime.now(UTC)
        return answer.updated_at

    def now(self) -> datetime:
        return datetime.now(UTC) + self._clock_lead

    def expect(self, before: Item, written_at: datetime, *, is_new: bool = False) -> None:
        """`before` is the item as it was read just before the write, which has just been answered."""
        written_at = max(written_at, self.now() - _TIME_TO_ANSWER)  # the rate limit may have held it back
        edges = self._sync.task_of(before.id).edges
        self._writes += 1
        if is_new:
            self._new.add(before.id)
        if is_new or edges.is_current(before.updated_at) or before.id in self._awaited:
            self._awaited[before.id] = written_at
        elif not edges.is_echo(before.updated_at):
            return  # someone else has moved it, so it stays due for a reading
        self._sync.mark(before.id, Freshness.WRITTEN, written_at)

    async def settle(self) -> None:
        """Record where the echoes end, so that any later move is known to be someone else's."""
        if not self._awaited or not self._sync.has_relations or self._sync.scope.refresh:
            return
        if len(self._awaited) == 1 and self._writes > 1:  # one task's sync has no request left for a look
            await self._sync.uow.mark_echoed(list(self._awaited))
            return
        at_once = min(len(self._awaited), _MAX_CHECKED_AT_ONCE) if len(self._awaited) > 1 else 0
        self._sync.report.requests += 1
        if self._sync.is_preview:
            self._sync.report.requests += at_once
            return
        self._sync.ports.progress(96, "Waiting for Plane to finish")
        began = datetime.now(UTC)
        latest = await self._when_still()
        explained = only_echoed(self._awaited, latest, datetime.now(UTC) - began)
        # People are less likely to have been at an item that has only just been made.
        echoed = sorted((each for each in self._awaited if each in explained), key=self._new.__contains__)
        await self._sync.uow.mark_echoed(echoed)
        for item_id in echoed:
            self._sync.mark(item_id, Freshness.READ, latest[item_id])
        first = [replace(self._sync.items[each], updated_at=latest[each]) for each in echoed[:at_once]]
        await read_blockers(self._sync, first, (97, 99))

    async def _when_still(self) -> dict[str, datetime]:
        """Look until every echo has come, or Plane's worker seems to have stopped."""
        latest, idle_looks = dict[str, datetime](), 0
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            earlier, latest = latest, await self._updated_at()
            idle_looks = idle_looks + 1 if latest == earlier else 0
            if idle_looks == _MAX_IDLE_LOOKS or all(latest[each] > self._awaited[each] for each in latest):
                break
        return latest

    async def _updated_at(self) -> dict[str, datetime]:
        latest: dict[str, datetime] = {}
        for project_id in {self._sync.items[item_id].project_id for item_id in self._awaited}:
            unseen = {item_id for item_id in self._awaited if self._sync.items[item_id].project_id == project_id}
            async for page in self._sync.ports.directory.plane.item_pages(project_id, ["updated_at"], "-updated_at"):
                latest |= {item.id: item.updated_at for item in page if item.id in unseen}
                if unseen <= latest.keys():
                    break
        return latest
