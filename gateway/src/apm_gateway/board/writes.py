"""The changes that a person can make on the board."""

from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

from apm_contracts.common.v1.common_pb2 import PlanInfo
from apm_contracts.task.v1.change_pb2 import Change, CreateTask, Precondition, TaskFields, UpdateTask
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest
from apm_contracts.task.v1.work_service_pb2 import ReleaseTaskRequest
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from apm_errors import ApmError, Code, invalid, listing
from apm_gateway.board.plan import CLIENT, BoardPlan
from apm_gateway.dispatch import identify_caller
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.fields import FIELDS, Kind
from apm_gateway.tools.task_json import STATUSES
from apm_rpc.caller import current_caller
from apm_text import shorten

Fields = dict[str, Any]  # by the keys of FIELDS
_TYPES: dict[Kind, Any] = {Kind.NUMBER: Annotated[int, Meta(ge=0, lt=2**31)], Kind.IDS: list[str], Kind.LIST: list[str]}


def _message(values: Fields) -> TaskFields:
    message = TaskFields()
    for key, value in values.items():
        if not (field := FIELDS.get(key)) or (key != "status" and "edit" not in field.set_by):
            raise ApmError(Code.INVALID_ARGUMENT, f"The board can't set the unknown field {shorten(key, 100)!r}.")
        if field.choices and value not in ("", *field.choices):  # a subtask may have no priority of its own
            raise invalid(key, f"must be one of {listing(field.choices)}.")
        try:
            field.write(message, convert(value, _TYPES.get(field.kind, str)))
        except ValidationError as error:
            raise invalid(key, f"can't be read: {error}.") from None
    return message


class Edit(Struct, forbid_unknown_fields=True):
    uid: str
    fields: Fields
    seen: Fields  # what those fields held when the person looked


class Release(Struct, forbid_unknown_fields=True):
    uid: str
    holder: Annotated[str, Meta(min_length=1)]  # the agent whose claim the person agreed to end
    status: str = "pending"

    def __post_init__(self) -> None:
        if self.status not in STATUSES:
            raise ValueError(f"status must be one of {listing(STATUSES)}")


class Undo(Struct, forbid_unknown_fields=True, rename="camel"):
    change_id: int


async def create(plan: BoardPlan, fields: Fields) -> Reply:
    change = Change(create_task=CreateTask(fields=_message(fields)))
    return await _apply(plan, ApplyChangesRequest(action="create", changes=[change], create_plan=True))


async def edit(plan: BoardPlan, wanted: Edit) -> Reply:
    fields, seen = _message(wanted.fields), _message(wanted.seen)
    if unseen := sorted(wanted.fields.keys() - wanted.seen.keys()):
        raise ApmError(Code.INVALID_ARGUMENT, f"seen must give the present value of {listing(unseen)}.")
    request = ApplyChangesRequest(
        action="update_status" if fields.HasField("status") else "update",
        changes=[Change(update_task=UpdateTask(id=wanted.uid, fields=fields))],
        preconditions=[Precondition(id=wanted.uid, fields=seen)],
    )
    return await _apply(plan, request)


async def release(plan: BoardPlan, wanted: Release) -> Reply:
    request = ReleaseTaskRequest(
        plan=plan.ref,
        request_id=_new_request(plan),
        id=wanted.uid,
        force=True,
        expected_holder=wanted.holder,  # the page may be behind the plan, and force ends anyone's claim
        status=STATUSES[wanted.status],
    )
    response = await plan.gateway.stub("task", WorkServiceStub).ReleaseTask(request)
    return _made(response.change_id, response.task.id, response.info)


async def undo(plan: BoardPlan, wanted: Undo) -> Reply:
    if wanted.change_id < 1:  # the tool would take that for the latest change, which may be an agent's
        raise ApmError(Code.INVALID_ARGUMENT, "changeId must be that of a change in the history.")
    return await plan.tool("apm_plan", "undo", changeId=wanted.change_id)


async def _apply(plan: BoardPlan, request: ApplyChangesRequest) -> Reply:
    request.plan.CopyFrom(plan.ref)
    request.request_id = _new_request(plan)
    response = await plan.tasks.ApplyChanges(request)
    return _made(response.change_id, response.results[0].tasks[0].id, response.info)


def _new_request(plan: BoardPlan) -> str:
    identify_caller(plan.gateway, CLIENT)
    return current_caller.get().request_id


def _made(change_id: int, task_id: str, info: PlanInfo) -> Reply:
    return {"changeId": change_id, "id": task_id, "warnings": [warning.message for warning in info.warnings]}
