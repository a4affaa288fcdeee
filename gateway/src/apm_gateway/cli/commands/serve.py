"""`agentpm serve`."""

import typer

from apm_gateway.cli.running import run_async

commands = typer.Typer()


@commands.command(rich_help_panel="Servers")
def serve(context: typer.Context) -> None:
    """Serve the MCP tools on standard input and output.

    Example: claude mcp add agentpm -- agentpm serve
    """
    from apm_gateway.mcp.stdio import serve_stdio

    run_async(serve_stdio(context.obj()))
