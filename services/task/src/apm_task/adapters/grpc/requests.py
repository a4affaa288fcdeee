"""Messages as the domain's values."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from apm_contracts.common.v1 import common_pb2
from apm_contracts.task.v1 import change_pb2, task_pb2
from apm_errors import ApmError, Code
from apm_rpc.caller import current_caller
from apm_task.adapters.grpc.messages import NOTE_KINDS, NUMBERS
from apm_task.application.landing import seen_from, unless_unlanded
from apm_task.application.plans import Answer, Plans, UnitOfWork, Write
from apm_task.application.ports import PlanRef
from apm_task.domain.edit import changes
from apm_task.domain.history.entries import Owner
from apm_task.domain.plan.field import Field, Kind
from apm_task.domain.plan.guidance import Guidance
from apm_task.domain.plan.task import FIELDS, ITEM_FACTS, Baseline, Note, PlaneLink, Requirement, Status, SyncRule
from apm_task.domain.work.filters import TaskFilter

T = TypeVar("T")

_CHOICES = {name: {number: each for each, number in numbers.items()} for name, numbers in NUMBERS.items()}


def plan_ref(message: common_pb2.PlanRef) -> PlanRef:
    return PlanRef(message.project, message.plan, message.root)


class Servicer:
    """Reads or writes the plan that a request names, as its caller."""

    def __init__(self, plans: Plans) -> None:
        self._plans = plans

    def _read(self, request: Any, look: Callable[[UnitOfWork], T], *, missing_ok: bool = False) -> Answer[T]:
        return self._plans.read(plan_ref(request.plan), _for_its_checkout(request, look), missing_ok=missing_ok)

    def _write(
        self, request: Any, action: str, edit: Callable[[UnitOfWork], T], kind: type[T], **how: bool
    ) -> Answer[T]:
        caller = current_caller.get()
        names = (caller.signer, caller.connection or caller.actor, caller.person)  # a program may give only its label
        owner = Owner(*names) if any(names) else None
        actor, claim_id = caller.actor or "unknown", getattr(request, "claim_id", "")
        write = Write(plan_ref(request.plan), action, actor, request.request_id, owner, claim_id=claim_id, **how)
        return self._plans.write(write, _for_its_checkout(request, edit), kind)


def _for_its_checkout(request: Any, use_case: Callable[[UnitOfWork], T]) -> Callable[[UnitOfWork], T]:
    seen = seen_from(getattr(request, "at_hand", ()), use_case)
    return unless_unlanded(seen) if request.plan.unless_unlanded else seen


def status_of(number: int) -> Status | None:
    return _CHOICES["status"].get(number)


def task_filter(request: Any) -> TaskFilter:
    """Read what the requests to list, to show the next task and to claim have in common."""
    return TaskFilter(
        priority=_CHOICES["priority"].get(request.priority),
        text=request.contains_text,
        labels=frozenset(label.casefold() for label in request.labels),
        document=request.document,
    )


_CHANGES: dict[str, Callable[[Any], changes.Change]] = {
    "create_task": lambda given: changes.CreateTask(_fields(given.fields), given.ref, given.parent_id, given.uid),
    "update_task": lambda given: changes.UpdateTask(given.id, _fields(given.fields), given.claim_id, given.force),
    "delete_task": lambda given: changes.DeleteTask(given.id, given.confirm, given.drop_edges),
    "move_task": lambda given: changes.MoveTask(given.id, given.parent_id),
    "clear_subtasks": lambda given: changes.ClearSubtasks(given.id, given.confirm),
    "add_dependency": lambda given: changes.AddDependency(given.id, given.depends_on),
    "remove_dependency": lambda given: changes.RemoveDependency(given.id, given.depends_on),
    "renumber_repeated_ids": lambda _: changes.RenumberRepeatedIds(),
    "put_requirement": lambda given: changes.PutRequirement(_requirement(given.requirement), given.ref),
    "name_project": lambda given: changes.NameProject(given.name),
    "put_guidance": lambda given: changes.PutGuidance(
        given.origin, tuple(Guidance(each.kind, each.text, given.origin) for each in given.stated), given.only_adds
    ),
    "follow_up_requirements": lambda _: changes.FollowUpRequirements(),
    "relay_note": lambda given: changes.RelayNote(given.id, _relayed(given.note)),
    "change_sync_rules": lambda given: changes.ChangeSyncRules(_sync_rules(given.add), _sync_rules(given.remove)),
}


def change_of(message: change_pb2.Change) -> changes.Change:
    kind = message.WhichOneof("kind")
    if kind is None:
        raise ApmError(Code.INVALID_ARGUMENT, "A change is empty, or of a kind that this task service is too old for.")
    return _CHANGES[kind](getattr(message, kind))


def precondition_of(message: change_pb2.Precondition) -> changes.Precondition:
    subtask_uids = tuple(message.subtask_uids.ids) if message.HasField("subtask_uids") else None
    return changes.Precondition(
        message.id, _fields(message.fields), subtask_uids, message.unclaimed, message.without_notes
    )


def _fields(message: change_pb2.TaskFields) -> dict[str, Any]:
    return {each.name: _value(FIELDS[each.name], value) for each, value in message.ListFields()}


def _value(field: Field, value: Any) -> object:
    if field.choices:
        if field.default and value not in _CHOICES[field.name]:
            raise ApmError(Code.INVALID_ARGUMENT, f"{field.key} must be one of {', '.join(field.choices)}.")
        return _CHOICES[field.name].get(value)
    if field.kind in (Kind.IDS, Kind.LIST):  # in a wrapper, which tells an empty list from none
        items = [item for _, items in value.ListFields() for item in items]
        return tuple(dict.fromkeys(items) if field.kind is Kind.LIST else items)
    return _link(value) if field.name == "plane" else value


def _link(link: task_pb2.PlaneLink) -> PlaneLink | None:
    baselines = tuple((name, Baseline(each.local, each.remote)) for name, each in sorted(link.baselines.items()))
    texts = link.workspace, link.project_id, link.item_id, link.key, link.url
    facts = {name: getattr(link, name) for name in ITEM_FACTS}
    facts["blocked_by"] = tuple(dict.fromkeys(filter(None, link.blocked_by)))
    return PlaneLink(*texts, baselines, **facts) if link.item_id else None


def _relayed(note: task_pb2.Note) -> Note:
    kind = next((name for name, number in NOTE_KINDS.items() if number == note.kind), "")
    return Note(kind, note.at, note.author, note.text)


def _sync_rules(messages: Iterable[task_pb2.SyncRule]) -> tuple[SyncRule, ...]:
    return tuple(SyncRule(**{field.name: value for field, value in each.ListFields()}) for each in messages)


def _requirement(message: task_pb2.Requirement) -> Requirement:
    return Requirement(message.id, message.title, message.text, message.origin, message.retired)
