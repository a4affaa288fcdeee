"""`agentpm board`."""

from typing import Annotated

import typer

from apm_gateway.cli.runtime.options import FileOption, ProjectOption
from apm_gateway.cli.runtime.running import project_root, run_async
from apm_gateway.toolkit.verb import Section

commands = typer.Typer()


@commands.command(rich_help_panel=Section.SEE)
def board(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 7420, or a free one if that is taken.")
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
    project: ProjectOption = None,
    file: FileOption = None,
) -> None:
    """Watch and steer the plan on a live web page.

    Example: agentpm board --no-open --port 8000
    """
    from apm_gateway.board.buttons import BoardWording
    from apm_gateway.board.server import serve_board
    from apm_gateway.cli.runtime.wording import Commands
    from apm_gateway.toolkit.wording import wording

    wording.set(BoardWording(Commands(project, file)))
    run_async(serve_board(context.obj(), project_root(project), file, port=port, open_browser=open_browser))
