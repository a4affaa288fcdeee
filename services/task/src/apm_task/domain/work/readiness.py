"""Which tasks can be worked on, and which of them comes first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush

from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Priority, Status, Task, id_order, nodes_of
from apm_task.domain.work.chains import ChainLengths
from apm_task.domain.work.landing import is_met
from apm_task.domain.work.parking import parked_by, worn_out

_Tier = tuple[Status, Priority | None]
_TIERS: list[_Tier] = [(status, priority) for status in (Status.IN_PROGRESS, Status.PENDING) for priority in Priority]


@dataclass(frozen=True)
class TaskFilter:
    status: Status | None = None
    priority: Priority | None = None
    text: str = ""

    def __bool__(self) -> bool:
        return bool(self.status or self.priority or self.text)

    def matches(self, task: Task) -> bool:
        return (
            self.status in (None, task.status)
            and self.priority in (None, task.priority)
            and (
                not self.text or any(self.text.casefold() in text.casefold() for text in (task.title, task.description))
            )
        )


def unmet(plan: Plan, task: Task) -> list[str]:
    return [dependency for dependency in task.dependencies if not is_met(plan, dependency)]


def open_subtasks(task: Task) -> list[Task]:
    return [subtask for subtask in task.subtasks if subtask.status in OPEN]


def next_subtask(plan: Plan, task: Task) -> Task | None:
    startable = [subtask for subtask in open_subtasks(task) if not unmet(plan, subtask)]
    return min(startable, key=lambda subtask: subtask.status is not Status.IN_PROGRESS, default=None)


def can_start(plan: Plan, task: Task) -> bool:
    """Tell whether a top-level task is ready, leaving claims aside."""
    return (
        task.status in OPEN
        and not unmet(plan, task)
        and task.id not in plan.repeated_ids  # it could not be reported on
        and (not task.subtasks or not open_subtasks(task) or next_subtask(plan, task) is not None)
        and not any(map(parked_by, task.subtasks))  # finishing the task would bury the question
    )


class Startable:
    """The tasks that can start, by status and priority. After an edit, only those near it are looked at again."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._tiers: dict[_Tier, dict[str, tuple[float, str]]] = {tier: {} for tier in _TIERS}
        self._doubtful_uids = {task.uid for task in plan.tasks}
        self._changed_ids: set[str] = set()
        self._unqueued_uids: set[str] = set()
        # Heaps of the pending tasks, in the order for claiming. An entry that is out of date goes when it surfaces.
        self._queues: dict[Priority, list[tuple[int, tuple[float, str], str]]] = {each: [] for each in Priority}

    def changed(self, edit: Edit) -> None:
        self._doubtful_uids.add(edit.task.uid)
        self._changed_ids.update(node.id for node in nodes_of(edit[:2]))

    def tiers(self) -> dict[_Tier, dict[str, tuple[float, str]]]:
        """Give each tier, best first, as the place of each task's id in the order of ids, by uid."""
        plan = self._plan
        for task_id in self._changed_ids:
            self._doubtful_uids.update(
                plan.top(near).uid for near in plan.dependents(task_id) + plan.holders_of(task_id)
            )
        for tier in self._tiers.values():
            for uid in self._doubtful_uids & tier.keys():
                del tier[uid]
        for uid in self._doubtful_uids:
            task = plan.by_uid(uid)
            if task and can_start(plan, task) and not plan.parent(task):
                self._tiers[task.status, task.priority or Priority.MEDIUM][uid] = id_order(task.id)
                self._unqueued_uids.add(uid)
        self._doubtful_uids, self._changed_ids = set(), set()
        return self._tiers

    def first_pending(self, priority: Priority) -> str:
        """Give the uid of the task that heads the longest chain in a tier, which must not be empty."""
        tiers, chains = self.tiers(), self._plan.index(ChainLengths)
        uids, self._unqueued_uids = self._unqueued_uids | chains.take_altered(), set()
        for each, queue in self._queues.items():
            tier = tiers[Status.PENDING, each]
            is_bloated = len(queue) > 2 * len(tier) + 100
            if is_bloated:
                queue.clear()
            for uid in tier if is_bloated else uids & tier.keys():
                heappush(queue, (-chains.of(uid), tier[uid], uid))
        queue, tier = self._queues[priority], tiers[Status.PENDING, priority]
        while (uid := queue[0][2]) not in tier or queue[0] != (-chains.of(uid), tier[uid], uid):
            heappop(queue)
        return uid


def _ready(plan: Plan, wanted: TaskFilter, now: float) -> Iterator[tuple[Status, dict[str, tuple[float, str]]]]:
    held = {uid for uid, claim in plan.claims.items() if claim.expires_at > now and not claim.review}
    held.update(plan.held, (task.uid for task in worn_out(plan, now)))
    for (status, priority), tier in plan.index(Startable).tiers().items():
        if wanted.priority in (None, priority):
            if wanted.text or not tier.keys().isdisjoint(held):
                tier = {
                    uid: order
                    for uid, order in tier.items()
                    if uid not in held and (not wanted.text or wanted.matches(plan.get(uid)))
                }
            if tier:
                yield status, tier


def next_task(plan: Plan, wanted: TaskFilter, now: float) -> tuple[Task | None, int]:
    """Give the ready task that comes first, and how many are ready."""
    tiers = [tier for _, tier in _ready(plan, wanted, now)]
    first = plan.by_uid(min(tiers[0], key=tiers[0].__getitem__)) if tiers else None
    return first, sum(map(len, tiers))


def task_to_claim(plan: Plan, wanted: TaskFilter, now: float) -> Task | None:
    """Pick for an agent. Starting the longest chain first is what lets many agents finish soonest."""
    startable, chains = plan.index(Startable), plan.index(ChainLengths)

    def best(tier: dict[str, tuple[float, str]], uids: Iterable[str]) -> Task | None:
        return plan.by_uid(min(uids, key=lambda uid: (-chains.of(uid), tier[uid], uid), default=""))

    started = []
    for status, tier in _ready(plan, wanted, now):
        for priority in Priority:
            if tier is startable.tiers()[Status.PENDING, priority]:  # no filter or claim has narrowed it
                return plan.by_uid(startable.first_pending(priority))
        if status is Status.IN_PROGRESS:
            started.append(tier)
        if task := best(tier, tier.keys() & plan.claims.keys() if status is Status.IN_PROGRESS else tier):
            return task
    # Work whose lease is not here comes last, since it may be going on in another clone. The rest is a person's.
    for tier in started:
        if task := best(tier, (uid for uid in tier if plan.get(uid).open_attempt)):
            return task
    return None
