"""`apm_project_brief_status` and `_result`, which serve every kind of operation and never start work."""

from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp

from apm_contracts.operations.v1.operation_pb2 import (
    STATE_COMPLETED,
    STATE_FAILED,
    STATE_RUNNING,
    Operation,
    OperationQuery,
    State,
)
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import PROJECT_ROOT
from apm_gateway.toolkit.replies import Reply, failure
from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.common import operations
from apm_operations.failures import from_failure
from apm_text import timestamp

OPERATION_ID = params.identifier("operationId")

STATUS_TOOL = Tool("apm_project_brief_status", "How far an operation is.", (PROJECT_ROOT,), read_only=True)
RESULT_TOOL = Tool("apm_project_brief_result", "The result of a completed operation.", (PROJECT_ROOT,), read_only=True)

_SECONDS_WITH_NOTHING_TO_GO_BY = 60


@STATUS_TOOL.action(required=(OPERATION_ID,), known_as=["progress"])
async def status(call: Call) -> Reply:
    operation = await operations.fetch(call, OperationQuery(id=call[OPERATION_ID]))
    try:
        await operations.save_documents(call, operation)
    except ApmError as error:
        call.warn(error.code, error.message, *error.remedies)
    reply: Reply = {
        "operationId": operation.id,
        "status": State.Name(operation.state).removeprefix("STATE_").lower(),
        "progress": operation.progress,
        "message": operation.message,
        "createdAt": _time(operation.create_time),
        "updatedAt": _time(operation.update_time),
        "completedAt": _time(operation.complete_time) if operation.HasField("complete_time") else None,
        "metadata": {"operationType": operation.kind, "userCommunication": _communication(operation)},
    }
    if operation.state == STATE_FAILED:
        error_json = failure(from_failure(operation.failure))["error"]
        reply["message"] = error_json["message"]  # with its remedies
        return reply | {"interrupted": operation.interrupted, "error": error_json, "nextAction": "repeat_the_call"}
    if operation.state == STATE_RUNNING:
        return reply | operations.how_to_check(operation)
    command = f"apm_project_brief_result --operationId={operation.id}"
    return reply | {"nextAction": "get_result", "suggestedCommand": command}


@RESULT_TOOL.action(required=(OPERATION_ID,), known_as=["result"])
async def result(call: Call) -> Reply:
    operation = await operations.fetch(call, OperationQuery(id=call[OPERATION_ID]))
    if operation.state == STATE_RUNNING:
        message = f"The operation is {operation.progress}% done. Follow it with apm_project_brief_status."
        raise ApmError(Code.OPERATION_RUNNING, message, operationId=operation.id, progress=operation.progress)
    if operation.state != STATE_COMPLETED:
        cause = from_failure(operation.failure)
        details = {"operationId": operation.id, "cause": cause.code, "interrupted": operation.interrupted}
        raise ApmError(Code.OPERATION_FAILED, cause.message, *cause.remedies, **cause.details | details)
    return {"operationId": operation.id, "status": "completed", **await operations.outcome(call, operation)}


def _time(moment: Timestamp) -> str:
    return timestamp(moment.ToDatetime(UTC))


def _communication(operation: Operation) -> Reply:
    work = f"The {operation.kind.replace('-', ' ')}"
    if operation.state == STATE_RUNNING:
        elapsed = (datetime.now(UTC) - operation.create_time.ToDatetime(UTC)).total_seconds()
        done = operation.progress
        left = max(round(elapsed * (100 - done) / done), 1) if done >= 10 else _SECONDS_WITH_NOTHING_TO_GO_BY
        message, response = f"{work} is in progress.", f"{work} is {done}% complete ({operation.message})."
    elif operation.state == STATE_COMPLETED:
        left, message, response = 0, f"{work} is complete.", f"{work} is complete. Let me fetch the result."
    else:
        left, message, response = 0, f"{work} failed.", f"{work} failed: {operation.message}"
    return {
        "message": message,
        "expectationType": "long_wait" if left else "immediate",
        "estimatedTimeSeconds": left,
        "suggestedResponse": response,
    }
