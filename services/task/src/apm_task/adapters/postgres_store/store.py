"""Opens plans, and lets one writer at a time at each, among all replicas."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cachetools import LRUCache

from apm_postgres import check_names
from apm_postgres.database import Database
from apm_postgres.failures import busy
from apm_postgres.locks import Connection, lock
from apm_task.adapters.postgres_store.open_plan import DatabasePlan
from apm_task.adapters.postgres_store.plan_copy import PlanCopy
from apm_task.application.ports import PlanRef

_PLANS_IN_MEMORY = 128


@dataclass
class _Slot:
    """Against deadlock, things are taken in one order: `writers`, a connection, the database's lock, `in_use`."""

    copy: PlanCopy
    # Writers queue here, so that they hold one connection between them, and readers aren't held up meanwhile.
    writers: threading.Lock = field(default_factory=threading.Lock)
    in_use: threading.Lock = field(default_factory=threading.Lock)


class PostgresStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._slots: LRUCache[tuple[str, str], _Slot] = LRUCache(_PLANS_IN_MEMORY)
        self._finding = threading.Lock()

    @contextmanager
    def reading(self, ref: PlanRef, *, missing_ok: bool = False) -> Iterator[DatabasePlan]:
        slot = self._slot(ref)
        with self._database.transaction() as connection, slot.in_use:
            yield _opened(connection, slot.copy, missing_ok=missing_ok)

    @contextmanager
    def writing(self, ref: PlanRef, *, missing_ok: bool = False) -> Iterator[DatabasePlan]:
        slot = self._slot(ref)
        if not slot.copy.head.revision:  # loading a large plan takes seconds, which other replicas need not wait for
            with self.reading(ref, missing_ok=missing_ok):
                pass
        with self._turn(slot), self._database.transaction() as connection:
            lock(connection, "plan", ref.project, ref.plan)
            with slot.in_use:
                stored = _opened(connection, slot.copy, missing_ok=missing_ok)
                try:
                    yield stored
                finally:
                    stored.plan.rollback()

    def _slot(self, ref: PlanRef) -> _Slot:
        check_names(ref.project, ref.plan)
        key = (ref.project, ref.plan)
        with self._finding:
            if key not in self._slots:
                self._slots[key] = _Slot(PlanCopy(*key))
            return self._slots[key]

    @contextmanager
    def _turn(self, slot: _Slot) -> Iterator[None]:
        if not slot.writers.acquire(timeout=self._database.wait_seconds):
            raise busy()
        try:
            yield
        finally:
            slot.writers.release()


def _opened(connection: Connection, copy: PlanCopy, *, missing_ok: bool) -> DatabasePlan:
    copy.catch_up(connection)
    stored = DatabasePlan(connection, copy)
    if not missing_ok:
        stored.require_existence()
    return stored
