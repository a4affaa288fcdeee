"""The verb that settles a rewind without undoing it."""

from typing import Annotated

import typer

from apm_gateway.cli.verbs import Job, calling, verb

commands = typer.Typer()


@verb(commands)
def accept(
    change: Annotated[int | None, typer.Argument(help="From `agentpm history`. By default, every rewind.")] = None,
) -> Job:
    """Keep the plan as git or an editor rewound it.

    Example: agentpm accept
    """
    return calling("apm_plan", "accept", changeId=change)
