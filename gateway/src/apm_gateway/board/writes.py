"""The changes that a person can make on the board."""

import uuid
from dataclasses import replace

from msgspec import Struct

from apm_contracts.task.v1.change_pb2 import Change, CreateTask, Precondition, TaskFields, UpdateTask
from apm_contracts.task.v1.task_pb2 import PRIORITY_UNSPECIFIED
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest
from apm_errors import ApmError, Code, listing
from apm_gateway.board.plan import CLIENT, BoardPlan
from apm_gateway.board.reads import OneTask
from apm_gateway.dispatch import _user
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.task_json import PRIORITIES, STATUSES
from apm_rpc.caller import current_caller


class Fields(Struct, forbid_unknown_fields=True, rename="camel"):
    title: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    status: str | None = None
    priority: str | None = None  # empty for a subtask that has none of its own

    def __post_init__(self) -> None:
        if self.status not in (None, *STATUSES):
            raise ValueError(f"status must be one of {listing(STATUSES)}")
        if self.priority not in (None, "", *PRIORITIES):
            raise ValueError(f"priority must be one of {listing(PRIORITIES)}")

    def message(self) -> TaskFields:
        return TaskFields(
            title=self.title,
            description=self.description,
            details=self.details,
            test_strategy=self.test_strategy,
            status=STATUSES.get(self.status or ""),
            priority=None if self.priority is None else PRIORITIES.get(self.priority, PRIORITY_UNSPECIFIED),
        )


class Edit(Struct, forbid_unknown_fields=True):
    uid: str
    fields: Fields
    seen: Fields  # what those fields held when the person looked
    force: bool = False


class Undo(Struct, forbid_unknown_fields=True, rename="camel"):
    change_id: int


async def create(plan: BoardPlan, fields: Fields) -> Reply:
    change = Change(create_task=CreateTask(fields=fields.message()))
    return await _apply(plan, ApplyChangesRequest(action="create", changes=[change], create_plan=True))


async def edit(plan: BoardPlan, wanted: Edit) -> Reply:
    fields, seen = wanted.fields.message(), wanted.seen.message()
    if unseen := [field.json_name for field, _ in fields.ListFields() if not seen.HasField(field.name)]:  # type: ignore[arg-type]
        raise ApmError(Code.INVALID_ARGUMENT, f"seen must give the present value of {listing(unseen)}.")
    request = ApplyChangesRequest(
        action="update_status" if fields.HasField("status") else "update",
        changes=[Change(update_task=UpdateTask(id=wanted.uid, fields=fields, force=wanted.force))],
        preconditions=[Precondition(id=wanted.uid, fields=seen)],
    )
    return await _apply(plan, request)


async def release(plan: BoardPlan, wanted: OneTask) -> Reply:
    await plan.tool("apm_work", "release", id=wanted.uid, force=True)
    return {}


async def undo(plan: BoardPlan, wanted: Undo) -> Reply:
    if wanted.change_id < 1:  # the tool would take that for the latest change, which may be an agent's
        raise ApmError(Code.INVALID_ARGUMENT, "changeId must be that of a change in the history.")
    return await plan.tool("apm_plan", "undo", changeId=wanted.change_id)


async def _apply(plan: BoardPlan, request: ApplyChangesRequest) -> Reply:
    request.plan.CopyFrom(plan.ref)
    request.request_id = uuid.uuid4().hex
    current_caller.set(replace(current_caller.get(), request_id=request.request_id, actor=f"{_user()} ({CLIENT})"))
    response = await plan.tasks.ApplyChanges(request)
    [task] = response.results[0].tasks
    warnings = [warning.message for warning in response.info.warnings]
    return {"changeId": response.change_id, "id": task.id, "warnings": warnings}
