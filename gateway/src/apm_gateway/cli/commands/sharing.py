"""`agentpm push`, `pull` and `untrack`."""

from typing import Annotated

import typer

from apm_gateway.cli.verbs import Job, verb

commands = typer.Typer()

Remote = Annotated[str, typer.Argument(help="The git remote. By default, origin or the only one.", show_default=False)]


@verb(commands)
def push(remote: Remote = "") -> Job:
    """Send the plan to other clones, on the git branch agentpm/plan.

    It first merges what they have pushed. It never forces, and leaves your index and code alone.

    Example: agentpm push
    """
    from apm_gateway.cli import sharing
    from apm_gateway.cli.views.transfer import show_exchange

    return Job(lambda tools: sharing.push(tools, remote), show_exchange)


@verb(commands)
def pull(remote: Remote = "") -> Job:
    """Merge what other clones have pushed into the plan, by task and field.

    A field that both sides changed keeps your value, and theirs becomes a note on the task.

    Example: agentpm pull
    """
    from apm_gateway.cli import sharing
    from apm_gateway.cli.views.transfer import show_exchange

    return Job(lambda tools: sharing.pull(tools, remote), show_exchange)


@verb(commands)
def untrack() -> Job:
    """Move a plan that git tracks to its own branch, out of the way of your code.

    The file stays where it is. One commit removes it from the current branch.

    Example: agentpm untrack
    """
    from apm_gateway.cli.sharing import move_to_branch

    return Job(move_to_branch)
