"""What work in review waits for. It all follows from the task's notes, so it merges, pulls and undoes with them."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import takewhile

from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Note, NoteKind, Status, Task, id_order, nodes_of
from apm_text import shorten


class Awaited(StrEnum):
    """Each is also the kind of the note that ends the wait."""

    LANDING = "landing"
    APPROVAL = "approval"


def awaited(task: Task) -> frozenset[Awaited]:
    """Work that was put in review by hand has no commit to follow, so it waits for a person."""
    if task.status is not Status.REVIEW:
        return frozenset()
    report, since = last_report(task)
    asked = report.awaits if report and all(note.kind != NoteKind.REOPENING for note in since) else ()
    left = frozenset(each for each in Awaited if each in asked and all(note.kind != each for note in since))
    return left or frozenset({Awaited.APPROVAL})


def status_after(task: Task, granted: Awaited) -> Status:
    """Give the status of a task in review once this has come. Ask before adding the note that records it."""
    return Status.REVIEW if awaited(task) - {granted} else Status.DONE


def last_report(task: Task) -> tuple[Note | None, tuple[Note, ...]]:
    """Give the latest completion, and the notes that follow it."""
    for position in reversed(range(len(task.notes))):
        if (note := task.notes[position]).kind == NoteKind.COMPLETION:
            return note, task.notes[position + 1 :]
    return None, ()


def unlanded_report(task: Task) -> Note | None:
    return last_report(task)[0] if task.status is Status.REVIEW and Awaited.LANDING in awaited(task) else None


def usable_commit(task: Task) -> str:
    """Give the commit that lets a checkout build on a task in review. Work that is not yet approved has none."""
    report = unlanded_report(task)
    return report.commit if report and Awaited.APPROVAL not in awaited(task) else ""


def what_it_waits_for(task: Task) -> str:
    """Give the words that follow "Task 4 waits for"."""
    steps = ["approval"] if Awaited.APPROVAL in awaited(task) else []
    if report := unlanded_report(task):
        commit = f"commit {report.commit[:10]}"
        work = f"branch {shorten(report.branch, 100)} ({commit})" if report.branch else commit
        steps.append(f"{work} to be merged into {shorten(report.target, 100) or 'the target branch'}")
    return " and for ".join(steps)


def how_to_go_on(task: Task) -> str:
    advice = f"Task {task.id} waits for {what_it_waits_for(task)}."
    return f"{advice} A checkout that merges that commit can build on it now." if usable_commit(task) else advice


def advice_on(plan: Plan, ids: Iterable[str]) -> str:
    """Say what to merge or approve, for the first few of these that are in review."""
    tasks = {each.uid: each for name in ids if (task := plan.by_id(name)) for each in [reviewed_with(plan, task)]}
    return " ".join(map(how_to_go_on, [each for each in tasks.values() if each.status is Status.REVIEW][:3]))


class Unlanded:
    """The tasks and subtasks whose work has yet to land, and those of their commits that the present caller has."""

    def __init__(self, plan: Plan) -> None:
        self._tasks = {node.uid: node for node in nodes_of(plan.tasks) if unlanded_report(node)}
        self.at_hand: frozenset[str] = frozenset()

    def changed(self, edit: Edit) -> None:
        for node in nodes_of([edit.before]):
            if self._tasks.get(node.uid) is node:  # or it has moved to a task whose edit came first
                del self._tasks[node.uid]
        self._tasks |= {node.uid: node for node in nodes_of([edit.after]) if unlanded_report(node)}

    def tasks(self) -> list[Task]:
        return sorted(self._tasks.values(), key=lambda task: id_order(task.id))


def reviewed_with(plan: Plan, task: Task) -> Task:
    return deciding(plan.top(task), task)


def deciding(top: Task, task: Task) -> Task:
    """Give the task whose review decides for this one. Subtasks that a completion finished share its fate."""
    if top is task or top.status is not Status.REVIEW or last_report(task)[0] or not last_report(top)[0]:
        return task
    return top if task.status not in (Status.CANCELLED, Status.DEFERRED) else task


def is_met(plan: Plan, task_id: str) -> bool:
    """Tell whether a dependency on this task is satisfied for the present caller."""
    if (task := plan.by_id(task_id)) is None:
        return False
    task = reviewed_with(plan, task)
    if task.status is Status.DONE or plan.top(task).status is Status.DONE:
        return True
    return bool(commit := usable_commit(task)) and commit in plan.index(Unlanded).at_hand


def landed_commit(plan: Plan, task: Task) -> str:
    """Give the commit on the target that brought a task's work, or its parent's if it has no report of its own."""
    reporter = task if last_report(task)[0] else plan.top(task)
    report = last_report(reporter)[0]
    return landed_as(reporter, report) if report else ""


def landed_as(task: Task, report: Note) -> str:
    """Give the commit on the target that brought the work of one of a task's notes, if that is a completion."""
    if report.kind != NoteKind.COMPLETION:
        return ""
    since = takewhile(lambda note: note is not report, reversed(task.notes))
    endings = [note for note in since if note.kind in (NoteKind.COMPLETION, NoteKind.LANDING)]
    return endings[-1].commit if endings and endings[-1].kind == NoteKind.LANDING else ""
