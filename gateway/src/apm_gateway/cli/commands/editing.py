"""Verbs that change tasks."""

from typing import Annotated

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.completion import one_of
from apm_gateway.cli.options import STATUSES, ClaimIdOption, ForceOption, IdArgument, PriorityOption, id_argument
from apm_gateway.cli.running import Reply, Tools
from apm_gateway.cli.verbs import Job, calling, verb

commands = typer.Typer()
MODIFY = "apm_task_modify"

Description = Annotated[str | None, typer.Option("--description", "-d", help="What the task is for.")]
Details = Annotated[str | None, typer.Option(help="How to implement it.")]
TestStrategy = Annotated[str | None, typer.Option(help="How to check it.")]


@verb(commands)
def status(
    ids: Annotated[str | None, id_argument('One or several: "3,4.2".', "[ID]")] = None,
    new_status: Annotated[
        str | None,
        typer.Argument(
            metavar="[STATUS]",
            help="pending, in-progress, review, done, deferred or cancelled.",
            autocompletion=one_of(*STATUSES),
        ),
    ] = None,
    claim_id: ClaimIdOption = None,
    force: ForceOption = False,
) -> Job:
    """Show how far the plan is, or set tasks' status.

    Example: agentpm status 3,4.2 done
    """
    from apm_gateway.cli.views.tasks import show_status

    if ids is None:
        return Job(_overview, show_status)
    if new_status is None and ids in STATUSES:
        message = f"To set it, put the task first: `agentpm status ID {ids}`. To list: `agentpm list --status {ids}`."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    return calling(MODIFY, "update_status", id=ids, status=new_status, claimId=claim_id, force=force)


async def _overview(tools: Tools) -> Reply:
    from apm_gateway.cli.sharing import branch_state

    started = (await tools.call("apm_task", action="get_all", status="in-progress"))["data"]
    reply = await tools.call("apm_task", action="get_next")
    kept = {key: value for key, value in reply["data"].items() if not key.startswith("allTasks")}
    data = {"stats": started["stats"], "inProgress": started["tasks"], **kept, "branch": await branch_state(tools)}
    return reply | {"data": data}


@verb(commands)
def add(
    title: Annotated[str, typer.Argument(help="What is to be done.")],
    parent: Annotated[str | None, typer.Option(help="Add it as a subtask of this task.")] = None,
    after: Annotated[str | None, typer.Option(help='The tasks that it waits for: "1,2.3".')] = None,
    priority: PriorityOption = None,
    description: Description = None,
    details: Details = None,
    test_strategy: TestStrategy = None,
) -> Job:
    """Add a task or a subtask.

    Example: agentpm add "Rate-limit the login" --after 3 --priority high
    """
    texts = {"title": title, "description": description, "details": details, "testStrategy": test_strategy}
    action = "add_subtask" if parent else "create"
    return calling(MODIFY, action, id=parent, dependencies=after, priority=priority, **texts)


@verb(commands)
def edit(
    task_id: IdArgument,
    title: Annotated[str | None, typer.Option(help="A new title.")] = None,
    priority: PriorityOption = None,
    description: Description = None,
    details: Details = None,
    test_strategy: TestStrategy = None,
    prompt: Annotated[str | None, typer.Option(help="Have a model rewrite the task to suit this.")] = None,
) -> Job:
    """Change a task's text or priority.

    Example: agentpm edit 4 --title "Sign in with a passkey"
    """
    texts = {"title": title, "description": description, "details": details, "testStrategy": test_strategy}
    return calling(MODIFY, "update", id=task_id, priority=priority, prompt=prompt, **texts)


@verb(commands)
def move(
    task_id: IdArgument,
    parent: Annotated[
        str | None, id_argument("Its new parent. Without one, it becomes a top-level task.", "[PARENT]")
    ] = None,
) -> Job:
    """Make a task a subtask, or a subtask a task.

    Example: agentpm move 7 4
    """
    if parent:
        return calling(MODIFY, "add_subtask", id=parent, taskId=task_id)
    return calling(MODIFY, "remove_subtask", id=task_id, convert=True)


@verb(commands)
def delete(
    task_id: IdArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Even if it is needed, started or has subtasks.")] = False,
    subtasks: Annotated[bool, typer.Option("--subtasks", help="Delete only its subtasks.")] = False,
) -> Job:
    """Delete a task. `agentpm undo` brings it back.

    Example: agentpm delete 4 --yes
    """
    return calling(MODIFY, "clear_subtasks" if subtasks else "delete", id=task_id, confirm=yes)


@verb(commands)
def generate(
    output: Annotated[str | None, typer.Option(help="A folder of the project. By default, the plan's.")] = None,
) -> Job:
    """Write a Markdown file for each task.

    Example: agentpm generate --output docs/tasks
    """
    return calling("apm_task_generate", output=output)


@verb(commands)
def history(
    task_id: Annotated[str | None, id_argument("Only changes to this task.", "[ID]")] = None,
    start: Annotated[str | None, typer.Option("--from", help="Start at this change.")] = None,
) -> Job:
    """Show who changed what, newest first.

    Example: agentpm history 4
    """
    from apm_gateway.cli.views.tasks import show_history

    return calling("apm_plan", "history", show_history, id=task_id, cursor=start)


@verb(commands)
def undo(
    change: Annotated[int | None, typer.Argument(help="From `agentpm history`. By default, your own latest.")] = None,
) -> Job:
    """Take a change back.

    Example: agentpm undo 12
    """
    return calling("apm_plan", "undo", changeId=change)
