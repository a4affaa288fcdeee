"""MCP on standard input and output."""

import asyncio
import os
from contextlib import AbstractAsyncContextManager

from mcp.server.stdio import stdio_server

from apm_gateway.mcp.server import build_server
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.tool_sets import ToolSet
from apm_rpc.client import Connections
from apm_rpc.stopping import stop_requested


async def serve_stdio(connecting: AbstractAsyncContextManager[Connections], tools: ToolSet) -> None:
    """Serve until the client closes standard input, or a signal asks for a stop."""
    stopping = stop_requested()
    async with connecting as connections:
        session = asyncio.create_task(_session(Gateway(connections), tools))
        session.add_done_callback(lambda _: stopping.set())
        await stopping.wait()
    if not session.done():
        os._exit(0)  # the services have stopped, but a thread that is blocked on stdin can't be joined
    session.result()


async def _session(gateway: Gateway, tools: ToolSet) -> None:
    server = build_server(gateway, tools)
    server.middleware.clear()  # the SDK's only one makes spans, which nothing here exports
    try:
        async with stdio_server() as (requests, responses):
            await server.run(requests, responses, server.create_initialization_options())
    except* ConnectionError:
        pass  # the client has gone, which ends a session as well as closing standard input does
