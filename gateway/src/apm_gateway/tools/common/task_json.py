"""Tasks as replies show them."""

from datetime import UTC

import msgspec

from apm_contracts.task.v1.task_pb2 import Check, CheckOutcome, Claim, InboxItem, Note, NoteKind, Stats, Task, WaitingOn
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.wording import worded
from apm_gateway.tools.common.fields import FIELDS, Detail
from apm_rpc.remedies import from_remedies
from apm_text import timestamp

STATUSES, STATUS_NAMES = FIELDS["status"].choices, FIELDS["status"].names

_SHOWN = {detail: [field for field in FIELDS.values() if field.shown_from <= detail] for detail in Detail}
# Another tool's keys, which under their own names would pass for what AgentPM recorded.
_FOREIGN_KEYS = {key: f"foreign{key[0].upper()}{key[1:]}" for key in ("notes", "claim", "plane", "waitsFor")}


def task_row(task: Task, detail: Detail = Detail.ROW) -> Reply:
    shown: Reply = {"id": task.id}
    for field in _SHOWN[detail]:
        if (value := field.read(task)) or field.shown_empty:
            shown[field.key] = value
    if task.HasField("claim"):
        shown["claim"] = claim_json(task.claim)
    if task.parked_by:
        shown["waitsFor"] = "answer"
    return shown


def task_summary(task: Task) -> Reply:
    return task_row(task, Detail.SUMMARY)


def task_json(task: Task) -> Reply:
    """The whole task."""
    shown = task_row(task, Detail.WHOLE)
    if "." not in task.id or task.subtasks:
        shown["subtasks"] = [task_json(subtask) for subtask in task.subtasks]
    if task.notes:
        shown["notes"] = [_note_json(note) for note in task.notes]
    if task.plane.key:
        link = task.plane
        facts = {"assignedTo": link.assigned_to, "blockedBy": list(link.blocked_by), "due": link.due}
        shown["plane"] = {"key": link.key, "url": link.url} | {name: each for name, each in facts.items() if each}
    foreign = {_FOREIGN_KEYS.get(field.key, field.key): msgspec.Raw(field.json) for field in task.extra}
    return shown | {key: value for key, value in foreign.items() if key not in shown}


def claim_json(claim: Claim) -> Reply:
    shown = {"agent": claim.agent, "expiresAt": timestamp(claim.expire_time.ToDatetime(UTC))}
    return {"claimId": claim.claim_id, **shown} if claim.claim_id else shown


def stats_json(stats: Stats) -> Reply:
    return {
        "totalTasks": stats.total,
        "completedTasks": stats.done,
        "pendingTasks": stats.pending,
        "inProgressTasks": stats.in_progress + stats.review,
        "deferredTasks": stats.deferred,
        "cancelledTasks": stats.cancelled,
        "taskCompletionPercentage": _percentage(stats.done, stats.total - stats.cancelled),
    }


def claim_would_take(row: Reply | None) -> str:
    if row is None:
        return "Someone has begun it without a claim, so a claim with no id would take nothing"
    return f"A claim would take task {row['id']} instead: it prefers unstarted work, free files and long chains"


def waiting_json(waiting: WaitingOn) -> Reply:
    remedy = worded(waiting.remedy, from_remedies(waiting.remedies))
    shown = {"reason": waiting.reason, "cause": waiting.cause, "remedy": remedy, "taskIds": list(waiting.task_ids)}
    return shown | {"inbox": list(map(item_json, waiting.inbox))} if waiting.inbox else shown


def item_json(item: InboxItem) -> Reply:
    more = {"title": item.title, "remedy": worded("", from_remedies(item.remedies))}
    return {"kind": item.kind, "id": item.id, "text": item.text} | {key: value for key, value in more.items() if value}


def _percentage(part: int, whole: int) -> int:
    # Rounding must not call an unfinished plan finished.
    return 0 if not part else 100 if part == whole else min(round(100 * part / whole), 99)


def _note_json(note: Note) -> Reply:
    kind = NoteKind.Name(note.kind).removeprefix("NOTE_KIND_").lower()
    shown = {"kind": kind, "at": note.at, "author": note.author, "text": note.text}
    more = {"commit": note.commit, "branch": note.branch, "evidence": note.evidence, "check": _check_json(note.check)}
    return shown | {key: value for key, value in more.items() if value}


def check_outcome(check: Check) -> str:
    return CheckOutcome.Name(check.outcome).removeprefix("CHECK_OUTCOME_").lower().replace("_", "-")


def _check_json(check: Check) -> Reply:
    return {"outcome": check_outcome(check), "detail": check.detail} if check.outcome else {}
