"""What a sync needs besides Plane."""

from collections.abc import Callable, Sequence
from typing import Protocol

from apm_plane.domain.sync.rules import Rule
from apm_plane.domain.sync.tasks import Task

Progress = Callable[[float, str], None]


class Plan(Protocol):
    """One plan."""

    async def read(self, *, missing_ok: bool = False) -> list[Task]:
        """Give every task, each before its subtasks."""

    async def update(self, edits: Sequence[tuple[Task, Task]], rules: Sequence[Rule] = ()) -> None:
        """Change each task from what it was to what it is, all or none. CONFLICT if one is no longer as it was."""

    async def add(self, tasks: Sequence[Task], rules: Sequence[Rule] = ()) -> None:
        """Add tasks with the uids that they have. This and `update` store `rules` in the same write."""

    async def rules(self) -> list[Rule]:
        """A plan that does not exist yet has none."""

    async def change_rules(self, add: Sequence[Rule] = (), remove: Sequence[Rule] = ()) -> None: ...


class Journal(Protocol):
    """A note that outlives a crash. Whoever holds it is the only one who is syncing the plan."""

    def read(self) -> bytes: ...

    async def write(self, content: bytes) -> None: ...
