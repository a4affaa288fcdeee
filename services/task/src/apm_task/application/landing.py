"""Following work in review to the target branch. The caller has the code, and says what it found in git."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from apm_errors import ApmError, Code
from apm_task.application.plans import UnitOfWork
from apm_task.domain.edit.setting import with_fields
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.limits import check_text
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Ending, Note, NoteKind, Status, Task
from apm_task.domain.work import claims, lifecycle
from apm_task.domain.work.landing import Awaited, Unlanded, status_after, unlanded_report, usable_commit
from apm_task.domain.work.parking import AUTHOR
from apm_task.domain.work.readiness import Startable

T = TypeVar("T")


class Waiting(NamedTuple):
    task: Task
    report: Note
    is_needed: bool


class Landing(NamedTuple):
    task: str
    commit: str
    target: str
    landed_commit: str


def unlanded(unit: UnitOfWork) -> list[Waiting]:
    plan = unit.plan
    return [
        Waiting(
            task, report, bool(usable_commit(task)) and any(plan.is_named(each.id) for each in task.with_subtasks())
        )
        for task in plan.index(Unlanded).tasks()
        if (report := unlanded_report(task))
    ]


def unless_unlanded(use_case: Callable[[UnitOfWork], T]) -> Callable[[UnitOfWork], T]:
    """Refuse a use case whose caller has not looked in git, if there is anything to look for."""

    def run(unit: UnitOfWork) -> T:
        if unit.plan.index(Unlanded).tasks():
            raise ApmError(Code.WORK_UNLANDED, "Work in review may have landed. Record what has, and call again.")
        return use_case(unit)

    return run


def record(unit: UnitOfWork, landings: Sequence[Landing]) -> tuple[Task, ...]:
    """Git was read without the plan's lock, so pass over a task that has moved on since."""
    plan, recorded = unit.plan, []
    for name, commit, target, landed_commit in landings:
        check_text("target", target)
        if not target.strip() or not landed_commit.strip():
            raise ApmError(Code.INVALID_ARGUMENT, "A landing needs its target and its landed_commit.")
        task = plan.by_uid(name) or plan.by_id(name)
        if task and (report := unlanded_report(task)) and report.commit == commit:
            note = lifecycle.note(NoteKind.LANDING, AUTHOR, f"Landed on {target}.", unit.now, landed_commit)
            if (status := status_after(task, Awaited.LANDING)) is Status.DONE:
                task = claims.end(plan, task, "", Ending.TAKEN)  # a reviewer's
            plan.put(with_fields(replace(task, notes=(*task.notes, replace(note, target=target))), {"status": status}))
            recorded.append(task.uid)
    unit.actor = AUTHOR
    return tuple(map(plan.get, recorded))


def seen_from(at_hand: Iterable[str], use_case: Callable[[UnitOfWork], T]) -> Callable[[UnitOfWork], T]:
    """Have a use case take the dependencies on these unlanded commits as met, as they are for its caller alone."""
    commits = frozenset(at_hand)

    def run(unit: UnitOfWork) -> T:
        _set_at_hand(unit.plan, commits)
        try:
            return use_case(unit)
        finally:
            _set_at_hand(unit.plan, frozenset())

    return run if commits else use_case


def _set_at_hand(plan: Plan, commits: frozenset[str]) -> None:
    index, startable = plan.index(Unlanded), plan.index(Startable)
    altered, index.at_hand = index.at_hand ^ commits, commits
    for task in index.tasks():
        if usable_commit(task) in altered:
            startable.changed(Edit(top := plan.top(task), top))
