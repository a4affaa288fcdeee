"""The difference that a write makes, as stores save it and the history keeps it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from apm_task.domain.plan.task import Claim, Header, Task


class Edit(NamedTuple):
    """One top-level task, before and after. None means that it isn't there."""

    before: Task | None
    after: Task | None
    position: int | None = None  # where it stood, if it was removed

    @property
    def task(self) -> Task:
        task = self.after or self.before
        assert task is not None
        return task


class Delta(Struct, frozen=True):
    edits: tuple[Edit, ...] = ()
    header: tuple[Header, Header] | None = None  # before and after
    claims: Mapping[str, tuple[Claim | None, Claim | None]] = field(default_factory=dict)  # by the task's uid

    @property
    def changes_plan(self) -> bool:
        return bool(self.edits or self.header)
