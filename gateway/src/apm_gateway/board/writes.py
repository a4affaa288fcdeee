"""The changes that a person can make on the board."""

from msgspec import Struct

from apm_contracts.task.v1.change_pb2 import Change, CreateTask, Precondition, TaskFields, UpdateTask
from apm_contracts.task.v1.task_pb2 import PRIORITY_UNSPECIFIED
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest, GetTaskRequest
from apm_errors import ApmError, Code, listing
from apm_gateway.board.plan import CLIENT, BoardPlan
from apm_gateway.dispatch import identify_caller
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
    holder: str | None = None  # the agent whose claim the person agreed to end


class Release(Struct, forbid_unknown_fields=True):
    uid: str
    holder: str


class Undo(Struct, forbid_unknown_fields=True, rename="camel"):
    change_id: int


async def create(plan: BoardPlan, fields: Fields) -> Reply:
    change = Change(create_task=CreateTask(fields=fields.message()))
    return await _apply(plan, ApplyChangesRequest(action="create", changes=[change], create_plan=True))


async def edit(plan: BoardPlan, wanted: Edit) -> Reply:
    fields, seen = wanted.fields.message(), wanted.seen.message()
    if unseen := [field.json_name for field, _ in fields.ListFields() if not seen.HasField(field.name)]:  # type: ignore[arg-type]
        raise ApmError(Code.INVALID_ARGUMENT, f"seen must give the present value of {listing(unseen)}.")
    if wanted.holder is not None:
        await _check_holder(plan, wanted.uid, wanted.holder)
    request = ApplyChangesRequest(
        action="update_status" if fields.HasField("status") else "update",
        changes=[Change(update_task=UpdateTask(id=wanted.uid, fields=fields, force=wanted.holder is not None))],
        preconditions=[Precondition(id=wanted.uid, fields=seen)],
    )
    return await _apply(plan, request)


async def release(plan: BoardPlan, wanted: Release) -> Reply:
    await _check_holder(plan, wanted.uid, wanted.holder)
    await plan.tool("apm_work", "release", id=wanted.uid, force=True)
    # The reply has no change id, and without one the page's undo would take back some earlier change.
    changes = (await plan.tool("apm_plan", "history", id=wanted.uid))["changes"]
    own = (each for each in changes if (each["action"], each["actor"]) == ("release", current_caller.get().actor))
    return {"changeId": next((each["changeId"] for each in own), 0), "warnings": []}


async def undo(plan: BoardPlan, wanted: Undo) -> Reply:
    if wanted.change_id < 1:  # the tool would take that for the latest change, which may be an agent's
        raise ApmError(Code.INVALID_ARGUMENT, "changeId must be that of a change in the history.")
    return await plan.tool("apm_plan", "undo", changeId=wanted.change_id)


async def _check_holder(plan: BoardPlan, uid: str, holder: str) -> None:
    """The page may be behind the plan, and `force` ends anyone's claim."""
    task = (await plan.tasks.GetTask(GetTaskRequest(plan=plan.ref, id=uid))).task
    if not task.HasField("claim") or task.claim.agent != holder:
        raise ApmError(Code.CONFLICT, f"{holder} no longer holds #{task.id}, so nothing was changed.")


async def _apply(plan: BoardPlan, request: ApplyChangesRequest) -> Reply:
    request.plan.CopyFrom(plan.ref)
    identify_caller(plan.gateway, CLIENT)
    request.request_id = current_caller.get().request_id
    response = await plan.tasks.ApplyChanges(request)
    [task] = response.results[0].tasks
    warnings = [warning.message for warning in response.info.warnings]
    return {"changeId": response.change_id, "id": task.id, "warnings": warnings}
