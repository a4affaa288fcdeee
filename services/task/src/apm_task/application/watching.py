"""Following a plan as it changes."""

import math
from collections.abc import Mapping

from msgspec import Struct

from apm_task.application.plans import UnitOfWork
from apm_task.domain.plan.task import Claim, Status, Task
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.readiness import ready_tiers


class News(Struct, frozen=True):
    changed: list[Task]
    claims: Mapping[str, Claim]
    removed_uids: list[str]
    status_counts: Mapping[Status, int]
    ready_uids: list[str]
    unready_uids: list[str]


class Watcher:
    def __init__(self) -> None:
        self._revision: str | None = None
        self._tasks: dict[str, Task] = {}
        self._claims: dict[str, Claim] = {}
        self._ready: set[str] = set()
        self._next_expiry = math.inf

    def news(self, unit: UnitOfWork) -> News | None:
        """Give what has changed since the last call, or None if the revision is the same and no lease has ended."""
        if unit.stored.revision == self._revision and unit.now < self._next_expiry:
            return None
        tasks, claims = {task.uid: task for task in unit.plan.tasks}, dict(unit.plan.claims)
        reclaimed = (unit.plan.by_uid(uid) for uid in claims | self._claims if claims.get(uid) != self._claims.get(uid))
        with_new_claims = {unit.plan.top(node).uid for node in reclaimed if node}
        changed = [task for uid, task in tasks.items() if task != self._tasks.get(uid) or uid in with_new_claims]
        removed_uids = [uid for uid in self._tasks if uid not in tasks]
        expiries = [claim.expires_at for claim in claims.values() if claim.expires_at > unit.now]
        ready = {uid for tier in ready_tiers(unit.plan, TaskFilter(), unit.now) for uid in tier}
        news = News(
            changed,
            claims,
            removed_uids,
            dict(unit.plan.status_counts),
            ready_uids=sorted(ready - self._ready),
            unready_uids=sorted(self._ready - ready),
        )
        self._revision, self._tasks, self._claims, self._ready = unit.stored.revision, tasks, claims, ready
        self._next_expiry = min(expiries, default=math.inf)
        return news
