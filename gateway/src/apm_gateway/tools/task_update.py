"""`apm_task_modify` `update`."""

from apm_contracts.task.v1.change_pb2 import Change, UpdateTask
from apm_contracts.task.v1.history_service_pb2 import UndoChangeRequest
from apm_contracts.task.v1.history_service_pb2_grpc import HistoryServiceStub
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance
from apm_gateway.tools.editing import SKIP_GENERATE, TEXTS, TITLE, WHAT_NEXT, apply, given_fields, send
from apm_gateway.tools.planning.service import PROMPT, RESEARCH
from apm_gateway.tools.planning.update import RESEARCH_ONLY, update_by_prompt
from apm_gateway.tools.shared import APM_TASK_MODIFY, ID, PRIORITY
from apm_gateway.tools.task_json import task_json

FIELDS = (TITLE, *TEXTS, PRIORITY)


@APM_TASK_MODIFY.action(
    "update",
    "by fields, or by prompt",
    required=[ID],
    optional=[*FIELDS, PROMPT, RESEARCH, RESEARCH_ONLY, SKIP_GENERATE],
)
async def update(call: Call) -> Reply:
    if PROMPT in call or call.get(RESEARCH) or call.get(RESEARCH_ONLY):
        return await _with_prompt(call)
    if not any(field in call for field in FIELDS):
        message = (
            "update needs something to change: title, description, details, testStrategy, priority or prompt. "
            "For a status use update_status, and for an edge apm_dependencies add."
        )
        raise ApmError(Code.INVALID_ARGUMENT, message)
    [result] = await apply(call, Change(update_task=UpdateTask(id=call[ID], fields=given_fields(call))))
    [task] = result.tasks
    message = f"Updated task {task.id}" if result.changed else f"Task {task.id} was like that already"
    return guidance({"task": task_json(task)}, message, WHAT_NEXT)


async def _with_prompt(call: Call) -> Reply:
    """Set any plain fields first, so that the prompt works on the task as they leave it."""
    given = ", ".join(field.name for field in FIELDS if call.get(field))
    research_only = call.get(RESEARCH_ONLY, False)
    if given and research_only:
        call.warn("ARGUMENT_IGNORED", f"researchOnly changes nothing, so {given} was ignored.")
    if not given or research_only:
        return await update_by_prompt(call)
    response = await send(call, Change(update_task=UpdateTask(id=call[ID], fields=given_fields(call, clearing=False))))
    done = f"The task's {given} was set, before the prompt was taken up."
    call.warn("FIELDS_SET", done)
    try:
        return await update_by_prompt(call)
    except ApmError as error:
        if not response.change_id or await _taken_back(call, response.change_id):
            raise
        raise ApmError(error.code, f"{error.message} {done}", **error.details) from None


async def _taken_back(call: Call, change_id: int) -> bool:
    request = UndoChangeRequest(plan=call.plan, request_id=f"{call.request_id}-undo", change_id=change_id)
    try:
        await call.gateway.stub("task", HistoryServiceStub).UndoChange(request)
    except ApmError:  # someone has built on it already
        return False
    return True
