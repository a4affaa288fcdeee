"""A plan store in memory. It passes the store suite, but has no task files, rewinds or limit on a plan's size."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from msgspec import structs
from msgspec.structs import replace

from apm_errors import ApmError, Code
from apm_task.adapters.records import edit_row
from apm_task.application.ports import Receipt
from apm_task.domain.history.abridging import abridged
from apm_task.domain.history.entries import MOST_BYTES, MOST_ENTRIES, Entry
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Counters, Header


class _Change(NamedTuple):
    entry: Entry
    delta: Delta
    size: int


@dataclass(frozen=True)
class _Version:
    """All that is stored of a plan. A commit replaces it whole, so readers never wait for a writer."""

    revision: str = ""  # none while there is no plan
    tasks: tuple = ()
    header: Header = field(default_factory=Header)
    counters: Counters = field(default_factory=Counters)
    claims: dict = field(default_factory=dict)
    changes: tuple = ()  # newest first
    receipts: dict = field(default_factory=dict)


@dataclass
class _Stored:
    version: _Version = field(default_factory=_Version)
    writers: threading.Lock = field(default_factory=threading.Lock)


class MemoryStore:
    """Stores that are given the same `storage`, a dict, are replicas of each other."""

    def __init__(self, storage=None, wait_seconds=15):
        self._storage = {} if storage is None else storage
        self._wait_seconds = wait_seconds
        self._copies = {}

    def put(self, ref, document):
        """Start the plan afresh as a file has it, with no history."""
        self._copy(ref).stored.version = _Version(
            uuid4().hex, tuple(document.tasks), document.header, document.counters
        )

    @contextmanager
    def reading(self, ref, *, missing_ok=False):
        copy = self._copy(ref)
        with copy.in_use:
            copy.catch_up()
            if not (copy.revision or missing_ok):
                raise ApmError(Code.PLAN_NOT_FOUND, f"There is no plan at {copy.location}.", tasksPath=copy.location)
            yield copy

    @contextmanager
    def writing(self, ref, *, missing_ok=False):
        writers = self._copy(ref).stored.writers
        if not writers.acquire(timeout=self._wait_seconds):
            raise ApmError(Code.BUSY, "Another writer has the plan. Try again.")
        try:
            with self.reading(ref, missing_ok=missing_ok) as copy:
                try:
                    yield copy
                finally:
                    copy.plan.rollback()
        finally:
            writers.release()

    def _copy(self, ref):
        key = (ref.root or ref.project, ref.plan)
        stored = self._storage.setdefault(key, _Stored())
        return self._copies.setdefault(key, _Copy(stored, "memory:" + "#".join(filter(None, key))))


class _Copy:
    """As in the real stores, one `Plan` lasts from call to call, so a bad rollback or a stale index shows."""

    def __init__(self, stored, location):
        self.stored = stored
        self.location = location
        self.in_use = threading.Lock()
        self.plan = Plan()
        self._version = _Version()

    @property
    def revision(self):
        return self._version.revision

    def catch_up(self):
        version = self.stored.version
        if version.revision != self.revision:
            self._version, self.plan = version, Plan()
            self.plan.header, self.plan.counters = version.header, version.counters
            self.plan.replace_tasks(version.tasks)
            for uid, claim in version.claims.items():
                self.plan.set_claim(uid, claim)
            self.plan.accept()

    def notices(self):
        return []

    def entries(self):
        return [change.entry for change in self._version.changes]

    def delta_of(self, change_id):
        return next(change.delta for change in self._version.changes if change.entry.id == change_id)

    def changes_to(self, name):
        return {
            change.entry.id
            for change in self._version.changes
            if any(name in (edit.task.uid, edit.task.id) for edit in change.delta.edits)
        }

    def receipt(self, request_id):
        return self._version.receipts.get(request_id)

    def commit(self, commit):
        plan, changes, receipts, change_id = self.plan, self._version.changes, self._version.receipts, 0
        if commit.entry:
            change_id = changes[0].entry.id + 1 if changes else 1
            delta = replace(commit.delta, edits=tuple(map(abridged, commit.delta.edits)))
            size = sum(len(side or b"") for edit in delta.edits for side in edit_row(edit)[:2])
            changes = _bounded([_Change(structs.replace(commit.entry, id=change_id), delta, size), *changes])
        if commit.request_id:
            receipts = receipts | {commit.request_id: Receipt(change_id, commit.outcome)}
        self._version = self.stored.version = _Version(
            uuid4().hex, tuple(plan.tasks), plan.header, plan.counters, dict(plan.claims), changes, receipts
        )
        plan.accept()
        return change_id


def _bounded(changes):
    while len(changes) > 1 and (len(changes) > MOST_ENTRIES or sum(change.size for change in changes) > MOST_BYTES):
        changes.pop()
    return tuple(changes)
