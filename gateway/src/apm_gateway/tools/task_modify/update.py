"""`apm_task_modify` `update`."""

from apm_contracts.task.v1.change_pb2 import Change, UpdateTask
from apm_errors import ApmError, Code, remedy
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import spelled
from apm_gateway.tools.common.arguments import APM_TASK_MODIFY, ID
from apm_gateway.tools.common.brief_service import PROMPT, RESEARCH
from apm_gateway.tools.common.fields import params_of
from apm_gateway.tools.common.task_json import task_json
from apm_gateway.tools.task_modify.batch import SEEN, SKIP_GENERATE, WHAT_NEXT, apply, given_fields
from apm_gateway.tools.task_modify.update_by_prompt import RESEARCH_ONLY, update_by_prompt

FIELDS = params_of("edit")


@APM_TASK_MODIFY.action(
    "update",
    "by fields, or by prompt",
    required=[ID],
    optional=[
        *FIELDS,
        PROMPT.cli(help="Have a model rewrite the task to suit this."),
        RESEARCH,
        RESEARCH_ONLY.not_in_cli(),
        SKIP_GENERATE,
    ],
    for_board=[SEEN],
    verb=Verb("edit id", Section.CHANGE),
)
async def update(call: Call) -> Reply:
    """Change a task's text or priority.

    Example: agentpm edit 4 --title "Sign in with a passkey"
    """
    if PROMPT in call or call.get(RESEARCH) or call.get(RESEARCH_ONLY):
        return await update_by_prompt(call)
    if not any(field in call for field in FIELDS):
        message = f"Give something to change: {', '.join(map(spelled, FIELDS))} or {spelled(PROMPT)}."
        others = remedy("status", "set a status", id=call[ID]), remedy("depend", "add an edge", id=call[ID])
        raise ApmError(Code.INVALID_ARGUMENT, message, *others)
    [result] = await apply(call, Change(update_task=UpdateTask(id=call[ID], fields=given_fields(call))))
    [task] = result.tasks
    message = f"Updated task {task.id}" if result.changed else f"Task {task.id} was like that already"
    return guidance({"task": task_json(task)}, message, WHAT_NEXT)
