"""`apm_task_modify` expand and expand_all."""

from apm_contracts.brief.v1.brief_service_pb2 import ExpandTasksResponse
from apm_contracts.brief.v1.planning_pb2 import ExpansionResult
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance, size_of, those_that_fit
from apm_gateway.toolkit.wording import error_text
from apm_gateway.tools.common.arguments import APM_TASK_MODIFY, FORCE, ID
from apm_gateway.tools.common.brief_service import PROMPT, RESEARCH, start
from apm_gateway.tools.common.operations import finish, renders
from apm_gateway.tools.common.planning_json import account_json, research_json, room, tasks_json
from apm_gateway.tools.common.task_json import task_json
from apm_gateway.tools.task_modify.batch import SKIP_GENERATE
from apm_operations.failures import from_failure
from apm_text import counted

NUM = params.integer("num", "Subtasks wanted (by complexity, else 3)", most=50).cli(
    help="How many subtasks. By default, as its complexity says, or 3."
)
EXPANDING = (
    NUM,
    PROMPT.cli(help="What to keep in mind."),
    RESEARCH,
    FORCE.cli(help="Replace the subtasks that nobody has started."),
    SKIP_GENERATE,
)
_NEXT = "Read the subtasks, then take the next task with apm_task get_next."


@APM_TASK_MODIFY.action("expand_all", "every pending task", optional=EXPANDING)
@APM_TASK_MODIFY.action(
    "expand", "split into subtasks; force replaces unstarted ones", required=[ID], optional=EXPANDING
)
async def expand(call: Call) -> Reply:
    starting = start(call, ExpandTasksResponse, count=call.get(NUM), skip_task_files=call.get(SKIP_GENERATE))
    return await finish(call, starting)


@renders(ExpansionResult)
def _expansion(call: Call, result: ExpansionResult) -> Reply:
    data = account_json(call, result.account)
    if not result.all and result.tasks:
        [task] = result.tasks
        data |= {"research": research_json(result.research[task.id])} if task.id in result.research else {}
        message = f"Task {task.id} now has {counted(len(task.subtasks), 'subtask')}."
        return guidance({"task": task_json(task), **data}, message, _NEXT)
    failures = sorted(result.failures.items(), key=lambda failure: (len(failure[0]), failure[0]))
    failed = ({"id": name, "code": why.code, "message": error_text(from_failure(why))} for name, why in failures)
    data["failedTasks"] = those_that_fit(failed, room(call) // 4)
    tasks = tasks_json(call, "expandedTasks", result.tasks, room(call, size_of(data)))
    message, instructions = f"Expanded {counted(len(result.tasks), 'task')}.", _NEXT
    if failures:
        message += f" {counted(len(failures), 'task')} could not be expanded."
        instructions = "failedTasks says why. Call expand_all again, without force, to try only those."
    elif not result.tasks:
        message = "No pending task is left to expand. Those that have subtasks are split again only with force."
    return guidance({"expandedTasks": tasks, **data}, message, instructions)
