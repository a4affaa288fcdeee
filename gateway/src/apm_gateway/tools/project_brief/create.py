"""`apm_project_brief_create`: the interview, and making tasks from a brief."""

from urllib.parse import quote

from apm_contracts.brief.v1.brief_service_pb2 import AdvanceInterviewResponse
from apm_contracts.brief.v1.planning_pb2 import PLANNER_OUTLINE, GenerationResult, InterviewResult
from apm_contracts.operations.v1.operation_pb2 import STATE_COMPLETED, STATE_RUNNING, Operation
from apm_contracts.task.v1 import task_pb2
from apm_errors import listing, remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, size_of
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.wording import worded
from apm_gateway.tools.common import operations
from apm_gateway.tools.common.arguments import IN_A_PLAN, INPUT
from apm_gateway.tools.common.brief_service import CONTENT, given_document, start
from apm_gateway.tools.common.planning_json import account_json, room, tasks_json, work_order_json
from apm_rpc.remedies import from_warnings
from apm_text import counted

STAGES = (
    "project_overview",
    "goals_and_stakeholders",
    "constraints",
    "technologies",
    "timeline_and_phases",
    "features",
    "review",
)
SESSION_ID = params.identifier("sessionId", "To continue an interview").cli(
    "--resume SESSION", "Go on with this interview."
)
STAGE = params.choice("stage", STAGES, "Go back to this stage")
RESPONSE = params.text("response", 'The answer. At review, "yes" makes the tasks')
EXPORT_FORMAT = params.choice("exportFormat", ("json", "markdown", "text")).cli(
    "--export", "Also save the brief in this form."
)
MAX_TASKS = params.integer("maxTasks", "Most top-level tasks", most=100_000).cli(
    help="The most top-level tasks to make. By default there is no cap."
)
GENERATE = params.flag("generate", "Make the tasks now")

APM_PROJECT_BRIEF_CREATE = Tool(
    "apm_project_brief_create",
    "Make tasks from a requirements document (input and generate), or interview the user for what it lacks.",
    IN_A_PLAN,
    open_world=True,
)

_UNHEEDED = ("CORRECTION_NOT_UNDERSTOOD", "BRIEF_UNCHANGED")
_NEEDS_A_PASS = "It needs a model or an agent to finish it before work starts."
_OUTLINE_WAIT_SECONDS = 5  # nearly always enough for the first reply to have the tasks


@APM_PROJECT_BRIEF_CREATE.action(
    optional=(INPUT, CONTENT, GENERATE, MAX_TASKS, SESSION_ID, RESPONSE, STAGE, EXPORT_FORMAT),
    known_as=["plan", "interview"],
)
async def create(call: Call) -> Reply:
    limit = operations.wait_limit(call)
    document = await given_document(call)
    started = await operations.taken_up(call, start(call, AdvanceInterviewResponse, document=document))
    if started.generating and not call.gateway.waits_to_the_end:
        limit = min(limit, _OUTLINE_WAIT_SECONDS) if started.planner == PLANNER_OUTLINE else 0
    elif not any(param in call for param in (SESSION_ID, RESPONSE, INPUT, CONTENT)):
        limit = max(limit, _OUTLINE_WAIT_SECONDS)  # the first question is a fixed one, and as good as ready
    operation = await operations.follow(call, started.operation, call.began + limit)
    reply = {"operationId": operation.id, **_session(call, started.session_id), **operations.how_to_check(operation)}
    if started.generating:
        return reply | await _generating(call, operation)
    if operation.state == STATE_RUNNING:
        told = _communication("I'm working on the next question.", "I'll have the next question shortly.", "long_wait")
        return reply | {"status": "running", "message": operation.message, "metadata": {"userCommunication": told}}
    reply |= await operations.outcome(call, operation)
    if SESSION_ID not in call:
        reply |= {"message": "Project brief interview started", **operations.how_to_check(operation)}
    return reply


