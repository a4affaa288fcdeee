"""Verbs that plan in several calls, or choose among them."""

import typer

from apm_errors import ApmError, Code, again
from apm_gateway.cli.runtime.verbs import AS_JSON, command
from apm_gateway.cli.views.asking import confirm
from apm_gateway.setup import planner
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import ID, INPUT
from apm_gateway.tools.common.brief_service import CONTENT
from apm_gateway.tools.project_brief.create import EXPORT_FORMAT, MAX_TASKS, SESSION_ID, STAGE
from apm_gateway.tools.task_modify.edits import ALL
from apm_gateway.tools.task_modify.expand import EXPANDING


@command(
    Verb("plan input", Section.START, "planning.show_plan", asks_a_model=True),
    required=[INPUT.cli(help="Requirements in Markdown, text, Word or PDF, or a JSON brief.")],
    optional=[CONTENT, MAX_TASKS, EXPORT_FORMAT],
)
async def plan(call: Call) -> Reply:
    """Turn a requirements document into a brief and a task graph.

    Example: agentpm plan docs/prd.md --max-tasks 15
    """
    from apm_gateway.cli.views.asking import can_ask

    if can_ask(as_json=call.get(AS_JSON, False)) and INPUT in call:
        await _offer_a_planner(call)
    return await _planned(call, await call.run("plan", generate=True, **call.values))


async def _offer_a_planner(call: Call) -> None:
    if clients := await planner.clients_to_offer(call):
        answer = planner.offer(clients, call.project.root, confirm)
        answer.save(call.project.root)
        typer.echo(f"To change that: git config {planner.KEY} NAME", err=True)


@command(
    Verb("interview input", Section.START, "planning.show_interview", asks_a_model=True),
    optional=[INPUT.cli(help="A document to start from."), CONTENT, SESSION_ID, STAGE, MAX_TASKS, EXPORT_FORMAT],
)
async def interview(call: Call) -> Reply:
    """Answer questions about a project, then make its plan. An empty line ends each answer.

    Example: agentpm interview notes.md
    """
    from apm_gateway.cli.views.asking import ask_in_interview

    reply = await call.run("plan", **call.values)
    while not reply["isComplete"]:
        if (response := ask_in_interview(reply)) is None:
            return reply
        try:
            reply = await call.run("plan", sessionId=reply["sessionId"], response=response)
        except ApmError as error:
            raise error.adding("", again("go on", input=None, stage=None, sessionId=reply["sessionId"])) from None
    return await _planned(call, reply)


async def _planned(call: Call, result: Reply) -> Reply:
    upcoming = await call.run("next")
    kept = {key: value for key, value in upcoming["data"].items() if not key.startswith("allTasks")}
    result = {key: value for key, value in result.items() if key not in ("checkStatusCommand", "metadata")}
    return {"warnings": [], **result, "next": {"data": kept, "message": upcoming["message"]}}


@command(
    Verb(
        "expand id",
        Section.CHANGE,
        "planning.show_expansion",
        lambda reply: int(bool(reply["data"].get("failedTasks"))),
        covers={"expand_all": lambda arguments: {**arguments, "all": True}},
        asks_a_model=True,
    ),
    optional=[ID.cli(help="The task to split."), ALL.cli(help="Split every pending task."), *EXPANDING],
)
async def expand(call: Call) -> Reply:
    """Split a task into subtasks. Needs a model.

    Example: agentpm expand 4 --num 5
    """
    if (ALL in call) == (ID in call):
        raise ApmError(Code.INVALID_ARGUMENT, "Give either a task's id or --all.")
    return await call.run("expand_all" if ALL in call else "expand", **call.values)
