"""The verbs that edit edges and ask about the graph."""

from pathlib import Path
from typing import Annotated

import typer

from apm_gateway.cli.options import DryRunOption, FileOption, JsonOption, ProjectOption
from apm_gateway.cli.running import EXIT_FAILED, Reply, run_verb

commands = typer.Typer()

_PANEL = "Dependencies"

TaskArgument = Annotated[str, typer.Argument(metavar="ID", help="The task, such as 4 or 4.2.")]
PrerequisiteArgument = Annotated[str, typer.Argument(metavar="ON", help="Its prerequisite.")]


@commands.command(rich_help_panel=_PANEL)
def depend(
    context: typer.Context,
    task: TaskArgument,
    prerequisite: PrerequisiteArgument,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a task wait for another.

    Example: agentpm depend 5 3
    """
    _run(context, "add", project, file, as_json, id=task, dependsOn=prerequisite)


@commands.command(rich_help_panel=_PANEL)
def undepend(
    context: typer.Context,
    task: TaskArgument,
    prerequisite: PrerequisiteArgument,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Stop a task waiting for another.

    Example: agentpm undepend 5 3
    """
    _run(context, "remove", project, file, as_json, id=task, dependsOn=prerequisite)


@commands.command(rich_help_panel=_PANEL)
def validate(
    context: typer.Context, project: ProjectOption = None, file: FileOption = None, as_json: JsonOption = False
) -> None:
    """Look for cycles, edges to missing tasks and repeated ids. Exits with 1 if there are any.

    Example: agentpm validate
    """
    reply = _run(context, "validate", project, file, as_json)
    if not reply["data"]["validationResults"]["valid"]:
        raise typer.Exit(EXIT_FAILED)


@commands.command(rich_help_panel=_PANEL)
def fix(
    context: typer.Context,
    dry_run: DryRunOption = False,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Repair what validate finds, removing as few edges as it can.

    Example: agentpm fix --dry-run
    """
    _run(context, "fix", project, file, as_json, dryRun=dry_run)


@commands.command(rich_help_panel=_PANEL)
def why(
    context: typer.Context,
    task: TaskArgument,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Explain what blocks a task, and what to do about it.

    Example: agentpm why 7
    """
    _run(context, "why", project, file, as_json, id=task)


@commands.command(rich_help_panel=_PANEL)
def schedule(
    context: typer.Context,
    agents: Annotated[int | None, typer.Option(help="How many work at once. By default, as many as can.")] = None,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the critical path, and the remaining work in waves.

    Example: agentpm schedule --agents 4
    """
    _run(context, "schedule", project, file, as_json, agents=agents)


@commands.command(rich_help_panel=_PANEL)
def graph(
    context: typer.Context,
    task: Annotated[str | None, typer.Argument(metavar="[ID]", help="Draw only what is around this task.")] = None,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the graph as a Mermaid flowchart.

    Example: agentpm graph 7 > task-7.mmd
    """
    _run(context, "graph", project, file, as_json, id=task)


def _run(
    context: typer.Context, action: str, project: Path | None, file: str | None, as_json: bool, **arguments: object
) -> Reply:
    from apm_gateway.cli.dependency_views import VIEWS, whole_reply

    return run_verb(
        context,
        lambda tools: whole_reply(tools, action, arguments),
        VIEWS[action],
        project=project,
        file=file,
        as_json=as_json,
    )
