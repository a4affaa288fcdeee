"""The changes that a person can make on the board."""

from typing import Annotated

from msgspec import Meta, Struct

from apm_contracts.common.v1.common_pb2 import PlanInfo
from apm_contracts.task.v1.change_pb2 import Change, CreateTask, Precondition, TaskFields, UpdateTask
from apm_contracts.task.v1.task_pb2 import PRIORITY_UNSPECIFIED
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest
from apm_contracts.task.v1.work_service_pb2 import ReleaseTaskRequest
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from apm_errors import ApmError, Code, listing
from apm_gateway.board.plan import CLIENT, BoardPlan
from apm_gateway.dispatch import identify_caller
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.task_json import PRIORITIES, STATUSES
from apm_rpc.caller import current_caller


def _check_status(status: str | None) -> None:
    if status not in (None, *STATUSES):
        raise ValueError(f"status must be one of {listing(STATUSES)}")


class Fields(Struct, forbid_unknown_fields=True, rename="camel"):
    title: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    status: str | None = None
    priority: str | None = None  # empty for a subtask that has none of its own

    def __post_init__(self) -> None:
        _check_status(self.status)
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


class Release(Struct, forbid_unknown_fields=True):
    uid: str
    holder: Annotated[str, Meta(min_length=1)]  # the agent whose claim the person agreed to end
    status: str = "pending"

    def __post_init__(self) -> None:
        _check_status(self.status)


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
