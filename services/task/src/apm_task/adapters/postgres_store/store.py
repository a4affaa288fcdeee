"""Opens plans, and lets one writer at a time at each, among all replicas."""

from collections.abc import Iterator
from contextlib import contextmanager

from apm_postgres import check_names
from apm_postgres.database import Database
from apm_postgres.failures import busy
from apm_postgres.locks import Connection, lock
from apm_task.adapters.postgres_store.open_plan import DatabasePlan
from apm_task.adapters.postgres_store.plan_copy import PlanCopy
from apm_task.adapters.slots import Slot, Slots
from apm_task.application.ports import PlanRef

_PLANS_IN_MEMORY = 128


class PostgresStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._slots: Slots[PlanCopy] = Slots(_PLANS_IN_MEMORY)

    @contextmanager
    def reading(self, ref: PlanRef, *, missing_ok: bool = False) -> Iterator[DatabasePlan]:
        slot = self._slot(ref)
        with self._database.transaction() as connection, slot.in_use:
            yield _opened(connection, slot.plan, missing_ok=missing_ok)

    @contextmanager
    def writing(self, ref: PlanRef, *, missing_ok: bool = False) -> Iterator[DatabasePlan]:
        slot = self._slot(ref)
        if not slot.plan.head.revision:  # loading a large plan takes seconds, which other replicas need not wait for
            with self.reading(ref, missing_ok=missing_ok):
                pass
        with slot.turn(self._database.wait_seconds, busy), self._database.transaction() as connection:
            lock(connection, "plan", ref.project, ref.plan)
            with slot.in_use:
                stored = _opened(connection, slot.plan, missing_ok=missing_ok)
                try:
                    yield stored
                finally:
                    stored.plan.rollback()

    def _slot(self, ref: PlanRef) -> Slot[PlanCopy]:
        check_names(ref.project, ref.plan)
        return self._slots.find((ref.project, ref.plan), lambda: PlanCopy(ref.project, ref.plan))


def _opened(connection: Connection, copy: PlanCopy, *, missing_ok: bool) -> DatabasePlan:
    copy.catch_up(connection)
    stored = DatabasePlan(connection, copy)
    if not missing_ok:
        stored.require_existence()
    return stored
