"""`apm_task_modify` `update`."""

from apm_contracts.brief.v1.brief_service_pb2 import RewriteTaskResponse
from apm_contracts.brief.v1.planning_pb2 import RewriteResult
from apm_contracts.task.v1.change_pb2 import Change, UpdateTask
from apm_errors import ApmError, Code, remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import spelled
from apm_gateway.tools.common.arguments import APM_TASK_MODIFY, CLAIM_ID, ID
from apm_gateway.tools.common.brief_service import PROMPT, RESEARCH, start
from apm_gateway.tools.common.fields import params_of
from apm_gateway.tools.common.operations import finish, renders
from apm_gateway.tools.common.planning_json import account_json, research_json
from apm_gateway.tools.common.task_json import task_json
from apm_gateway.tools.task_modify.batch import SEEN, SKIP_GENERATE, WHAT_NEXT, apply, given_fields

RESEARCH_ONLY = params.flag("researchOnly", "Give the findings; change nothing").not_in_cli()
FIELDS = params_of("edit")


@APM_TASK_MODIFY.action(
    "update",
    "by fields, or by prompt",
    required=[ID],
    optional=[
        *FIELDS,
        PROMPT.cli(help="Have a model rewrite the task to suit this."),
        RESEARCH,
        RESEARCH_ONLY,
        CLAIM_ID,
        SKIP_GENERATE,
    ],
    for_board=[SEEN],
    verb=Verb("edit id", Section.CHANGE, asks_a_model=True),
)
async def update(call: Call) -> Reply:
    """Change a task's text or priority.

    Example: agentpm edit 4 --title "Sign in with a passkey"
    """
    if PROMPT in call or call.get(RESEARCH) or call.get(RESEARCH_ONLY):
        fields, skip = given_fields(call, clearing=False), call.get(SKIP_GENERATE)
        return await finish(call, start(call, RewriteTaskResponse, fields=fields, skip_task_files=skip))
    if not any(field in call for field in FIELDS):
        message = f"Give something to change: {', '.join(map(spelled, FIELDS))} or {spelled(PROMPT)}."
        others = remedy("status", "set a status", id=call[ID]), remedy("depend", "add an edge", id=call[ID])
        raise ApmError(Code.INVALID_ARGUMENT, message, *others)
    [result] = await apply(
        call, Change(update_task=UpdateTask(id=call[ID], fields=given_fields(call), claim_id=call.get(CLAIM_ID, "")))
    )
    [task] = result.tasks
    message = f"Updated task {task.id}" if result.changed else f"Task {task.id} was like that already"
    return guidance({"task": task_json(task)}, message, WHAT_NEXT)


@renders(RewriteResult)
def _rewritten(call: Call, result: RewriteResult) -> Reply:
    task, fields = result.changed.task, list(result.changed.fields)
    data = {"task": task_json(task), "changedFields": fields, **account_json(call, result.account)}
    if result.HasField("research"):
        data["research"] = research_json(result.research)
    if result.research_only:
        message = f"Researched task {task.id}, and changed nothing."
        return guidance(data, message, "Read data.research. To keep any of it, update the task.")
    message = f"Updated the {', '.join(fields)} of task {task.id}." if fields else f"Task {task.id} needed no change."
    return guidance(data, message, "Check that the task now says what was meant.")
