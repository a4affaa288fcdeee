"""`apm_task_modify` `update`."""

from apm_contracts.task.v1.change_pb2 import Change, UpdateTask
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance
from apm_gateway.tools.editing import SKIP_GENERATE, TEXTS, TITLE, WHAT_NEXT, apply, given_fields
from apm_gateway.tools.shared import APM_TASK_MODIFY, ID, PRIORITY
from apm_gateway.tools.task_json import task_json

FIELDS = (TITLE, *TEXTS, PRIORITY)


@APM_TASK_MODIFY.action("update", required=[ID], optional=[*FIELDS, SKIP_GENERATE])
async def update(call: Call) -> Reply:
    if not any(field in call for field in FIELDS):
        message = f"update needs something to change: {', '.join(field.name for field in FIELDS)}."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    [result] = await apply(call, Change(update_task=UpdateTask(id=call[ID], fields=given_fields(call))))
    [task] = result.tasks
    message = f"Updated task {task.id}" if result.changed else f"Task {task.id} was like that already"
    return guidance({"task": task_json(task)}, message, WHAT_NEXT)
