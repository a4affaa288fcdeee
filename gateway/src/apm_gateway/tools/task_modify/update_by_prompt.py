"""`apm_task_modify` update, by a prompt."""

from apm_contracts.brief.v1.brief_service_pb2 import RewriteTaskRequest
from apm_contracts.brief.v1.planning_pb2 import RewriteResult
from apm_contracts.operations.v1.operation_pb2 import Operation
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance
from apm_gateway.tools.common.arguments import ID
from apm_gateway.tools.common.brief_service import PROMPT, RESEARCH, brief_service, ready
from apm_gateway.tools.common.operations import finish, renders
from apm_gateway.tools.common.planning_json import account_json, research_json
from apm_gateway.tools.common.task_json import task_json
from apm_gateway.tools.task_modify.batch import SKIP_GENERATE, given_fields

RESEARCH_ONLY = params.flag("researchOnly", "Give the findings; change nothing")


async def update_by_prompt(call: Call) -> Reply:
    return await finish(call, _start(call))


async def _start(call: Call) -> Operation:
    request = RewriteTaskRequest(
        plan=call.plan,
        id=call[ID],
        prompt=call.get(PROMPT, ""),
        research=call.get(RESEARCH, False),
        research_only=call.get(RESEARCH_ONLY, False),
        fields=given_fields(call, clearing=False),
        skip_task_files=call.get(SKIP_GENERATE, False),
    )
    return (await brief_service(call).RewriteTask(await ready(call, request))).operation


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
