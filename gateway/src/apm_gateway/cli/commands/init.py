"""`agentpm init`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.runtime.options import JsonOption, PlannerOption, ProjectOption, one_of
from apm_gateway.cli.runtime.running import Connect, fail, print_reply, project_root, run_async
from apm_gateway.cli.views.asking import confirm
from apm_gateway.toolkit.verb import Section

if TYPE_CHECKING:
    from apm_gateway.setup.planner import Setting

commands = typer.Typer()


@commands.command(rich_help_panel=Section.START)
def init(
    context: typer.Context,
    client: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="claude, cursor, vscode, codex, gemini, opencode, all or none. By default, those found.",
            autocompletion=one_of("claude", "cursor", "vscode", "codex", "gemini", "opencode", "all", "none"),
        ),
    ] = None,
    guide: Annotated[bool | None, typer.Option(help="Add a short guide to AGENTS.md, CLAUDE.md or GEMINI.md.")] = None,
    untrack: Annotated[bool | None, typer.Option(help="Move a plan that git tracks to its own branch.")] = None,
    merge_driver: Annotated[bool | None, typer.Option(help="Have git merge a tracked plan task by task.")] = None,
    command: Annotated[str | None, typer.Option(help='How clients run agentpm, such as "uv run agentpm".')] = None,
    planner: PlannerOption = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Accept every offer but a planner, and ask nothing.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add AgentPM to the project's coding agents.

    It merges into their MCP configuration, writes no key, and is safe to run again.

    Example: agentpm init --client claude,codex --yes
    """
    from apm_gateway.cli.views.asking import can_ask
    from apm_gateway.cli.views.setup import show_init
    from apm_gateway.setup import clients
    from apm_gateway.setup.initialising import Initialisation, Wishes
    from apm_gateway.setup.planner import offer

    is_asking = can_ask(as_json=as_json) and not yes

    def ask(question: str) -> bool | None:
        return typer.confirm(question, default=True, err=True) if is_asking else yes or None

    try:
        root = project_root(project)
        chosen = clients.named(client) if client else clients.in_use(root)
        if is_asking and not client:
            question = f"Which clients ({', '.join(each.name for each in clients.CLIENTS)}, all or none)?"
            chosen = clients.named([typer.prompt(question, ", ".join(each.name for each in chosen), err=True)])
        setting, offered = run_async(_planners(context.obj, root, planner), as_json=as_json)
        if offered and is_asking and not dry_run:  # --yes is not enough to spend a subscription
            setting, offered = offer(offered, root, confirm), []
        wishes = Wishes(chosen, _words(command), guide, untrack, merge_driver, dry_run, setting, offered)
        reply = Initialisation(root, wishes, ask).run()
    except ApmError as error:
        fail(error, as_json=as_json)
    print_reply(reply, show_init, as_json=as_json)


async def _planners(connect: Connect, root: Path, name: str | None) -> tuple["Setting | None", list[str]]:
    """Give the planner that was named, or else those to offer."""
    from apm_gateway.setup.planner import clients_to_offer, named
    from apm_gateway.toolkit.call import Call, Gateway

    async with connect() as connections:
        call = Call(Gateway(connections), "init", {"projectRoot": str(root)}, [])
        return (await named(call, name), []) if name else (None, await clients_to_offer(call))


def _words(command: str | None) -> list[str]:
    try:
        words = shlex.split((command or "").replace("\\", "\\\\") if os.name == "nt" else command or "")
    except ValueError as error:
        raise ApmError(Code.INVALID_ARGUMENT, f"--command can't be split into words: {error}.") from None
    return words[:-1] if words[-1:] == ["serve"] else words
