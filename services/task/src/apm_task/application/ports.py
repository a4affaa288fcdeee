"""What the use cases need of a store."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from msgspec import Struct

from apm_errors import Notice
from apm_task.domain.history.entries import Entry
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.plan import Plan


class OvertakenError(Exception):
    """A writer that takes no lock, such as an editor, changed the plan first. Nothing was committed."""


class PlanRef(NamedTuple):
    project: str = ""
    plan: str = ""
    root: str = ""


class Receipt(NamedTuple):
    """What a request was answered with, kept so that a repeat gets the same."""

    change_id: int
    outcome: bytes


class Commit(Struct, frozen=True):
    delta: Delta
    entry: Entry | None  # None for what is not worth a line of history: a renewed lease
    request_id: str
    outcome: bytes
    skip_task_files: bool = False


class OpenPlan(Protocol):
    """A plan, up to date, that nothing else in this process touches until the block that opened it ends."""

    @property
    def plan(self) -> Plan: ...

    @property
    def location(self) -> str: ...

    @property
    def revision(self) -> str:
        """Differs whenever the tasks or claims may."""

    def notices(self) -> list[Notice]:
        """Give the store's warnings."""

    def entries(self) -> Sequence[Entry]:
        """Give the history, newest first."""

    def delta_of(self, change_id: int) -> Delta: ...

    def changes_to(self, name: str) -> set[int]:
        """Give the changes that touched the top-level task with this uid, or that ever had this id."""


class LockedPlan(OpenPlan, Protocol):
    """A plan that no other process can write either."""

    def receipt(self, request_id: str) -> Receipt | None: ...

    def commit(self, commit: Commit) -> int:
        """Make the plan's provisional edits durable, all or none, and give the id of their history entry, or 0."""


class PlanStore(Protocol):
    """Both methods raise PLAN_NOT_FOUND for a plan that does not exist, unless `missing_ok` asks for an empty one."""

    def reading(self, ref: PlanRef, *, missing_ok: bool = False) -> AbstractContextManager[OpenPlan]: ...

    def writing(self, ref: PlanRef, *, missing_ok: bool = False) -> AbstractContextManager[LockedPlan]:
        """Edits that were not committed when the block ends are rolled back."""
