"""`agentpm serve`."""

import gc
from typing import Annotated

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.runtime.event_loop import new_event_loop
from apm_gateway.cli.runtime.listening import TlsCertOption, TlsKeyOption, TokensOption, listener
from apm_gateway.cli.runtime.options import PlannerOption
from apm_gateway.cli.runtime.running import fail, run_async
from apm_gateway.toolkit.tool_sets import ToolSet
from apm_gateway.toolkit.verb import Section

commands = typer.Typer()


@commands.command(rich_help_panel=Section.SERVE)
def serve(
    context: typer.Context,
    http: Annotated[
        str | None, typer.Option(help="Serve /mcp/PROJECT and /board/PROJECT on this HOST:PORT instead.")
    ] = None,
    grpc: Annotated[
        str | None, typer.Option(help="With --http: serve the CLI and `agentpm run` too, on this HOST:PORT.")
    ] = None,
    tools: Annotated[ToolSet, typer.Option(help="With worker, list only what working on tasks needs.")] = ToolSet.ALL,
    planner: PlannerOption = None,
    tokens: TokensOption = None,
    allowed_hosts: Annotated[
        str, typer.Option(envvar="APM_ALLOWED_HOSTS", help="The names that callers reach it by, with commas.")
    ] = "",
    tls_cert: TlsCertOption = None,
    tls_key: TlsKeyOption = None,
) -> None:
    """Serve the MCP tools on standard input and output, or over HTTP.

    Example: claude mcp add agentpm -- agentpm serve
    """
    if planner:
        from apm_gateway.setup.planner import use_planner

        try:
            use_planner(planner)
        except ApmError as error:
            fail(error)
    if http is None:
        if grpc:
            fail(ApmError(Code.INVALID_ARGUMENT, "--grpc goes with --http. See agentpm serve --help."))
        gc.disable()  # what the imports make is all kept, so no collection need search it, now or later
        from apm_gateway.mcp.stdio import serve_stdio

        gc.freeze()
        gc.enable()
        run_async(serve_stdio(context.obj(over_grpc=True), tools), new_loop=new_event_loop)
        return
    checked = listener(http, tokens, tls_cert, tls_key)
    relay = listener(grpc, tokens, tls_cert, tls_key) if grpc else None
    from apm_gateway.mcp.http import serve_http

    hosts = allowed_hosts.replace(",", " ").split()
    run_async(serve_http(context.obj(over_grpc=True), checked, hosts, tools, relay))
