"""Reading the task service's messages."""

from collections.abc import Iterator, Sequence

from apm_contracts.task.v1 import task_pb2 as pb
from apm_runner.domain.order import Candidate
from apm_runner.domain.tasks import Task

_CLOSED = (pb.STATUS_DONE, pb.STATUS_CANCELLED)
_GRANTS = {pb.NOTE_KIND_LANDING: "landing", pb.NOTE_KIND_APPROVAL: "approval"}
_USUAL_COMPLEXITY = 5


def task_of(message: pb.Task) -> Task:
    reports = [note for note in message.notes if note.kind == pb.NOTE_KIND_COMPLETION]
    report = reports[-1] if reports else pb.Note()
    awaits: set[str] = set()
    for note in message.notes:
        if note.kind in (pb.NOTE_KIND_COMPLETION, pb.NOTE_KIND_REOPENING):
            awaits = set(note.awaits)
        awaits.discard(_GRANTS.get(note.kind, ""))
    questions = [note.text for note in message.notes if message.parked_by and note.kind == message.parked_by]
    return Task(
        message.id,
        message.uid,
        message.title,
        pb.Status.Name(message.status).removeprefix("STATUS_").lower().replace("_", "-"),
        frozenset(map(str.casefold, message.labels)),
        holder=message.claim.agent,
        question=questions[-1] if questions else "",
        completions=len(reports),
        report=report.text,
        reporter=report.author,
        branch=report.branch,
        commit=report.commit,
        awaits=frozenset(awaits),
    )


def _selected(rows: Sequence[pb.Task], labels: Sequence[str]) -> Iterator[tuple[pb.Task, pb.Task]]:
    """Give what is unfinished and would be handed out, each with its top-level task."""
    wanted = set(map(str.casefold, labels))
    for top in rows:
        for task in (top.subtasks or [top]) if top.type == pb.TASK_TYPE_EPIC else [top]:
            has_labels = wanted <= {label.casefold() for label in (*task.labels, *top.labels)}
            if has_labels and top.status not in _CLOSED and task.status not in _CLOSED:
                yield task, top


def is_all_done(rows: Sequence[pb.Task], labels: Sequence[str]) -> bool:
    return next(_selected(rows, labels), None) is None


def candidates_in(rows: Sequence[pb.Task], labels: Sequence[str]) -> list[Candidate]:
    stands_for: dict[str, list[str]] = {}  # what must be finished for a dependency on each id to be met
    for top in rows:
        is_epic = top.type == pb.TASK_TYPE_EPIC
        for task in (top, *top.subtasks):
            parts = [each.id for each in top.subtasks if each.status not in _CLOSED] if task is top else [task.id]
            is_done = pb.STATUS_DONE in (task.status, top.status)
            stands_for[task.id] = [] if is_done else (is_epic and parts) or [top.id]
    candidates = []
    for task, top in _selected(rows, labels):
        is_free = task.status == pb.STATUS_PENDING or task.claim.agent.startswith("runner-")
        if is_free and task.type != pb.TASK_TYPE_EPIC and top.status in (pb.STATUS_PENDING, pb.STATUS_IN_PROGRESS):
            named = (name for each in (top, task, *task.subtasks) for name in each.dependencies)
            needs = {need for name in named for need in stands_for.get(name, [name])} - {task.id}
            urgency = task.priority or top.priority or pb.PRIORITY_MEDIUM
            weight = task.complexity or _USUAL_COMPLEXITY
            candidates.append(Candidate(task.id, task.uid, task.title, tuple(needs), urgency, weight))
    return candidates
