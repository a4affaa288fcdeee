"""Questions about a plan's tasks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice

from apm_errors import ApmError, Code, again
from apm_task.application.plans import UnitOfWork
from apm_task.domain.plan.task import Claim, Status, Task
from apm_task.domain.work.readiness import TaskFilter, next_subtask, next_task
from apm_task.domain.work.waiting import WaitingOn, waiting_on


@dataclass(frozen=True)
class Overview:
    status_counts: Mapping[Status, int]
    claims: Mapping[str, Claim]


@dataclass(frozen=True)
class Page:
    tasks: list[Task]
    next_token: str
    total: int
    overview: Overview


@dataclass(frozen=True)
class Next:
    task: Task | None
    subtask: Task | None
    waiting_on: WaitingOn | None
    ready_count: int
    first_tasks: list[Task]
    overview: Overview


def overview(unit: UnitOfWork) -> Overview:
    return Overview(dict(unit.plan.status_counts), dict(unit.plan.claims))


def list_tasks(
    unit: UnitOfWork, wanted: TaskFilter, token: str, most: int, room: int, size: Callable[[Task], int]
) -> Page:
    """Give a page, whose token is the uid of its first task, so that edits between pages skip and repeat nothing."""
    plan = unit.plan
    remaining: Iterable[Task] = plan.tasks
    if token:
        if (first := plan.by_uid(token)) is None or plan.parent(first):
            raise ApmError(
                Code.INVALID_ARGUMENT,
                "That cursor is not valid, or its task is gone.",
                again("start again", cursor=None),
            )
        remaining = dropwhile(lambda task: task.uid != token, remaining)
    tasks: list[Task] = []
    next_token = ""
    for task in filter(partial(wanted.matches, plan), remaining) if wanted else remaining:
        if room < 0 or len(tasks) == (most or -1):
            next_token = task.uid
            break
        tasks.append(task)
        room -= size(task)
    if wanted.priority or wanted.text:
        total = sum(map(partial(wanted.matches, plan), plan.tasks))
    else:
        total = plan.status_counts[wanted.status] if wanted.status else len(plan.tasks)
    return Page(tasks, next_token, total, overview(unit))


def whats_next(unit: UnitOfWork, wanted: TaskFilter, overview_size: int) -> Next:
    task, ready_count = next_task(unit.plan, wanted, unit.now)
    return Next(
        task,
        next_subtask(unit.plan, task) if task else None,
        None if task else waiting_on(unit.plan, wanted, unit.now),
        ready_count,
        list(islice(unit.plan.tasks, overview_size)),
        overview(unit),
    )
