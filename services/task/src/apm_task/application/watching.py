"""Following a plan as it changes."""

from collections.abc import Mapping
from dataclasses import dataclass

from apm_task.application.plans import Unit
from apm_task.domain.task import Claim, Status, Task


@dataclass(frozen=True)
class News:
    changed: list[tuple[Task, Claim | None]]
    removed_uids: list[str]
    status_counts: Mapping[Status, int]


class Watcher:
    def __init__(self) -> None:
        self._revision: str | None = None
        self._tasks: dict[str, Task] = {}
        self._claims: dict[str, Claim] = {}

    def news(self, unit: Unit) -> News | None:
        """Give what has changed since the last call, or None if the plan is at the same revision."""
        if unit.stored.revision == self._revision:
            return None
        tasks, claims = {task.uid: task for task in unit.plan.tasks}, dict(unit.plan.claims)
        changed = [
            (task, claims.get(uid))
            for uid, task in tasks.items()
            if task != self._tasks.get(uid) or claims.get(uid) != self._claims.get(uid)
        ]
        removed_uids = [uid for uid in self._tasks if uid not in tasks]
        self._revision, self._tasks, self._claims = unit.stored.revision, tasks, claims
        return News(changed, removed_uids, dict(unit.plan.status_counts))