async def _generating(call: Call, operation: Operation) -> Reply:
    if operation.state == STATE_COMPLETED or call.gateway.waits_to_the_end:
        result = await operations.outcome(call, operation)
        return result | {"isComplete": True, "metadata": {"userCommunication": result["userCommunication"]}}
    response = "I'm turning the brief into tasks, and will check on it."
    told = _communication("I'm making tasks from the brief.", response, "long_wait")
    return {"message": "Task generation started", "isComplete": True, "metadata": {"userCommunication": told}}


def _communication(message: str, response: str, expectation: str = "immediate") -> Reply:
    return {"message": message, "expectationType": expectation, "suggestedResponse": response}


def _session(call: Call, session_id: str) -> Reply:
    # The project is part of each URI, so that a server that has restarted still finds it.
    query = f"?projectRoot={quote(call.plan.root, safe='')}" if call.plan.root else ""  # over HTTP, the URL names it
    tail = session_id.removeprefix("session-") + query
    return {
        "sessionId": session_id,
        "projectBriefUri": f"resource://project-brief-{tail}",
        "interviewStateUri": f"resource://interview-state-{tail}",
    }


@operations.renders(InterviewResult, documents=lambda result: [result.export])
def _turn(call: Call, result: InterviewResult) -> Reply:
    turn = result.turn
    # An agent may pass on only the suggested response, and the user must hear that a correction did not take.
    unheeded = [worded(text, how) for code, text, how in from_warnings(result.account.warnings) if code in _UNHEEDED]
    told = _communication("Please put this question to the user.", "\n\n".join([*unheeded, turn.question]))
    return {
        "status": "completed",
        "message": f"Stage {STAGES.index(turn.stage) + 1} of {len(STAGES)}: {turn.stage.replace('_', ' ')}",
        **_session(call, turn.session_id),
        "stage": turn.stage,
        "question": turn.question,
        "openStages": list(turn.open_stages),
        "isComplete": False,
        "nextAction": "respond_to_question",
        "suggestedCommand": f"apm_project_brief_create --sessionId={turn.session_id} --response=<the answer>",
        **({"exportPath": call.document_path(result.export.name)} if result.export.name else {}),
        **account_json(call, result.account),
        "metadata": {"userCommunication": told},
    }


@operations.renders(GenerationResult, documents=lambda result: [result.brief, result.export])
def _generation(call: Call, result: GenerationResult) -> Reply:
    added = len(result.difference.added)
    summary = f"Added {counted(added, 'task')} to the plan." if added else "The plan has this brief's tasks already."
    if refined := len(result.difference.changed) + len(result.difference.replaced):
        summary = f"Refined the draft: {counted(added, 'task')} added, and {refined:,} changed or removed."
    is_finished = all(task.status == task_pb2.STATUS_DONE for task in result.tasks)
    response = f"{summary} Shall I show the tasks{'' if is_finished else ', or start on the first'}?"
    if result.work_order.needed:
        summary = f"{summary if result.task_count else 'No task could be read from the document.'} {_NEEDS_A_PASS}"
        response = "The draft needs a model's reading of the document, so I'll answer its work order first."
        steps = [remedy("submit", "answer the workOrder")]
        if call.gateway.waits_to_the_end:
            steps = [remedy("lint", "get the work order for a coding agent", workOrder=True)]
        call.warn("DRAFT_UNFINISHED", "The draft may lack features, or have some twice.", *steps)
    more = {
        "taskCount": result.task_count,
        "addedCount": added,
        **({"background": listing(result.background, 40)} if result.background else {}),
        **account_json(call, result.account),
        "tasksPath": call.tasks_path,
        "markdownPath": call.document_path(result.brief.name),
        **({"exportPath": call.document_path(result.export.name)} if result.export.name else {}),
        **_session(call, result.session_id),
        "nextAction": "view_tasks",
        "suggestedCommand": "apm_task --action=get_all",
        "userCommunication": _communication(summary, response),
        **({"workOrder": work_order_json(result.work_order)} if result.HasField("work_order") else {}),
    }
    if result.task_count > len(result.tasks):
        call.warn(
            "REPLY_SHORTENED", f"tasks holds the first of {result.task_count:,}.", remedy("list", "list them all")
        )
    tasks = tasks_json(call, "tasks", result.tasks, room(call, size_of(more)))
    return {"status": "completed", "message": "Task generation completed successfully", "tasks": tasks, **more}
