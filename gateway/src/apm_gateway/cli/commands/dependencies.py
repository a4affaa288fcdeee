"""Verbs that edit edges and ask about the graph."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import typer

from apm_gateway.cli.options import DryRunOption, IdArgument, id_argument
from apm_gateway.cli.running import EXIT_FAILED, Reply, Tools
from apm_gateway.cli.verbs import Job, View, calling, verb

commands = typer.Typer()
DEPENDENCIES = "apm_dependencies"

Prerequisite = Annotated[str, id_argument("Its prerequisite.", "ON")]


@verb(commands)
def depend(task_id: IdArgument, prerequisite: Prerequisite) -> Job:
    """Make a task wait for another.

    Example: agentpm depend 5 3
    """
    return calling(DEPENDENCIES, "add", id=task_id, dependsOn=prerequisite)


@verb(commands)
def undepend(task_id: IdArgument, prerequisite: Prerequisite) -> Job:
    """Stop a task waiting for another.

    Example: agentpm undepend 5 3
    """
    return calling(DEPENDENCIES, "remove", id=task_id, dependsOn=prerequisite)


@verb(commands)
def validate() -> Job:
    """Look for cycles, edges to missing tasks and repeated ids.

    It exits with 1 if there are any.

    Example: agentpm validate
    """
    from apm_gateway.cli.views.dependencies import show_damage

    job = _asking("validate", show_damage)
    return replace(job, exit_code=lambda reply: 0 if reply["data"]["validationResults"]["valid"] else EXIT_FAILED)


@verb(commands)
def fix(dry_run: DryRunOption = False) -> Job:
    """Repair what validate finds, removing as few edges as it can.

    Example: agentpm fix --dry-run
    """
    from apm_gateway.cli.views.dependencies import show_fixes

    return _asking("fix", show_fixes, dryRun=dry_run)


@verb(commands)
def why(task_id: IdArgument) -> Job:
    """Explain what blocks a task, and what to do about it.

    Example: agentpm why 7
    """
    from apm_gateway.cli.views.dependencies import show_blockers

    return _asking("why", show_blockers, id=task_id)


@verb(commands)
def schedule(
    agents: Annotated[int | None, typer.Option(help="How many work at once. By default, as many as can.")] = None,
) -> Job:
    """Show the critical path, and the remaining work in waves.

    Example: agentpm schedule --agents 4
    """
    from apm_gateway.cli.views.dependencies import show_schedule

    return _asking("schedule", show_schedule, agents=agents)


@verb(commands)
def graph(task_id: Annotated[str | None, id_argument("Draw only what is around this task.", "[ID]")] = None) -> Job:
    """Print the graph as a Mermaid flowchart.

    Example: agentpm graph 7 > task-7.mmd
    """
    from apm_gateway.cli.views.dependencies import show_graph

    return _asking("graph", show_graph, id=task_id)


def _asking(action: str, view: View, **arguments: object) -> Job:
    return Job(partial(_whole_reply, action=action, arguments=arguments), view)


async def _whole_reply(tools: Tools, action: str, arguments: Mapping[str, Any]) -> Reply:
    """Call an action, and join its pages into one reply."""
    whole = await tools.call(DEPENDENCIES, action=action, **arguments)
    data = whole["data"]
    while cursor := data.pop("nextCursor", None):
        page = await tools.call(DEPENDENCIES, action=action, cursor=cursor, **arguments)
        if page["data"].get("waves") and page["data"]["firstWave"] == len(data["waves"]):
            data["waves"][-1] += page["data"]["waves"].pop(0)
        _extend(data, page["data"])
        whole["message"] = page["message"]
    return whole


def _extend(whole: Reply, page: Reply) -> None:
    for key, value in page.items():
        if isinstance(value, list):
            whole[key] += value
        elif isinstance(value, dict):
            _extend(whole[key], value)
        else:
            whole.setdefault(key, value)
