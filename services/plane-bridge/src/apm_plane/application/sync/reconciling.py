"""Brings one task and its item into step: its fields both ways, then its new blockers and comments to Plane."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from apm_errors import ApmError
from apm_plane.application.sync import departures
from apm_plane.application.sync.blockers import do_without_relations
from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.descriptions import settle_description
from apm_plane.application.sync.echoes import Echoes
from apm_plane.application.sync.facts import take_facts, with_creator
from apm_plane.application.sync.journal import Intent
from apm_plane.application.sync.matching import adopt, published
from apm_plane.application.sync.newcomers import looked_until
from apm_plane.application.sync.telling import has_news, tell
from apm_plane.domain.edits import MAX_TEXT_BYTES
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.model import SOURCE, Item, ItemFields, Project
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.edges import NO_EDGES
from apm_plane.domain.sync.fields import FIELDS, Direction, Lookups, Pair
from apm_plane.domain.sync.replies import reopened
from apm_plane.domain.sync.report import Change, Conflict
from apm_plane.domain.sync.tasks import Task

_MAX_READS_BEFORE_A_WRITE = 3
_STALE_AFTER_SECONDS = 1


class Reconciler:
    def __init__(self, sync: SyncContext, echoes: Echoes) -> None:
        self._sync, self._echoes = sync, echoes
        self._plane, self._uow, self._report = sync.ports.directory.plane, sync.uow, sync.report

    async def create(self, task: Task, project: Project) -> None:
        blank = self._sync.pair(task, Item(f"new:{task.uid}", project_id=project.id))
        names = [name for name in blank.now if name != "parent" or blank.parent_id]
        fields = await _to_send(blank, names, await self._sync.ports.lookups(project, blank.item, FIELDS))
        pair = blank.after_sending(fields)
        self._report.requests += 1
        if not self._sync.is_preview:
            directory = self._sync.ports.directory
            if (await directory.project(project.id, fresh=True)).has_default_assignee:  # whose work it would become
                fields |= ItemFields(assignees=[(await directory.me()).id])
            await self._uow.intend(Intent(task.uid, time.time(), baselines=pair.baselines(names)))
            try:
                made = await self._plane.create_item(project.id, fields | _external_id(task))
            except ApmError as error:
                if error.code != PlaneCode.EXTERNAL_ID_TAKEN:
                    raise
                await self._take_holder(task, project)
                return
            pair = replace(pair, item=made)
            self._echoes.heard(made)
        item = pair.item
        link = replace(self._sync.ports.link_to(project, item), edges=NO_EDGES, seen_at=item.updated_at)
        link = link if item.number else replace(link, key="", url="")
        self._uow.put(published(self._sync, replace(task, link=link).with_baselines(pair.baselines(names))))
        self._sync.items[item.id], self._sync.linked[item.id] = item, task.uid
        self._report.to_plane.append(Change(task.uid, "create"))
        self._echoes.expect(item, item.updated_at, is_new=True)
        await take_facts(self._sync, item)
        await self.send_the_rest(item)

    async def merge(self, item: Item) -> None:
        pair, lookups, moves = await self._decide(item)
        reads, may_mark = 0, await self._may_give_external_id(item)
        while self._has_writes(pair, moves) or (may_mark and not pair.item.external_id):
            # Plane has no conditional write, so this keeps the time in which an edit could be overwritten short.
            reads += 1
            self._report.requests += 1
            if not self._sync.is_preview and (reads > 1 or not self._sync.scope.refresh):  # which has just read it
                item = self._sync.items[item.id] = (await self._plane.item(item.ref)).item
                pair, lookups, moves = await self._decide(item)
            extra = _external_id(pair.task) if may_mark and not item.external_id else ItemFields()
            if await self._push(pair, lookups, moves, extra, may_give_up=reads < _MAX_READS_BEFORE_A_WRITE):
                break
        self._pull(replace(pair, task=self._sync.task_of(item.id)), lookups, moves)
        await self.send_the_rest(item)

    async def send_the_rest(self, item: Item) -> None:
        """Send what only adds to an item."""
        if blockers := self._new_blockers(self._sync.task_of(item.id)):
            await self._relate(item, blockers)
        await tell(self._sync, self._echoes, item)

    async def _take_holder(self, task: Task, project: Project) -> None:
        """The list did not show the item that has this uid: it is archived, or another clone has just made it."""
        holder = await self._plane.item_by_external_id(project.id, SOURCE, task.uid)
        if holder is None or holder.id in self._sync.linked:
            self._report.warn(notices.task_skipped(task, "Another task's item has its uid as its external id."))
        elif holder.archived or holder.is_draft:
            link = self._sync.ports.link_to(project, holder)
            self._uow.put(replace(task, link=link), Change(task.uid, "link", after=link.key))
            await departures.settle(self._sync, [self._uow.tasks[task.uid]])
        else:
            adopt(self._sync, task, project, holder)
            await take_facts(self._sync, holder)
            await self.merge(holder)

    async def _decide(self, item: Item) -> tuple[Pair, Lookups, dict[str, Direction]]:
        pair = self._sync.pair(self._sync.task_of(item.id), item)
        if not pair.unsettled:
            return pair, Lookups(), {}
        lookups = await self._sync.ports.lookups(self._sync.projects[item.project_id], item, pair.unsettled)
        has_moved = item.id in self._sync.stale or item.updated_at > looked_until(self._sync, item.project_id)
        if has_moved and any(pair.may_be_the_creators_edit(name, lookups) for name in pair.unsettled):
            pair = replace(pair, task=await with_creator(self._sync.ports, pair.task, item))  # roles change
            self._uow.put(pair.task)
        pair = await settle_description(self._sync, self._echoes, pair, lookups)
        moves = pair.moves(lookups, self._sync.scope.keep)
        moves = {name: it for name, it in moves.items() if it is not Direction.PUSH or self._sync.scope.sends(name)}
        if moves.get("parent") is Direction.PUSH and pair.parent_id and self._sync.is_within(pair.parent_id, item.id):
            del moves["parent"]  # Plane would accept the cycle
            self._report.warn(notices.parent_cycle(pair.task, self._sync.key_of(pair.parent_id)))
        return pair, lookups, moves

    async def _may_give_external_id(self, item: Item) -> bool:
        """An import does that, or the next sync if it was cut short. An unlink, in any clone, leaves the source."""
        if self._sync.scope.is_import:
            return True
        if item.external_id or item.external_source or not self._sync.scope.sends("items"):
            return False
        return not (await self._sync.ports.directory.project(item.project_id)).as_guest

    def _has_writes(self, pair: Pair, moves: dict[str, Direction]) -> bool:
        return (
            Direction.PUSH in moves.values() or bool(self._new_blockers(pair.task)) or has_news(self._sync, pair.task)
        )

    def _new_blockers(self, task: Task) -> frozenset[str]:
        if not self._sync.scope.sends("dependencies") or not self._sync.has_relations or not task.dependencies:
            return frozenset()
        return task.edges.to_send(self._sync.prerequisites(task), self._sync.linked)

    async def _push(
        self, pair: Pair, lookups: Lookups, moves: dict[str, Direction], extra: ItemFields, *, may_give_up: bool
    ) -> bool:
        """Give False if the rate limit held the write back for so long that the item should be read again."""
        task, item, names = pair.task, pair.item, _named(moves, Direction.PUSH)
        fields = await _to_send(pair, names, lookups) | extra
        if not fields:
            return True
        sent, written_at = pair.after_sending(fields), item.updated_at
        self._report.requests += 1
        if not self._sync.is_preview:
            await self._uow.intend(Intent(task.uid, time.time(), item.id, sent.baselines(names)))
            write = self._plane.update_item(item.ref, fields)
            if (answer := await (self._unless_held_back(write) if may_give_up else write)) is None:
                return False
            sent, written_at = replace(pair, item=answer), self._echoes.heard(answer)
        self._uow.put(task.with_baselines(sent.baselines(names)))
        self._sync.items[item.id] = sent.item  # beside the new baselines, the old values would pass for edits
        shown = [(name, self._shown(pair, name, lookups)[1], self._shown(sent, name, lookups)[1]) for name in names]
        self._wrote(item, written_at, *(Change(task.uid, "update", *each) for each in shown))
        return True

    async def _unless_held_back(self, write: Awaitable[Item]) -> Item | None:
        sending = asyncio.ensure_future(write)
        try:
            while not (await asyncio.wait([sending], timeout=0.1))[0]:
                if (seconds := self._plane.seconds_to_wait()) > _STALE_AFTER_SECONDS:
                    sending.cancel()
                    await asyncio.sleep(seconds)
                    return None
            return sending.result()
        finally:
            sending.cancel()

    def _pull(self, pair: Pair, lookups: Lookups, moves: dict[str, Direction]) -> None:
        task, names = pair.task, _named(moves, Direction.PULL)
        taken = pair.after_taking(names, lookups)
        if "description" in names and len(taken.task.description.encode()) > MAX_TEXT_BYTES:
            self._report.warn(notices.task_skipped(task, "Its item's description is over 1 MB. Shorten it in Plane."))
            names.remove("description")
            taken = pair.after_taking(names, lookups)
        if "status" in names:
            state, is_saved = lookups.states.name_of(pair.item.state_id), partial(self._uow.is_saved, task.uid)
            taken = replace(taken, task=reopened(task, taken.task, pair.item, state, is_saved))
        if task.is_claimed and not taken.task.is_claimed:
            self._uow.warn_once_saved(notices.claim_ended(task, taken.task.status, is_preview=self._sync.is_preview))
        changes = [Change(task.uid, "update", name, getattr(task, name), getattr(taken.task, name)) for name in names]
        if settled := names + _named(moves, Direction.AGREE):
            self._uow.put(taken.task.with_baselines(taken.baselines(settled)), *changes)
        for name in _named(moves, Direction.CONFLICT):
            self._report.conflicts.append(Conflict(task.uid, name, *self._shown(pair, name, lookups)))

    async def _relate(self, item: Item, blockers: frozenset[str]) -> None:
        task, stored, sent_at = self._sync.task_of(item.id), set(blockers), self._echoes.now()
        self._report.requests += 1
        if not self._sync.is_preview:
            await self._uow.intend(Intent(task.uid, time.time(), item.id, blockers=blockers))
            try:
                stored = await self._plane.add_blockers(item.ref, sorted(blockers))
            except ApmError as error:
                if error.code != PlaneCode.PLANE_ROUTE_NOT_FOUND:
                    raise
                do_without_relations(self._sync)
                return
        self._uow.put(task.with_edges(task.edges.sent(blockers, stored)))
        for key in sorted(map(self._sync.key_of, blockers - stored)):
            self._report.warn(notices.relation_refused(task, key))
        keys = sorted(map(self._sync.key_of, blockers & stored))
        self._wrote(item, sent_at, *(Change(task.uid, "relate", after=key) for key in keys))

    def _wrote(self, item: Item, moment: datetime, *changes: Change) -> None:
        self._report.to_plane += changes
        self._echoes.expect(item, moment)

    def _shown(self, pair: Pair, name: str, lookups: Lookups) -> tuple[str, str]:
        local, remote = pair.shown(name, lookups)
        if name == "parent":
            with suppress(KeyError):  # an item that the list did not show goes by its id
                return local and self._sync.key_of(local), remote and self._sync.key_of(remote)
        return local, remote


async def _to_send(pair: Pair, names: list[str], lookups: Lookups) -> ItemFields:
    """Rewriting a long description would hold up the event loop."""
    return (
        await asyncio.to_thread(pair.to_send, names, lookups)
        if "description" in names
        else pair.to_send(names, lookups)
    )


def _named(moves: dict[str, Direction], wanted: Direction) -> list[str]:
    return [name for name, move in moves.items() if move is wanted]


def _external_id(task: Task) -> ItemFields:
    return ItemFields(external_source=SOURCE, external_id=task.uid)
