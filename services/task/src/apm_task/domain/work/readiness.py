"""Which tasks can be worked on, and which of them comes first."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse, islice

from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Ending, NoteKind, Priority, Status, Task, TaskType, id_order, nodes_of
from apm_task.domain.work.chains import ChainLengths
from apm_task.domain.work.filters import TaskFilter, labels_of
from apm_task.domain.work.holds import held_subtasks, hold_on
from apm_task.domain.work.landing import is_met
from apm_task.domain.work.overlap import FilesInUse
from apm_task.domain.work.parking import parked_by, worn_out

_Tier = tuple[Status, Priority]
_TIERS: list[_Tier] = [(status, priority) for status in (Status.IN_PROGRESS, Status.PENDING) for priority in Priority]
_Order = tuple[float, str, int]  # of the task's id, and a subtask's position
_Entry = tuple[int, _Order, str]  # the chain's length, negated, the order and the uid
_Queue = tuple[Priority, str]  # with a label, or with none for all tasks
_LOOKAHEAD = 200  # tasks of each priority, in the search for one whose files are free


def unmet(plan: Plan, task: Task) -> list[str]:
    return [dependency for dependency in task.dependencies if not is_met(plan, dependency)]


def open_subtasks(task: Task) -> list[Task]:
    return [subtask for subtask in task.subtasks if subtask.status in OPEN]


def subtasks_in_review(task: Task) -> list[Task]:
    """Give those that an agent claimed and completed on their own, and that are not done yet."""
    waiting = (each for each in task.subtasks if each.status is Status.REVIEW and each.attempts)
    return [each for each in waiting if each.attempts[-1].ended == Ending.COMPLETED or each.attempts[-1].review]


def next_subtask(plan: Plan, task: Task) -> Task | None:
    startable = [subtask for subtask in open_subtasks(task) if not (unmet(plan, subtask) or plan.claim_on(subtask))]
    startable = [subtask for subtask in startable if not hold_on(subtask, subtask)]
    return min(startable, key=lambda subtask: subtask.status is not Status.IN_PROGRESS, default=None)


def is_epic(plan: Plan, task: Task) -> bool:
    return task.type is TaskType.EPIC and not plan.parent(task) and not _is_redone_whole(task)


def _is_redone_whole(epic: Task) -> bool:
    """Someone sent it back and named no part of it, so one agent gets it all."""
    is_at_work = epic.status is Status.PENDING or bool(epic.open_attempt)
    return is_at_work and not open_subtasks(epic) and any(note.kind == NoteKind.REOPENING for note in epic.notes)


def handed_out_as(task: Task) -> tuple[Task, ...]:
    """Give what agents get of a top-level task."""
    return task.subtasks if goes_in_parts(task) else (task,)


def goes_in_parts(task: Task) -> bool:
    is_shared_out = task.type is TaskType.EPIC and not _is_redone_whole(task)
    return is_shared_out or bool(task.subtasks and held_subtasks(task))


def can_start(plan: Plan, task: Task) -> bool:
    """Tell whether a task or a subtask can be claimed, leaving other claims aside."""
    # A task that shares its id is never handed out, since no report could name it.
    if task.status not in OPEN or unmet(plan, task) or task.id in plan.repeated_ids:
        return False
    parent = plan.parent(task)
    if hold_on(parent or task, task):
        return False
    if parent:
        return parent.status in OPEN and not unmet(plan, parent)
    if goes_in_parts(task) or any(map(parked_by, task.subtasks)):  # finishing the task would bury the question
        return False
    left = open_subtasks(task)
    return not all(unmet(plan, each) for each in left) if left else not subtasks_in_review(task)


def startable(plan: Plan, tasks: Iterable[Task]) -> list[Task]:
    return [each for each in tasks if can_start(plan, each) and plan.top(each).uid not in plan.held]


def _availability(plan: Plan, now: float) -> Callable[[str], bool]:
    """Tell by its uid whether a task is free, in whole and in part, of live claims, rewinds and too many failures."""
    withheld = {node.uid for node in nodes_of([*map(plan.by_uid, plan.held), *worn_out(plan, now)])}

    def is_free(uid: str) -> bool:
        task = plan.get(uid)
        family = (task, plan.top(task), *task.subtasks)
        return uid not in withheld and not any(plan.live_claim_on(each, now) for each in family)

    return is_free


def unavailable(plan: Plan, now: float) -> set[str]:
    tops = {plan.top(task).uid for task in map(plan.by_uid, (*plan.claims, *plan.held)) if task}
    return set(filterfalse(_availability(plan, now), (node.uid for node in nodes_of(map(plan.by_uid, tops)))))


class Startable:
    """What can be handed out, by status and priority. After an edit, only the tasks near it are looked at again."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._tiers: dict[_Tier, dict[str, _Order]] = {tier: {} for tier in _TIERS}
        self._members: dict[str, list[tuple[_Tier, str]]] = {}  # this and the next three go by top-level uids
        self._entries: dict[str, set[tuple[_Queue, _Entry]]] = {}
        self._doubtful_uids = {task.uid for task in plan.tasks}
        self._unqueued_uids: set[str] = set()
        self._changed_ids: set[str] = set()
        self._queues: dict[_Queue, list[_Entry]] = defaultdict(list)  # the pending tasks, in the order for claiming

    def changed(self, edit: Edit) -> None:
        self._doubtful_uids.add(edit.task.uid)
        self._changed_ids.update(node.id for node in nodes_of(edit[:2]))

    def tiers(self) -> dict[_Tier, dict[str, _Order]]:
        """Give each tier, best first, as the place of each task in the order of ids, by uid."""
        plan = self._plan
        for task_id in self._changed_ids:
            self._doubtful_uids.update(
                plan.top(near).uid for near in plan.dependents(task_id) + plan.holders_of(task_id)
            )
        for uid in self._doubtful_uids:  # all of them first, since a subtask may have moved between two
            for tier, member in self._members.pop(uid, ()):
                del self._tiers[tier][member]
                self._unqueued_uids.add(uid)
        for top in map(plan.by_uid, self._doubtful_uids):
            if top and top.status in OPEN and not plan.parent(top):
                self._admit(top)
        self._doubtful_uids, self._changed_ids = set(), set()
        return self._tiers

    def _admit(self, top: Task) -> None:
        for position, task in enumerate(handed_out_as(top)):
            if can_start(self._plan, task):
                tier = task.status, task.priority or top.priority or Priority.MEDIUM
                self._tiers[tier][task.uid] = (*id_order(top.id), position)
                self._members.setdefault(top.uid, []).append((tier, task.uid))
                self._unqueued_uids.add(top.uid)

    def pending(self, priority: Priority, labels: Iterable[str]) -> Iterator[str]:
        """Give the uids of pending tasks, longest chain first. All that have the labels are among them."""
        self._requeue()
        queue = min((self._queues.get((priority, label), []) for label in ("", *labels)), key=len)
        return (uid for _, _, uid in queue)

    def _requeue(self) -> None:
        plan = self._plan
        tiers, chains = self.tiers(), plan.index(ChainLengths)
        uids, self._unqueued_uids = self._unqueued_uids | chains.take_altered(), set()
        gone, new = set(), set()
        for top in uids:
            gone |= self._entries.pop(top, set())
            if entries := {
                ((priority, label), (-chains.of(top), tiers[status, priority][uid], uid))
                for (status, priority), uid in self._members.get(top, ())
                if status is Status.PENDING
                for label in ("", *labels_of(plan, plan.get(uid)))
            }:
                self._entries[top] = entries
                new |= entries
        for name, entry in gone - new:
            del self._queues[name][bisect_left(self._queues[name], entry)]
        for name, entry in sorted(new - gone):  # so that the first filling only appends
            insort(self._queues[name], entry)


