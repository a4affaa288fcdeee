"""The domain's values as messages."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from apm_contracts.common.v1 import common_pb2
from apm_contracts.task.v1 import change_pb2, task_pb2
from apm_rpc.remedies import to_remedies, to_warnings
from apm_task.application.plans import PlanInfo
from apm_task.domain.edit.changes import ChangeResult
from apm_task.domain.plan.field import Field, Kind
from apm_task.domain.plan.task import (
    PLAIN_FIELDS,
    SHOWN_FIELDS,
    CheckOutcome,
    Claim,
    Note,
    NoteKind,
    PlaneLink,
    Requirement,
    Status,
    Task,
)
from apm_task.domain.work.inbox import Item
from apm_task.domain.work.parking import parked_by
from apm_task.domain.work.waiting import WaitingOn
from apm_text import shorten

M = TypeVar("M", bound=Message)

_LONGEST_ITEM = 2_000


def _numbers(field: Field) -> dict[Any, Any]:
    enum = task_pb2.Task.DESCRIPTOR.fields_by_name[field.name].enum_type
    assert enum
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {each: enum.values_by_name[prefix + each.name].number for each in field.choices or ()}


NUMBERS = {field.name: _numbers(field) for field in PLAIN_FIELDS if field.choices}  # in the proto's enums
_PLAIN = [field.name for field in PLAIN_FIELDS]
ROW_FIELDS = [field.name for field in SHOWN_FIELDS if field.kind is not Kind.TEXT and field.name != "requirements"]
CHECK_OUTCOMES: dict[str, Any] = {
    each: task_pb2.CheckOutcome.Value(f"CHECK_OUTCOME_{each.name}") for each in CheckOutcome
}
NOTE_KINDS = {str(kind): task_pb2.NoteKind.Value(f"NOTE_KIND_{kind.name}") for kind in NoteKind}


def message_of(kind: type[M], value: object, /, **given: Any) -> M:
    """Take each field that is not given from the attribute of the same name."""
    return kind(**{name: getattr(value, name) for name in kind.DESCRIPTOR.fields_by_name if name not in given}, **given)


def info_message(info: PlanInfo) -> common_pb2.PlanInfo:
    updates = (message_of(common_pb2.Update, each) for each in info.updates)
    return message_of(common_pb2.PlanInfo, info, warnings=to_warnings(info.notices), updates=updates)


def row_message(task: Task, claim: Claim | None = None, names: Iterable[str] = ROW_FIELDS) -> task_pb2.Task:
    values: dict[str, Any] = {"id": task.id, "uid": task.uid}
    for name in names:
        if value := getattr(task, name):
            values[name] = NUMBERS[name][value] if name in NUMBERS else value
    if claim and claim.holds(task):
        values["claim"] = claim_message(claim)
    if task.notes and (questions := parked_by(task)):
        values["parked_by"] = NOTE_KINDS[questions[-1].kind]
    return task_pb2.Task(**values)


def task_message(task: Task, claim: Claim | None = None, claims: Mapping[str, Claim] | None = None) -> task_pb2.Task:
    """`claims` has those of its subtasks."""
    message = row_message(task, claim, _PLAIN)
    if task.subtasks:
        message.subtasks.extend(task_message(each, claims.get(each.uid) if claims else None) for each in task.subtasks)
    for key, text in task.extra:
        message.extra.add(key=key, json=text)
    if task.notes:
        message.notes.extend(map(note_message, task.notes))
    if link := task.plane:
        message.plane.CopyFrom(link_message(link))
        if last := next((each for each in reversed(task.attempts) if not each.review), None):
            message.last_attempt.CopyFrom(message_of(task_pb2.Attempt, last))
    return message


def link_message(link: PlaneLink) -> task_pb2.PlaneLink:
    baselines = {name: message_of(task_pb2.Baseline, each) for name, each in link.baselines}
    return message_of(task_pb2.PlaneLink, link, baselines=baselines)


def note_message(note: Note) -> task_pb2.Note:
    outcome = CHECK_OUTCOMES.get(note.check)
    check = task_pb2.Check(outcome=outcome, detail=note.check_detail) if outcome else None
    return message_of(task_pb2.Note, note, kind=NOTE_KINDS.get(note.kind, task_pb2.NOTE_KIND_NOTE), check=check)


def claim_message(claim: Claim, *, for_holder: bool = False) -> task_pb2.Claim:
    return task_pb2.Claim(
        claim_id=claim.id if for_holder else "", agent=claim.agent, expire_time=time_message(claim.expires_at)
    )


def time_message(seconds: float) -> Timestamp:
    return Timestamp(seconds=int(seconds), nanos=int(seconds % 1 * 1e9))


def requirement_message(each: Requirement) -> task_pb2.Requirement:
    return message_of(task_pb2.Requirement, each)


def stats_message(counts: Mapping[Status, int]) -> task_pb2.Stats:
    return task_pb2.Stats(
        total=sum(counts.values()), **{status.name.lower(): count for status, count in counts.items()}
    )


def waiting_message(waiting: WaitingOn) -> task_pb2.WaitingOn:
    inbox = map(item_message, waiting.inbox)
    return message_of(task_pb2.WaitingOn, waiting, remedies=to_remedies(waiting.remedies), inbox=inbox)


def item_message(item: Item) -> task_pb2.InboxItem:
    text = shorten(item.text, _LONGEST_ITEM)
    return message_of(task_pb2.InboxItem, item, text=text, remedies=to_remedies(item.remedies))


def result_message(result: ChangeResult) -> change_pb2.ChangeResult:
    return change_pb2.ChangeResult(
        changed=result.changed,
        tasks=map(task_message, result.tasks),
        related=task_message(result.related) if result.related else None,
        previous_ids=result.previous_ids,
        requirement=requirement_message(result.requirement) if result.requirement else None,
    )
