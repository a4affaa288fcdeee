"""Questions about a plan's tasks."""

from collections.abc import Callable, Iterable, Mapping
from itertools import dropwhile, islice

from msgspec import Struct

from apm_errors import ApmError, Code, again
from apm_task.application.plans import UnitOfWork
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Claim, Status, Task, nodes_of
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.readiness import next_subtask, next_task, ready_tiers, task_to_claim, unavailable
from apm_task.domain.work.waiting import WaitingOn, waiting_on


class Overview(Struct, frozen=True):
    status_counts: Mapping[Status, int]
    claims: Mapping[str, Claim]


class Page(Struct, frozen=True):
    tasks: list[Task]
    next_token: str
    total: int
    overview: Overview


class Next(Struct, frozen=True):
    task: Task | None
    subtask: Task | None
    waiting_on: WaitingOn | None
    ready_count: int
    first_tasks: list[Task]
    overview: Overview
    to_claim: Task | None


def overview(unit: UnitOfWork) -> Overview:
    return Overview(dict(unit.plan.status_counts), dict(unit.plan.claims))


def list_tasks(
    unit: UnitOfWork, wanted: TaskFilter, token: str, most: int, room: int, size: Callable[[Task], int]
) -> Page:
    """Give a page, whose token is the uid of its first task, so that edits between pages skip and repeat nothing."""
    plan = unit.plan
    matching = plan.index(_LastSearch).matching(unit, wanted) if wanted else None
    remaining: Iterable[Task] = plan.tasks if matching is None else matching.values()
    if token:
        if (first := plan.by_uid(token)) is None or (plan.parent(first) and not wanted.finds_subtasks):
            raise ApmError(
                Code.INVALID_ARGUMENT,
                "That cursor is not valid, or its task is gone.",
                again("start again", cursor=None),
            )
        remaining = plan.tasks_from(plan.top(first))
        if matching is not None:
            later = dropwhile(lambda node: node.uid != token, nodes_of(remaining))
            remaining = (node for node in later if node.uid in matching)
    tasks: list[Task] = []
    next_token = ""
    for task in remaining:
        if room < 0 or len(tasks) == (most or -1):
            next_token = task.uid
            break
        tasks.append(task)
        room -= size(task)
    return Page(tasks, next_token, len(plan.tasks if matching is None else matching), overview(unit))


class _LastSearch:
    """Every page gives the number of matches, so each would search the whole plan again."""

    def __init__(self, _plan: Plan) -> None:
        self._asked: object = None
        self._found: dict[str, Task] = {}

    def changed(self, _edit: Edit) -> None:
        self._asked, self._found = None, {}

    def matching(self, unit: UnitOfWork, wanted: TaskFilter) -> Mapping[str, Task]:
        """Give the tasks by uid, in the plan's order."""
        plan = unit.plan
        # A lease that runs out makes a task ready with no write.
        asked = wanted, unit.stored.revision, unavailable(plan, unit.now) if wanted.ready else None
        if asked != self._asked:
            self._found = {task.uid: task for task in _matching(plan, wanted.within(plan), unit.now)}
            self._asked = asked
        return self._found


def _matching(plan: Plan, wanted: TaskFilter, now: float) -> list[Task]:
    ready = {uid for tier in ready_tiers(plan, TaskFilter(), now) for uid in tier} if wanted.ready else None

    def fits(task: Task) -> bool:
        return (ready is None or task.uid in ready) and wanted.matches(plan, task)

    found: list[Task] = []
    for task in plan.tasks:
        if fits(task):
            found.append(task)
        elif wanted.finds_subtasks:
            found += filter(fits, task.subtasks)
    return found


def whats_next(unit: UnitOfWork, wanted: TaskFilter, overview_size: int) -> Next:
    wanted = wanted.within(unit.plan)
    task, ready_count = next_task(unit.plan, wanted, unit.now)
    return Next(
        task,
        next_subtask(unit.plan, task) if task else None,
        None if task else waiting_on(unit.plan, wanted, unit.now),
        ready_count,
        list(islice(unit.plan.tasks, overview_size)),
        overview(unit),
        task_to_claim(unit.plan, wanted, unit.now) if task else None,
    )
