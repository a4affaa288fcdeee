"""What a shell offers when Tab is pressed."""

import re
from collections.abc import Callable

import typer

from apm_errors import ApmError
from apm_gateway.cli.running import Reply, Tools, with_tools

_MOST_OFFERED = 200


def one_of(*choices: str) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        return [choice for choice in choices if choice.startswith(incomplete)]

    return complete


def task_ids(context: typer.Context, incomplete: str) -> list[tuple[str, str]]:
    import asyncio

    async def listed(tools: Tools) -> Reply:
        return await tools.call("apm_task", action="get_all", withSubtasks=True)

    try:
        reply = asyncio.run(with_tools(context, listed, context.params.get("project"), context.params.get("file")))
    except ApmError:
        return []
    tasks = [each for task in reply["data"]["tasks"] for each in (task, *task["subtasks"])]
    # The shell evaluates what it is given, so only plain words go to it.
    return [
        (task["id"], " ".join(re.findall(r"[\w.,-]+", task["title"]))[:60])
        for task in tasks
        if task["id"].startswith(incomplete) and re.fullmatch(r"[\w.-]+", task["id"])
    ][:_MOST_OFFERED]
