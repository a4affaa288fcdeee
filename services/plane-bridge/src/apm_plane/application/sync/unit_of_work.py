"""The plan while a sync works on it, with a journal of the writes to Plane that it does not show yet.

Plane and the plan can't be written in one step. So each write to Plane is journalled first. After a crash or a lost
answer, the next sync then knows its own write from a person's edit, even if the task has changed again since.
"""

import time
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace

from apm_errors import Notice
from apm_plane.application.sync.journal import Intent, comments_of, decode_journal, encode_journal
from apm_plane.application.sync.ports import Journal, Plan
from apm_plane.domain.sync.report import Change, Report
from apm_plane.domain.sync.tasks import Note, Task

_MAX_UNSAVED_WRITES = 50
_MAX_UNSAVED_SECONDS = 20


class UnitOfWork:
    """Without a journal it is a preview, which saves nothing."""

    def __init__(self, plan: Plan, tasks: Sequence[Task], journal: Journal | None, report: Report) -> None:
        self.tasks = {task.uid: task for task in tasks}
        self.first_statuses = {task.uid: task.status for task in tasks}
        earlier = decode_journal(journal.read() if journal else b"")
        self.earlier_intents = earlier.intents
        self.unchecked = earlier.unchecked
        self.looks = earlier.looks
        self._kept: list[Intent] = []
        self._checked: set[str] = set()
        self._plan, self._journal, self._report = plan, journal, report
        self._stored = dict(self.tasks)
        self._changed: dict[str, None] = {}
        self._changes: list[Change] = []
        self._warnings: list[Notice] = []
        self._intents = list(self.earlier_intents)
        self._fulfilled = 0  # how many of the intents `tasks` reflects
        self._saved_at = time.monotonic()

    def put(self, task: Task, *changes: Change) -> None:
        """The changes are reported once they are saved."""
        if task != self.tasks[task.uid]:
            self.tasks[task.uid] = task
            self._changed[task.uid] = None
        self._changes += changes

    def is_saved(self, uid: str, note: Note) -> bool:
        return note in self._stored[uid].notes

    def keep_intents(self, but_for: Iterable[str]) -> None:
        """Leave to a later sync what an earlier one wrote for other tasks, or in making an item."""
        uids = set(but_for)
        self._kept = [each for each in self.earlier_intents if each.uid not in uids or not each.item_id]
        self.earlier_intents = [each for each in self.earlier_intents if each not in self._kept]
        self._intents = list(self.earlier_intents)

    async def record_looks(self, looks: Mapping[str, str]) -> None:
        if list(looks.items()) != list(self.looks.items()):
            self.looks = dict(looks)
            await self._write_journal()

    def warn_once_saved(self, notice: Notice) -> None:
        """Warn of something that has been `put`."""
        self._warnings.append(notice)

    async def mark_unchecked(self, checks: Sequence[str]) -> None:
        """They come before any that were unchecked already."""
        if checks:
            self.unchecked = list(dict.fromkeys([*checks, *self.unchecked]))
            self._checked.difference_update(checks)
            await self._write_journal()

    async def mark_echoed(self, item_ids: Sequence[str]) -> None:
        """Their moves were put down to our writes, and a person's blocker or comment moves an item the same way."""
        await self.mark_unchecked([*item_ids, *map(comments_of, item_ids)])

    def mark_checked(self, checks: Iterable[str]) -> None:
        self._checked.update(checks)

    async def intend(self, intent: Intent) -> None:
        self._intents.append(intent)
        await self._write_journal()

    def mark_fulfilled(self) -> None:
        """Say that the outcome of every write so far has been `put`."""
        self._fulfilled = len(self._intents)

    async def save_if_due(self) -> None:
        if self._fulfilled >= _MAX_UNSAVED_WRITES or time.monotonic() - self._saved_at > _MAX_UNSAVED_SECONDS:
            await self.save()

    async def save(self) -> None:
        edits = [(self._stored[uid], self.tasks[uid]) for uid in self._changed if self._stored[uid] != self.tasks[uid]]
        if edits and self._journal:
            await self._plan.update(edits)
        self._stored |= {task.uid: task for _, task in edits}
        self._report.from_plane += self._changes
        for notice in self._warnings:
            self._report.warn(notice, only_now=True)
        self._changed, self._changes, self._warnings, self._saved_at = {}, [], [], time.monotonic()
        unchecked = [each for each in self.unchecked if each not in self._checked]
        if self._fulfilled or unchecked != self.unchecked:
            self._intents, self._fulfilled, self.unchecked = self._intents[self._fulfilled :], 0, unchecked
            await self._write_journal()

    async def take_new_statuses(self, uids: Set[str]) -> list[Task]:
        """Save, and give those of these tasks that the plan then has in another status."""
        await self.save()
        now = (task for task in await self._plan.read() if task.uid in uids)
        news = [(self.tasks[task.uid], task) for task in now if task.status != self.tasks[task.uid].status]
        for was, task in news:  # its other edges may lead to tasks that this sync does not know
            self.tasks[task.uid] = self._stored[task.uid] = replace(
                task, parent=was.parent, dependencies=was.dependencies
            )
        return [self.tasks[task.uid] for _, task in news]

    async def _write_journal(self) -> None:
        if self._journal:
            await self._journal.write(encode_journal([*self._intents, *self._kept], self.unchecked, self.looks))
