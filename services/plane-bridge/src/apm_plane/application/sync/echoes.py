"""Tells the moves of `updated_at` that our writes cause from those that call for reading an item's blockers.

Plane moves it a second time, in the background, after it has answered a write. Left at that, the sync after a first
push would read the blockers of every item.
"""

import asyncio
from datetime import UTC, datetime, timedelta

from apm_plane.application.sync.context import Round
from apm_plane.domain.model import Item
from apm_plane.domain.sync.edges import Edges, only_echoed

_PAUSES = (0.2, 0.5, 1, 2, *[4] * 30)
_MOST_IDLE_LOOKS = 4


class Echoes:
    def __init__(self, sync: Round) -> None:
        self._sync = sync
        self._clock_lead = timedelta()  # of Plane's over ours
        self._awaited: dict[str, datetime] = {}

    def heard(self, answer: Item) -> datetime:
        self._clock_lead = answer.updated_at - datetime.now(UTC)
        return answer.updated_at

    def now(self) -> datetime:
        return datetime.now(UTC) + self._clock_lead

    def expect(self, before: Item, written_at: datetime, *, is_new: bool = False) -> None:
        """`before` is the item as it was read just before the write."""
        task = self._sync.task_of(before.id)
        edges = Edges.of(task)
        if is_new or edges.is_current(before.updated_at) or before.id in self._awaited:
            self._awaited[before.id] = written_at
        elif not edges.is_echo(before.updated_at):
            return  # someone else has moved it, so it stays due for a reading
        self._sync.ledger.put(edges.written_at(written_at).kept_in(task))

    async def take_last_look(self) -> None:
        """Record where the echoes end. For one item, the next sync does better, by reading its blockers."""
        if len(self._awaited) < 2 or not self._sync.has_relations:
            return
        self._sync.report.requests += 1
        if self._sync.is_preview:
            return
        self._sync.sides.progress(97, "Waiting for Plane to finish")
        began = datetime.now(UTC)
        latest = await self._when_still()
        for item_id in only_echoed(self._awaited, latest, datetime.now(UTC) - began):
            task = self._sync.task_of(item_id)
            self._sync.ledger.put(Edges.of(task).read_at(latest[item_id]).kept_in(task))

    async def _when_still(self) -> dict[str, datetime]:
        """Look until every echo has come, or Plane's worker seems to have stopped."""
        latest, idle_looks = dict[str, datetime](), 0
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            earlier, latest = latest, await self._updated_at()
            idle_looks = idle_looks + 1 if latest == earlier else 0
            if idle_looks == _MOST_IDLE_LOOKS or all(latest[each] > self._awaited[each] for each in latest):
                break
        return latest

    async def _updated_at(self) -> dict[str, datetime]:
        latest: dict[str, datetime] = {}
        for project_id in {self._sync.items[item_id].project_id for item_id in self._awaited}:
            unseen = {item_id for item_id in self._awaited if self._sync.items[item_id].project_id == project_id}
            async for page in self._sync.sides.directory.plane.item_pages(project_id, ["updated_at"], "-updated_at"):
                latest |= {item.id: item.updated_at for item in page.items if item.id in unseen}
                if unseen <= latest.keys():
                    break
        return latest
