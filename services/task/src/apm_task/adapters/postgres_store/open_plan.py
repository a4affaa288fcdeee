"""A plan for the length of one transaction."""

from collections.abc import Sequence

import msgspec

from apm_errors import ApmError, Code, Notice, remedy
from apm_postgres.locks import Connection
from apm_task.adapters import records
from apm_task.adapters.postgres_store.plan_copy import PlanCopy
from apm_task.adapters.postgres_store.saving import request_hash, save
from apm_task.application.ports import Commit, Receipt
from apm_task.domain.history.entries import MOST_ENTRIES, Entry
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.plan import Plan

_INCOMPLETE = (
    "A restore left this plan without its history, and perhaps its claims, so it can be read but not changed. Restore "
    "the backup again, or export the plan, delete it from the database and import it; docs/postgresql.md says how."
)


class DatabasePlan:
    def __init__(self, connection: Connection, copy: PlanCopy) -> None:
        self._connection = connection
        self._copy = copy

    @property
    def plan(self) -> Plan:
        return self._copy.plan

    @property
    def location(self) -> str:
        return f"postgresql:{self._copy.project}" + (f"#{self._copy.name}" if self._copy.name else "")

    @property
    def revision(self) -> str:
        return self._copy.head.stamp.hex

    def require_existence(self) -> None:
        if not self._copy.head.revision:
            ways = (remedy(action, "make one") for action in ("plan", "import", "add"))
            raise ApmError(Code.PLAN_NOT_FOUND, f"There is no plan at {self.location}.", *ways, tasksPath=self.location)

    def notices(self) -> list[Notice]:
        return [Notice("RESTORE_INCOMPLETE", _INCOMPLETE)] if self._copy.lacks_history else []

    def entries(self) -> Sequence[Entry]:
        head = self._copy.head
        rows = self._connection.execute(
            "SELECT entry FROM changes WHERE plan_id = %s AND id <= %s ORDER BY id DESC LIMIT %s",
            [head.plan_id, head.last_change, MOST_ENTRIES],
            binary=True,
        )
        return [msgspec.json.decode(entry, type=Entry) for (entry,) in rows]

    def delta_of(self, change_id: int) -> Delta:
        key = [self._copy.head.plan_id, change_id]
        query = "SELECT claims, header_before, header_after FROM changes WHERE plan_id = %s AND id = %s"
        [change] = self._connection.execute(query, key, binary=True)
        query = "SELECT before, after, position FROM edits WHERE plan_id = %s AND change_id = %s ORDER BY number"
        return records.delta_of(self._connection.execute(query, key, binary=True), *change)

    def changes_to(self, name: str) -> set[int]:
        query = "SELECT change_id FROM edits WHERE plan_id = %s AND %s IN (uid, task_id)"
        return {change_id for (change_id,) in self._connection.execute(query, [self._copy.head.plan_id, name.encode()])}

    def receipt(self, request_id: str) -> Receipt | None:
        row = self._connection.execute(
            "SELECT change_id, outcome FROM writes WHERE request_hash = %s",
            [request_hash(self._copy.head.plan_id, request_id)],
            binary=True,
        ).fetchone()
        return Receipt(*row) if row else None

    def commit(self, commit: Commit) -> int:
        """If the answer to COMMIT is lost, the copy is rolled back, and learns the truth when it next catches up."""
        copy = self._copy
        if copy.lacks_history:
            raise ApmError(Code.PLAN_UNREADABLE, _INCOMPLETE)
        positions = copy.plan.new_positions(commit.delta)
        head = save(self._connection, copy, commit, positions)
        self._connection.commit()
        copy.plan.note_stored({edit.task.uid: edit.after for edit in commit.delta.edits}, positions)
        copy.plan.accept()
        copy.head = head
        return head.last_change if commit.entry else 0
