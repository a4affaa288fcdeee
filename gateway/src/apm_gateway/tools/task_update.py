"""`apm_task_modify` `update`."""

from apm_contracts.task.v1.change_pb2 import Change, UpdateTask
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance
from apm_gateway.tools.editing import SEEN, SKIP_GENERATE, WHAT_NEXT, apply, given_fields
from apm_gateway.tools.fields import params_of
from apm_gateway.tools.planning.service import PROMPT, RESEARCH
from apm_gateway.tools.planning.update import RESEARCH_ONLY, update_by_prompt
from apm_gateway.tools.shared import APM_TASK_MODIFY, ID
from apm_gateway.tools.task_json import task_json

FIELDS = params_of("edit")


@APM_TASK_MODIFY.action(
    "update",
    "by fields, or by prompt",
    required=[ID],
    optional=[*FIELDS, PROMPT, RESEARCH, RESEARCH_ONLY, SKIP_GENERATE],
    for_board=[SEEN],
    known_as="edit",
)
async def update(call: Call) -> Reply:
    if PROMPT in call or call.get(RESEARCH) or call.get(RESEARCH_ONLY):
        return await update_by_prompt(call)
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
