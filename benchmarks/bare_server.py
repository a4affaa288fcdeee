"""A server with nothing but the MCP SDK and its defaults, to compare our start with."""

import asyncio

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


async def answer(_context: object, _params: types.CallToolRequestParams) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text="{}")])


async def serve() -> None:
    server = Server("bare", on_call_tool=answer)
    async with stdio_server() as (requests, responses):
        await server.run(requests, responses, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(serve())
