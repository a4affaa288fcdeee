"""A plan in memory, indexed so that a call costs what it touches and not the size of the plan."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar, cast

from msgspec.structs import replace

from apm_errors import ApmError, Code, listing, remedy
from apm_task.domain.plan.delta import Delta, Edit
from apm_task.domain.plan.order import Holders, Order
from apm_task.domain.plan.task import OPEN, Claim, Counters, Header, Status, Task, number_in
from apm_text import shorten


class Index(Protocol):
    """Something worked out from a plan, and kept up to date instead of being worked out again."""

    def changed(self, edit: Edit, /) -> None: ...


AnIndex = TypeVar("AnIndex", bound=Index)


class Plan:
    """Edits are provisional until `accept`, and `rollback` takes them back.

    A damaged plan is held whole: ids may repeat, and edges may dangle or form cycles. An edge to a repeated id means
    the first task that has it.
    """

    def __init__(self) -> None:
        self.header = Header()
        self.counters = Counters()
        self.claims: dict[str, Claim] = {}
        self.held: dict[str, int] = {}  # tasks not to hand out, by uid, each with the rewind that took it back
        self.status_counts: Counter[Status] = Counter()
        self.missing_ids: set[str] = set()
        self._tasks: dict[str, Task] = {}  # top-level, by uid, in order
        self._order: Order | None = None  # kept once it has been asked for
        self._by_uid: dict[str, Task] = {}
        self._places: dict[str, tuple[str, int]] = {}  # of each subtask: its parent's uid, and its position there
        self._uids_by_id: dict[str, str] = {}  # empty for a repeated id
        self._holders: dict[str, Holders] = {}  # of each repeated id
        self._dependent_uids: dict[str, set[str]] = {}
        self._indexes: dict[object, Index] = {}
        self._untold: dict[str, Task | None] = {}  # the tasks edited since the indexes were told, as they were then
        self._tasks_before: dict[str, Task | None] = {}
        self._claims_before: dict[str, Claim | None] = {}
        self._order_before: list[str] | None = None  # noted only once a task is removed or moved
        self._header_before, self._counters_before = self.header, self.counters

    # Reading

    @property
    def tasks(self) -> Collection[Task]:
        return self._tasks.values()

    @property
    def size(self) -> int:
        """How many tasks and subtasks there are."""
        return len(self._by_uid)

    @property
    def repeated_ids(self) -> Collection[str]:
        return self._holders.keys()

    def tasks_from(self, first: Task) -> Iterator[Task]:
        """Give this top-level task and those after it, without passing those before it."""
        return map(self._tasks.__getitem__, self._ordered().starting_at(first.uid))

    def in_order(self, uids: Iterable[str]) -> list[str]:
        """Sort the uids of tasks and subtasks as they stand in the plan."""
        return sorted(uids, key=self._position)

    def _position(self, uid: str) -> tuple[int, int]:
        top, position = self._places.get(uid, (uid, -1))
        return self._ordered().positions[top], position

    def _ordered(self) -> Order:
        self._order = self._order or Order(self._tasks)
        return self._order

    def _forget_order(self) -> None:
        self._order = None
        for holders in self._holders.values():
            holders.forget_order()

    def by_uid(self, uid: str) -> Task | None:
        return self._by_uid.get(uid)

    def by_id(self, task_id: str) -> Task | None:
        uid = self._uids_by_id.get(task_id)
        return None if uid is None else self._by_uid[uid or self._holders[task_id].first()]

    def holders_of(self, task_id: str) -> list[Task]:
        if task_id in self._holders:
            return [self._by_uid[uid] for uid in self.in_order(self._holders[task_id].uids)]
        return [task] if (task := self.by_id(task_id)) else []

    def get(self, name: str) -> Task:
        """Find a task by id or uid, to read it."""
        task = self.by_id(name) or self._by_uid.get(name)
        if task is None:
            parent = self.by_id(name.rpartition(".")[0])
            stored = (task for task in self.tasks if self._tasks_before.get(task.uid, task))
            near = listing(task.id for task in (parent.subtasks if parent else stored)) or "none"
            among = f"The subtasks of {parent.id} are" if parent else "The plan's tasks are"
            message = f"There is no task {shorten(name, 100)}. {among}: {near}."
            raise ApmError(Code.TASK_NOT_FOUND, message, remedy("list", "list them"), id=shorten(name, 100))
        return task

    def get_one(self, name: str) -> Task:
        """Find a task by id or uid, to change it."""
        if name in self.repeated_ids:
            titles = listing(repr(shorten(task.title, 60)) for task in self.holders_of(name))
            message = f"Several tasks have the id {name}: {titles}."
            raise ApmError(Code.AMBIGUOUS_ID, message, remedy("fix", "renumber them"), id=name)
        return self.get(name)

    def parent(self, task: Task) -> Task | None:
        place = self._places.get(task.uid)
        return self._tasks[place[0]] if place else None

    def top(self, task: Task) -> Task:
        return self.parent(task) or task

    def dependents(self, task_id: str) -> list[Task]:
        """Give the tasks and subtasks that name this id as a dependency, in no order."""
        return [self._by_uid[uid] for uid in self._dependent_uids.get(task_id, ())]

    def is_named(self, task_id: str) -> bool:
        """Tell whether any dependency names this id."""
        return task_id in self._dependent_uids

    def is_done(self, task_id: str) -> bool:
        task = self.by_id(task_id)
        return task is not None and (task.status is Status.DONE or self.top(task).status is Status.DONE)

    def claim_on(self, task: Task) -> Claim | None:
        claim = self.claims.get(task.uid)
        is_held = (
            claim and claim.holds(task) and (claim.review or not self.parent(task) or self.top(task).status in OPEN)
        )
        return claim if is_held else None

    def live_claim_on(self, task: Task, now: float) -> Claim | None:
        claim = self.claim_on(task)
        return claim if claim and claim.expires_at > now else None

    def index(self, kind: Callable[["Plan"], AnIndex]) -> AnIndex:
        untold, self._untold = self._untold, {}
        for uid, before in untold.items():
            if (after := self._tasks.get(uid)) is not before:
                for index in self._indexes.values():
                    index.changed(Edit(before, after))
        if kind not in self._indexes:
            self._indexes[kind] = kind(self)
        return cast(AnIndex, self._indexes[kind])

    # As an apm_graph.waits.TaskGraph

    def dependencies_of(self, task_id: str) -> Sequence[str]:
        task = self.by_id(task_id)
        return task.dependencies if task else ()

    def subtasks_of(self, task_id: str) -> Sequence[str]:
        task = self.by_id(task_id)
        return [subtask.id for subtask in task.subtasks] if task and task.subtasks else ()

    def parent_of(self, task_id: str) -> str | None:
        task = self.by_id(task_id)
        parent = self.parent(task) if task else None
        return parent.id if parent else None

    # Editing

    def put(self, task: Task) -> None:
        """Replace the task or subtask that has this uid, or else add a top-level task."""
        if task.uid in self._places:
            parent_uid, position = self._places[task.uid]
            self._put_subtask(self._tasks[parent_uid], position, task)
        elif (old := self._tasks.get(task.uid)) and has_same_edges(old, task):
            self._note_edit(task.uid)
            self._tasks[task.uid] = self._by_uid[task.uid] = task
            self.status_counts[old.status] -= 1
            self.status_counts[task.status] += 1
        else:
            self.put_all({task.uid: task})

    def add_subtask(self, parent: Task, task: Task) -> Task:
        """Add a subtask under its parent's next free id, and give it as added."""
        parent, task_id = self.next_subtask_id(self._tasks[parent.uid])
        self._put_subtask(parent, len(parent.subtasks), task := replace(task, id=task_id))
        return task

    def _put_subtask(self, parent: Task, position: int, task: Task) -> None:
        """Leave its siblings' entries alone, or a batch that fills one task would take quadratic time."""
        self._note_edit(parent.uid)
        subtasks = list(parent.subtasks)
        for replaced in subtasks[position : position + 1]:
            self._unindex_node(replaced)
        subtasks[position : position + 1] = [task]
        self._tasks[parent.uid] = self._by_uid[parent.uid] = replace(parent, subtasks=tuple(subtasks))
        self._places[task.uid] = (parent.uid, position)
        self._index_node(task)

    def remove(self, task: Task) -> None:
        if parent := self.parent(task):
            self.put(replace(parent, subtasks=tuple(each for each in parent.subtasks if each.uid != task.uid)))
        else:
            self.put_all({task.uid: None})

    def put_all(self, tasks: Mapping[str, Task | None]) -> None:
        """Replace, add or remove top-level tasks in one step, between which subtasks may move."""
        edits = [Edit(self._tasks.get(uid), task) for uid, task in tasks.items() if task is not self._tasks.get(uid)]
        if self._order_before is None and any(edit.after is None for edit in edits):
            self._order_before = list(self._tasks)
        for edit in edits:
            self._note_edit(edit.task.uid)
            if self._order and not (edit.before and edit.after):
                (self._order.append if edit.after else self._order.remove)(edit.task.uid)
            if edit.before:
                self._unindex(edit.before)
            if edit.after:
                self._tasks[edit.after.uid] = edit.after
            else:
                del self._tasks[edit.task.uid]
        for edit in edits:
            if edit.after:
                self._index(edit.after)
        if self._order and self._order.is_mostly_gaps:
            self._forget_order()

    def _note_edit(self, uid: str) -> None:
        before = self._tasks.get(uid)
        self._tasks_before.setdefault(uid, before)
        if self._indexes:
            self._untold.setdefault(uid, before)

    def reorder(self, uids: Iterable[str]) -> None:
        """Put the top-level tasks, all of which must be named, in this order."""
        if self._order_before is None:
            self._order_before = list(self._tasks)
        self._tasks = {uid: self._tasks[uid] for uid in uids if uid in self._tasks}
        self._forget_order()
        if self.repeated_ids:
            self._indexes.clear()  # edges may now mean other tasks

    def replace_tasks(self, tasks: Sequence[Task]) -> None:
        """Hold exactly these tasks. Those that are the very objects held already cost next to nothing."""
        wanted = {task.uid: task for task in tasks}
        self.put_all({**dict.fromkeys(self._tasks.keys() - wanted.keys()), **wanted})
        if list(self._tasks) != list(wanted):
            self.reorder(wanted)

    def set_claim(self, uid: str, claim: Claim | None) -> None:
        self._claims_before.setdefault(uid, self.claims.pop(uid, None))
        if claim:
            self.claims[uid] = claim

    def next_task_id(self) -> str:
        number = self._next_free("", self.counters.task)
        self.counters = replace(self.counters, task=number)
        return str(number)

    def next_subtask_id(self, parent: Task) -> tuple[Task, str]:
        """Give the parent with its counter advanced, which the caller must put, and the id."""
        number = self._next_free(f"{parent.id}.", parent.last_subtask)
        return replace(parent, last_subtask=number), f"{parent.id}.{number}"

    def next_requirement_id(self) -> str:
        self.counters = replace(self.counters, requirement=self.counters.requirement + 1)
        return f"R{self.counters.requirement}"

    def _next_free(self, prefix: str, number: int) -> int:
        number += 1
        # An id that a dangling edge names is skipped, or that edge would come to mean the new task.
        while f"{prefix}{number}" in self._uids_by_id or f"{prefix}{number}" in self.missing_ids:
            number += 1
        return number

    # Transactions

    @property
    def is_reordered(self) -> bool:
        """Whether a top-level task has been removed or moved since `accept`."""
        return self._order_before is not None

    def delta(self) -> Delta:
        """Give what has changed since `accept`."""
        positions = {uid: position for position, uid in enumerate(self._order_before or ())}
        edits = tuple(
            Edit(before, after, None if after else positions[uid])
            for uid, before in self._tasks_before.items()
            if (after := self._tasks.get(uid)) != before
        )
        claims = {uid: (old, new) for uid, old in self._claims_before.items() if (new := self.claims.get(uid)) != old}
        return Delta(edits, (self._header_before, self.header) if self.header != self._header_before else None, claims)

    def accept(self) -> None:
        self._tasks_before, self._claims_before, self._order_before = {}, {}, None
        self._header_before, self._counters_before = self.header, self.counters

    def rollback(self) -> None:
        order = self._order_before
        self.put_all(dict(self._tasks_before))
        if order is not None:
            self.reorder(order)
        for uid, claim in list(self._claims_before.items()):
            self.set_claim(uid, claim)
        self.header, self.counters = self._header_before, self._counters_before
        self.accept()

    # Indexing

    def _index(self, task: Task) -> None:
        self.status_counts[task.status] += 1
        if number_in(task.id) > self.counters.task:
            self.counters = replace(self.counters, task=int(task.id))
        self._index_node(task)
        for position, subtask in enumerate(task.subtasks):
            self._places[subtask.uid] = (task.uid, position)
            self._index_node(subtask)

    def _index_node(self, node: Task) -> None:
        self._by_uid[node.uid] = node
        if (first := self._uids_by_id.setdefault(node.id, node.uid)) != node.uid:
            if first:
                self._uids_by_id[node.id], self._holders[node.id] = "", Holders(first, self._position)
            self._holders[node.id].add(node.uid)
        self.missing_ids.discard(node.id)
        for dependency in node.dependencies:
            self._dependent_uids.setdefault(dependency, set()).add(node.uid)
            if dependency not in self._uids_by_id:
                self.missing_ids.add(dependency)

    def _unindex(self, task: Task) -> None:
        self.status_counts[task.status] -= 1
        for node in task.with_subtasks():
            self._unindex_node(node)

    def _unindex_node(self, node: Task) -> None:
        del self._by_uid[node.uid]
        self._places.pop(node.uid, None)
        self._release_id(node)
        for dependency in node.dependencies:
            self._dependent_uids[dependency].discard(node.uid)
            if not self._dependent_uids[dependency]:
                del self._dependent_uids[dependency]
                self.missing_ids.discard(dependency)

    def _release_id(self, node: Task) -> None:
        if holders := self._holders.get(node.id):
            holders.uids.remove(node.uid)
            if len(holders.uids) == 1:
                [self._uids_by_id[node.id]] = self._holders.pop(node.id).uids
        else:
            del self._uids_by_id[node.id]
            if node.id in self._dependent_uids:
                self.missing_ids.add(node.id)


def has_same_edges(old: Task, new: Task) -> bool:
    """Tell at a glance that an edit left ids and edges alone. One that touched a subtask never passes."""
    return old.id == new.id and old.dependencies == new.dependencies and old.subtasks is new.subtasks
