"""Opens plans, and lets one writer at a time at each."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apm_errors import ApmError, Code
from apm_task.adapters.file_store.open_plan import FilePlan
from apm_task.adapters.slots import Slot, Slots
from apm_task.application.ports import OvertakenError, PlanRef
from apm_workspace.data_folder import ON_A_SERVER, folder_of
from apm_workspace.layout import locate
from apm_workspace.live_plan import live_file
from apm_workspace.locking import LOCK_SECONDS, busy, locked

_PLANS_IN_MEMORY = 16
_TRIES = 5


class FileStore:
    def __init__(self, lock_seconds: float = LOCK_SECONDS) -> None:
        self._lock_seconds = lock_seconds
        self._slots: Slots[FilePlan] = Slots(_PLANS_IN_MEMORY)

    @contextmanager
    def reading(self, ref: PlanRef, *, missing_ok: bool = False) -> Iterator[FilePlan]:
        for tries_left in reversed(range(_TRIES)):
            slot = self._slot(ref)
            with slot.in_use, _reporting_state_failure(slot.plan):
                slot.plan.refresh(locked=False)
                if tries_left and slot.plan.is_displaced():
                    continue
                if not missing_ok:
                    slot.plan.require_file(ref.root)
                yield slot.plan
                return

    @contextmanager
    def writing(self, ref: PlanRef, *, missing_ok: bool = False) -> Iterator[FilePlan]:
        slot = self._slot(ref)
        stored = slot.plan
        # A first load is slow, so it is done before locking. And a call that must fail makes no state folder.
        if not stored.revision or not stored.where.state_dir.is_dir():
            with self.reading(ref, missing_ok=missing_ok):
                pass
        turn = slot.turn(self._lock_seconds, lambda: busy(self._lock_seconds))
        with turn, locked(stored.where, seconds=self._lock_seconds), slot.in_use, _reporting_state_failure(stored):
            stored.refresh(locked=True)
            if stored.is_displaced():
                raise OvertakenError
            if not missing_ok:
                stored.require_file(ref.root)
            try:
                yield stored
            finally:
                stored.plan.rollback()

    def close(self) -> None:
        for slot in list(self._slots.values()):
            with slot.in_use:
                slot.plan.close()

    def _slot(self, ref: PlanRef) -> Slot[FilePlan]:
        where = locate(ref.root, ref.plan)
        path = live_file(where)

        def make() -> FilePlan:
            is_named = ref.project and Path(ref.root) == folder_of(ref.project)
            return FilePlan(where, path, ref.plan, ON_A_SERVER + ref.project if is_named else "")

        return self._slots.find((path, where.state_dir), make)


@contextmanager
def _reporting_state_failure(stored: FilePlan) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        folder = stored.where.state_dir
        is_damage = not isinstance(error, sqlite3.OperationalError)
        remedy = "Delete its state.db, losing only claims and history" if is_damage else "Make room, or allow writing"
        message = (
            f"Can't use the claims and history in {folder}: {error}. Nothing was changed. {remedy}, then try again."
        )
        raise ApmError(Code.WRITE_FAILED, message, path=str(folder)) from error
