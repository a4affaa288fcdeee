"""Verbs that read the plan."""

from typing import Annotated

import typer

from apm_gateway.cli.completion import one_of
from apm_gateway.cli.options import STATUSES, IdArgument, PriorityOption, SearchOption, id_argument
from apm_gateway.cli.running import Reply, Tools
from apm_gateway.cli.verbs import Job, calling, verb

commands = typer.Typer()


@verb(commands, "list")
def list_tasks(
    status: Annotated[
        str | None,
        typer.Option("--status", "-s", help="Such as pending or in-progress.", autocompletion=one_of(*STATUSES)),
    ] = None,
    priority: PriorityOption = None,
    search: SearchOption = None,
    subtasks: Annotated[bool, typer.Option("--subtasks", help="Show subtasks too.")] = False,
    limit: Annotated[int | None, typer.Option(help="Show at most this many.")] = None,
) -> Job:
    """List the tasks.

    Example: agentpm list --status pending --subtasks
    """
    from apm_gateway.cli.views.tasks import show_list

    filters = {"status": status, "priority": priority, "containsText": search, "withSubtasks": subtasks}

    async def work(tools: Tools) -> Reply:
        reply = await tools.call("apm_task", None, action="get_all", limit=limit, **filters)
        while not limit and (cursor := reply["data"].get("nextCursor")):
            earlier = reply["data"]["tasks"]
            reply = await tools.call("apm_task", None, action="get_all", cursor=cursor, **filters)
            reply["data"]["tasks"][:0] = earlier
        if "nextCursor" in reply["data"]:
            reply["message"] = f"{reply['message'].partition(';')[0]}; these are the first {limit:,}"
        return reply

    return Job(work, show_list)


@verb(commands)
def show(task_id: IdArgument) -> Job:
    """Show one task in full.

    Example: agentpm show 4.2
    """
    from apm_gateway.cli.views.tasks import show_single

    return calling("apm_task", "get_single", show_single, id=task_id)


@verb(commands, "next")
def next_task(priority: PriorityOption = None, search: SearchOption = None) -> Job:
    """Show the task to work on next, or why there is none.

    Example: agentpm next --priority high
    """
    from apm_gateway.cli.views.tasks import show_next

    return calling("apm_task", "get_next", show_next, priority=priority, containsText=search)


@verb(commands)
def coverage(
    name: Annotated[str | None, id_argument("A requirement or a task.", "[ID]")] = None,
) -> Job:
    """Show progress by requirement, and what nothing serves.

    Example: agentpm coverage R3
    """
    from apm_gateway.cli.views.tasks import show_coverage

    return calling("apm_plan", "coverage", show_coverage, id=name)
