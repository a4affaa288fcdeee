"""Verbs that plan."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.options import DryRunOption, id_argument
from apm_gateway.cli.running import EXIT_FAILED, Reply, Tools
from apm_gateway.cli.verbs import Job, View, verb

commands = typer.Typer()
CREATE = "apm_project_brief_create"

MaxTasks = Annotated[int | None, typer.Option(help="The most top-level tasks to make. By default, 10.")]
Export = Annotated[str | None, typer.Option(help="Also save the brief as json, markdown or text.")]
Research = Annotated[bool, typer.Option("--research", help="Search the web first. Needs a key for research.")]


def _job(work: Callable[[Tools], Awaitable[Reply]], view: View) -> Job:
    return Job(work, view, lambda reply: EXIT_FAILED if reply.get("data", {}).get("failedTasks") else 0)


async def _long_call(tools: Tools, tool: str, **arguments: object) -> Reply:
    from apm_gateway.cli.views.planning import progress_bar

    with progress_bar() as progress:
        reply = await tools.call(tool, progress=progress, **arguments)
    if reply.get("success") is False:
        variables = " or ".join(reply["data"]["modelVariables"])
        message = f"This needs a model. Set {variables}, or ask your coding agent: over MCP it needs no key."
        raise ApmError(reply["code"], message, workOrder=reply["data"]["workOrder"])
    return reply


def _document(path: Path | None) -> dict[str, str]:
    """A path on the command line is relative to where the command runs, and "-" is standard input."""
    if path and str(path) == "-":
        from apm_gateway.tools.common.brief_service import MOST_DOCUMENT_BYTES
        from apm_text import decode_text

        if len(content := sys.stdin.buffer.read(MOST_DOCUMENT_BYTES + 1)) > MOST_DOCUMENT_BYTES:
            raise ApmError(Code.LIMIT_EXCEEDED, "Standard input is over the limit of 2 MB. Split it.")
        return {"content": decode_text(content) or "-"}
    return {"input": str(path.absolute())} if path else {}


async def _planned(tools: Tools, started: Reply) -> Reply:
    result = await tools.call("apm_project_brief_result", operationId=started["operationId"])
    upcoming = await tools.call("apm_task", action="get_next")
    kept = {key: value for key, value in upcoming["data"].items() if not key.startswith("allTasks")}
    warnings = [*started.get("warnings", ()), *result.get("warnings", ())]
    return result | {"next": {"data": kept, "message": upcoming["message"]}, "warnings": warnings}


@verb(commands)
def plan(
    document: Annotated[
        Path, typer.Argument(metavar="FILE", help="Requirements in Markdown or text, or a JSON brief.")
    ],
    max_tasks: MaxTasks = None,
    export: Export = None,
) -> Job:
    """Turn a requirements document into a brief and a task graph.

    Example: agentpm plan docs/prd.md --max-tasks 15
    """
    from apm_gateway.cli.views.planning import show_plan

    async def work(tools: Tools) -> Reply:
        options = {"maxTasks": max_tasks, "exportFormat": export, **_document(document)}
        return await _planned(tools, await _long_call(tools, CREATE, generate=True, **options))

    return _job(work, show_plan)


@verb(commands)
def interview(
    document: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A document to start from.")] = None,
    resume: Annotated[str | None, typer.Option(metavar="SESSION", help="Go on with this interview.")] = None,
    stage: Annotated[str | None, typer.Option(help="Go back to this stage, such as features.")] = None,
    max_tasks: MaxTasks = None,
    export: Export = None,
) -> Job:
    """Answer questions about a project, then make its plan. An empty line ends each answer.

    Example: agentpm interview notes.md
    """
    from apm_gateway.cli.views.planning import show_interview

    async def work(tools: Tools) -> Reply:
        from apm_gateway.cli.views.planning import ask

        options = {"stage": stage, "maxTasks": max_tasks, "exportFormat": export, **_document(document)}
        reply = await _long_call(tools, CREATE, sessionId=resume, **options)
        while not reply["isComplete"]:
            if (response := ask(reply)) is None:
                return reply
            try:
                reply = await _long_call(tools, CREATE, sessionId=reply["sessionId"], response=response)
            except ApmError as error:
                how = f"To go on: agentpm interview --resume {reply['sessionId']}"
                raise ApmError(error.code, f"{error.message} {how}", **error.details) from None
        return await _planned(tools, reply)

    return _job(work, show_interview)


@verb(commands)
def expand(
    task_id: Annotated[str | None, id_argument("The task to split.", "[ID]")] = None,
    every: Annotated[bool, typer.Option("--all", help="Split every pending task.")] = False,
    num: Annotated[
        int | None, typer.Option(help="How many subtasks. By default, as its complexity says, or 3.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="What to keep in mind.")] = None,
    research: Research = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the subtasks that nobody has started.")] = False,
) -> Job:
    """Split a task into subtasks. Needs a model.

    Example: agentpm expand 4 --num 5
    """
    from apm_gateway.cli.views.planning import show_expansion

    async def work(tools: Tools) -> Reply:
        if every == bool(task_id):
            raise ApmError(Code.INVALID_ARGUMENT, "Give either a task's id or --all.")
        options = {"id": task_id, "num": num, "prompt": prompt, "research": research, "force": force}
        return await _long_call(tools, "apm_task_modify", action="expand_all" if every else "expand", **options)

    return _job(work, show_expansion)


@verb(commands)
def complexity(
    threshold: Annotated[float | None, typer.Option(help="The score from which to split. By default, 5.")] = None,
    research: Research = False,
    model: Annotated[str | None, typer.Option(help="A model other than the configured one.")] = None,
    output: Annotated[str | None, typer.Option(help="Where in the project to save the JSON report.")] = None,
    markdown_output: Annotated[str | None, typer.Option(help="Where to save the Markdown report.")] = None,
) -> Job:
    """Score the open tasks from 1 to 10, and save a report.

    Example: agentpm complexity --threshold 6
    """
    from apm_gateway.cli.views.planning import show_complexity

    async def work(tools: Tools) -> Reply:
        options = {"threshold": threshold, "research": research, "model": model}
        return await _long_call(tools, "apm_complexity_node", output=output, markdownOutput=markdown_output, **options)

    return _job(work, show_complexity)


@verb(commands)
def revise(
    document: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The requirements as they are now.")] = None,
    prompt: Annotated[str | None, typer.Option(help="What to change, in words. Needs a model.")] = None,
    dry_run: DryRunOption = False,
) -> Job:
    """Bring the plan in line with changed requirements. Work that is under way is left alone.

    Example: agentpm revise docs/prd.md --dry-run
    """
    from apm_gateway.cli.views.planning import show_revision

    async def work(tools: Tools) -> Reply:
        if bool(document) == bool(prompt):
            raise ApmError(Code.INVALID_ARGUMENT, "Give either the changed document or --prompt.")
        return await _long_call(
            tools, "apm_plan", action="revise", prompt=prompt, dryRun=dry_run, **_document(document)
        )

    return _job(work, show_revision)
