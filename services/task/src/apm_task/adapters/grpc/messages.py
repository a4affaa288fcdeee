"""The domain's values as messages."""

from collections.abc import Mapping

from google.protobuf.timestamp_pb2 import Timestamp

from apm_contracts.common.v1 import common_pb2
from apm_contracts.task.v1 import change_pb2, task_pb2
from apm_rpc.remedies import to_remedies, to_warnings
from apm_task.application.plans import PlanInfo
from apm_task.domain.edit.changes import ChangeResult
from apm_task.domain.plan.task import OPEN, Claim, NoteKind, PlaneLink, Priority, Requirement, Status, Task
from apm_task.domain.work.waiting import WaitingOn

STATUSES = {status: task_pb2.Status.Value(f"STATUS_{status.name}") for status in Status}
PRIORITIES: dict[Priority | None, task_pb2.Priority.ValueType] = {
    None: task_pb2.PRIORITY_UNSPECIFIED,
    **{priority: task_pb2.Priority.Value(f"PRIORITY_{priority.name}") for priority in Priority},
}
_NOTE_KINDS = {str(kind): task_pb2.NoteKind.Value(f"NOTE_KIND_{kind.name}") for kind in NoteKind}


def info_message(info: PlanInfo) -> common_pb2.PlanInfo:
    warnings = to_warnings(info.notices)
    return common_pb2.PlanInfo(location=info.location, revision=info.revision, warnings=warnings)


def row_message(task: Task, claim: Claim | None = None) -> task_pb2.Task:
    return task_pb2.Task(
        id=task.id,
        uid=task.uid,
        title=task.title,
        status=STATUSES[task.status],
        priority=PRIORITIES[task.priority],
        dependencies=task.dependencies,
        complexity=task.complexity,
        claim=claim_message(claim) if claim and task.status in OPEN else None,
    )


def task_message(task: Task, claim: Claim | None = None) -> task_pb2.Task:
    message = row_message(task, claim)
    message.description, message.details, message.test_strategy = task.description, task.details, task.test_strategy
    message.origin = task.origin
    message.requirements.extend(task.requirements)
    message.subtasks.extend(map(task_message, task.subtasks))
    for key, text in task.extra:
        message.extra.add(key=key, json=text)
    for note in task.notes:
        kind = _NOTE_KINDS.get(note.kind, task_pb2.NOTE_KIND_NOTE)
        message.notes.add(
            kind=kind, at=note.at, author=note.author, text=note.text, commit=note.commit, evidence=note.evidence
        )
    if task.plane:
        message.plane.CopyFrom(_link_message(task.plane))
    return message


def _link_message(link: PlaneLink) -> task_pb2.PlaneLink:
    baselines = {name: task_pb2.Baseline(local=each.local, remote=each.remote) for name, each in link.baselines}
    return task_pb2.PlaneLink(
        workspace=link.workspace,
        project_id=link.project_id,
        item_id=link.item_id,
        key=link.key,
        url=link.url,
        baselines=baselines,
    )


def claim_message(claim: Claim, *, for_holder: bool = False) -> task_pb2.Claim:
    return task_pb2.Claim(
        claim_id=claim.id if for_holder else "", agent=claim.agent, expire_time=time_message(claim.expires_at)
    )


def time_message(seconds: float) -> Timestamp:
    return Timestamp(seconds=int(seconds), nanos=int(seconds % 1 * 1e9))


def requirement_message(each: Requirement) -> task_pb2.Requirement:
    return task_pb2.Requirement(id=each.id, title=each.title, text=each.text, origin=each.origin, retired=each.retired)


def stats_message(counts: Mapping[Status, int]) -> task_pb2.Stats:
    return task_pb2.Stats(
        total=sum(counts.values()), **{status.name.lower(): count for status, count in counts.items()}
    )


def waiting_message(waiting: WaitingOn) -> task_pb2.WaitingOn:
    return task_pb2.WaitingOn(
        reason=waiting.reason,
        cause=waiting.cause,
        remedy=waiting.remedy,
        task_ids=waiting.task_ids,
        remedies=to_remedies(waiting.remedies),
    )


def result_message(result: ChangeResult) -> change_pb2.ChangeResult:
    return change_pb2.ChangeResult(
        changed=result.changed,
        tasks=map(task_message, result.tasks),
        related=task_message(result.related) if result.related else None,
        previous_ids=result.previous_ids,
        requirement=requirement_message(result.requirement) if result.requirement else None,
    )
