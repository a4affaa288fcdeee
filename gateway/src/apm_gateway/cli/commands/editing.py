"""Verbs that choose among the actions that change tasks."""

from dataclasses import replace

import apm_gateway.tools.task  # noqa: F401 - or running its actions would import every tool
from apm_errors import ApmError, Code, remedy
from apm_gateway.cli.runtime.verbs import command
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, FORCE, ID, STATUS
from apm_gateway.tools.common.checks import OVERRIDE
from apm_gateway.tools.common.edited_documents import warn_of_edited_documents
from apm_gateway.tools.common.task_json import STATUSES
from apm_gateway.tools.task_modify.batch import TITLE
from apm_gateway.tools.task_modify.edits import CONFIRM, IDS, WITH_A_TITLE

PARENT = params.identifier("parent", "Add it as a subtask of this task")
SUBTASKS = params.flag("subtasks", "Delete only its subtasks")


@command(Verb("status id status", Section.SEE, "tasks.show_status"), optional=[IDS, STATUS, CLAIM_ID, FORCE, OVERRIDE])
async def status(call: Call) -> Reply:
    """Show how far the plan is, or set tasks' status.

    Example: agentpm status 3,4.2 done
    """
    if IDS not in call and STATUS not in call:
        return await _overview(call)
    if STATUS not in call and (word := call[IDS][0]) in STATUSES:
        ways = remedy("status", "set it", status=word), remedy("list", "list such tasks", status=word)
        raise ApmError(Code.INVALID_ARGUMENT, "The task goes before its status.", *ways)
    return await call.run("status", **call.values)


async def _overview(call: Call) -> Reply:
    from apm_gateway.cli.commands.sharing import branch_state

    started = (await call.run("list", status="in-progress"))["data"]
    reply = await call.run("next")
    kept = {key: value for key, value in reply["data"].items() if not key.startswith("allTasks")}
    branch = await branch_state(replace(call, warnings=[]))  # the reply has the plan's warnings already
    kept |= {"inbox": (await call.run("inbox"))["data"]["items"], "branch": branch}
    looking = replace(call, warnings=[])
    await warn_of_edited_documents(looking)
    call.warnings += (each for each in looking.warnings if each.code == "DOCUMENT_CHANGED")
    return reply | {"data": {"stats": started["stats"], "inProgress": started["tasks"], **kept}}


@command(Verb("add title", Section.CHANGE), required=[TITLE], optional=[PARENT, *WITH_A_TITLE])
async def add(call: Call) -> Reply:
    """Add a task or a subtask.

    Example: agentpm add "Rate-limit the login" --after 3 --priority high
    """
    return await call.run("add_subtask" if PARENT in call else "add", id=call.get(PARENT), **call.values)


@command(
    Verb("move id parent", Section.CHANGE),
    required=[ID],
    optional=[PARENT.cli(help="Its new parent. Without one, it becomes a top-level task.")],
)
async def move(call: Call) -> Reply:
    """Make a task a subtask, or a subtask a task.

    Example: agentpm move 7 4
    """
    if PARENT in call:
        return await call.run("add_subtask", id=call[PARENT], taskId=call[ID])
    return await call.run("remove_subtask", id=call[ID], convert=True)


@command(Verb("delete id", Section.CHANGE), required=[ID], optional=[CONFIRM, SUBTASKS])
async def delete(call: Call) -> Reply:
    """Delete a task. `agentpm undo` brings it back.

    Example: agentpm delete 4 --yes
    """
    return await call.run("clear_subtasks" if SUBTASKS in call else "delete", **call.values)
