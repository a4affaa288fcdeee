"""Tasks as replies show them."""

from datetime import UTC

import msgspec

from apm_contracts.task.v1 import task_pb2
from apm_contracts.task.v1.task_pb2 import Claim, Note, NoteKind, Stats, Task, WaitingOn
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.wording import worded
from apm_rpc.remedies import from_remedies
from apm_text import timestamp

STATUSES = {
    "pending": task_pb2.STATUS_PENDING,
    "in-progress": task_pb2.STATUS_IN_PROGRESS,
    "review": task_pb2.STATUS_REVIEW,
    "done": task_pb2.STATUS_DONE,
    "deferred": task_pb2.STATUS_DEFERRED,
    "cancelled": task_pb2.STATUS_CANCELLED,
}
PRIORITIES = {"high": task_pb2.PRIORITY_HIGH, "medium": task_pb2.PRIORITY_MEDIUM, "low": task_pb2.PRIORITY_LOW}
STATUS_NAMES = {number: name for name, number in STATUSES.items()}
PRIORITY_NAMES = {number: name for name, number in PRIORITIES.items()}


def task_row(task: Task) -> Reply:
    """The least that tells tasks apart."""
    return _without(task_summary(task), "description")


def task_summary(task: Task) -> Reply:
    """The fields of a list."""
    shown: Reply = {"id": task.id, "title": task.title, "description": task.description}
    shown["status"] = STATUS_NAMES[task.status]
    if task.priority:
        shown["priority"] = PRIORITY_NAMES[task.priority]
    shown["dependencies"] = list(task.dependencies)
    if task.HasField("claim"):
        shown["claim"] = claim_json(task.claim)
    return shown


def task_json(task: Task) -> Reply:
    """The whole task."""
    shown = task_summary(task) | {"details": task.details, "testStrategy": task.test_strategy}
    if "." not in task.id or task.subtasks:
        shown["subtasks"] = [task_json(subtask) for subtask in task.subtasks]
    ours = {
        "requirements": list(task.requirements),
        "complexity": task.complexity,
        "notes": [_note_json(note) for note in task.notes],
        "plane": task.plane.key and {"key": task.plane.key, "url": task.plane.url},
    }
    shown |= {key: value for key, value in ours.items() if value}
    return shown | {field.key: msgspec.Raw(field.json) for field in task.extra if field.key not in shown}


def claim_json(claim: Claim) -> Reply:
    shown = {"claimId": claim.claim_id, "agent": claim.agent, "expiresAt": timestamp(claim.expire_time.ToDatetime(UTC))}
    return shown if claim.claim_id else _without(shown, "claimId")


def stats_json(stats: Stats) -> Reply:
    return {
        "totalTasks": stats.total,
        "completedTasks": stats.done,
        "pendingTasks": stats.pending,
        "inProgressTasks": stats.in_progress + stats.review,
        "deferredTasks": stats.deferred,
        "cancelledTasks": stats.cancelled,
        "taskCompletionPercentage": _percentage(stats.done, stats.total),
    }


def waiting_json(waiting: WaitingOn) -> Reply:
    remedy = worded(waiting.remedy, from_remedies(waiting.remedies))
    return {"reason": waiting.reason, "cause": waiting.cause, "remedy": remedy, "taskIds": list(waiting.task_ids)}


def _percentage(part: int, whole: int) -> int:
    # Rounding must not call an unfinished plan finished.
    return 0 if not part else 100 if part == whole else min(round(100 * part / whole), 99)


def _note_json(note: Note) -> Reply:
    kind = NoteKind.Name(note.kind).removeprefix("NOTE_KIND_").lower()
    shown = {"kind": kind, "at": note.at, "author": note.author, "text": note.text}
    return shown | {key: value for key, value in (("commit", note.commit), ("evidence", note.evidence)) if value}


def _without(shown: Reply, key: str) -> Reply:
    del shown[key]
    return shown