def ready_tiers(plan: Plan, wanted: TaskFilter, now: float) -> list[dict[str, _Order]]:
    taken, tiers = unavailable(plan, now), []
    for (_, priority), tier in plan.index(Startable).tiers().items():
        if wanted.priority in (None, priority):
            if wanted.text or wanted.labels or wanted.document:
                tier = {uid: order for uid, order in tier.items() if wanted.matches(plan, plan.get(uid))}
            if not tier.keys().isdisjoint(taken):
                tier = {uid: order for uid, order in tier.items() if uid not in taken}
            tiers += [tier] if tier else []
    return tiers


def next_task(plan: Plan, wanted: TaskFilter, now: float) -> tuple[Task | None, int]:
    """Give the ready task that comes first, and how many are ready."""
    tiers = ready_tiers(plan, wanted, now)
    first = plan.by_uid(min(tiers[0], key=tiers[0].__getitem__)) if tiers else None
    return first, sum(map(len, tiers))


def task_to_claim(plan: Plan, wanted: TaskFilter, now: float, epic: Task | None = None) -> Task | None:
    """Pick for an agent, from one epic if that is given. Starting the longest chain first finishes soonest."""
    is_free, files = _availability(plan, now), FilesInUse(plan, now)
    within = {subtask.uid for subtask in epic.subtasks} if epic else None

    def offered(uids: Iterable[str]) -> Iterator[Task]:
        free = map(plan.get, filter(is_free, uids))
        return islice((task for task in free if wanted.matches(plan, task)), _LOOKAHEAD)

    first = None
    for uids in _candidates(plan, wanted, within, now):
        for task in offered(uids):
            if not any(files.clashes(task)):
                return task
            first = first or task
    # Work that an agent began, but whose lease is not here, comes last: it may be going on in another clone.
    return first or next(offered(_started_elsewhere(plan, within)), None)


def _started_elsewhere(plan: Plan, within: set[str] | None) -> Iterator[str]:
    """Work in progress that no agent began is a person's, so it is left out."""
    for tier in ((Status.IN_PROGRESS, priority) for priority in Priority):
        unleased = plan.index(Startable).tiers()[tier].keys() - plan.claims.keys()
        uids = _in_order(plan, tier, unleased if within is None else unleased & within)
        yield from (uid for uid in uids if plan.get(uid).open_attempt)


def _candidates(plan: Plan, wanted: TaskFilter, within: set[str] | None, now: float) -> Iterator[Iterable[str]]:
    """Give abandoned work and then new work, a priority at a time."""
    priorities = [wanted.priority] if wanted.priority else list(Priority)
    # A reviewer's claim on a task that is in progress again has ended too.
    ended = {uid for uid, claim in plan.claims.items() if claim.expires_at <= now or claim.review}
    for priority in priorities:
        yield _in_order(plan, (Status.IN_PROGRESS, priority), ended if within is None else ended & within)
    for priority in priorities:
        if within is None:
            yield plan.index(Startable).pending(priority, wanted.labels)
        else:
            yield _in_order(plan, (Status.PENDING, priority), within)


def _in_order(plan: Plan, name: _Tier, within: set[str]) -> list[str]:
    tier, chains = plan.index(Startable).tiers()[name], plan.index(ChainLengths)
    uids = tier.keys() & within
    return sorted(uids, key=lambda uid: (-chains.of(plan.top(plan.get(uid)).uid), tier[uid], uid))
