"""Serves the tools over MCP."""

from functools import partial
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from apm_errors import ApmError
from apm_gateway.dispatch import call_tool, listed_tools
from apm_gateway.mcp.attachments import content_of
from apm_gateway.mcp.prompts import get_prompt, prompts
from apm_gateway.mcp.resources import read_resource, resource_templates
from apm_gateway.mcp.roots import Roots, RootsNeededError
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.replies import bounded_json, failure
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.tool_sets import ToolSet

_PLAN = "AgentPM keeps the project's plan: a graph of tasks."
_WORK = "To work it, take a task with apm_work claim, do it, and report with apm_work complete."
INSTRUCTIONS = {
    ToolSet.ALL: f"{_PLAN} Make one from a requirements document with apm_project_brief_create. {_WORK}",
    ToolSet.WORKER: f"{_PLAN} {_WORK}",
}

Context = ServerRequestContext[Any]


def build_server(gateway: Gateway, tools: ToolSet) -> Server[Any]:
    async def list_tools(_context: Context, _params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[describe(tool) for tool in tools.among(listed_tools(gateway))])

    async def list_resources(_context: Context, _params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])  # each belongs to a project, which only a reply can name

    async def list_templates(_context: Context, _params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resource_templates(gateway))

    async def read(_context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        return await read_resource(gateway, params.uri)

    async def list_prompts(_context: Context, _params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=prompts(gateway))

    async def prompt(_context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        return get_prompt(gateway, params.name, params.arguments or {})

    return Server(
        "agentpm",
        version=version("agentpm-mcp"),
        instructions=INSTRUCTIONS[tools],
        # No argument of ours is mirrored in a header. To learn that, the SDK would list all the tools for each call.
        get_tool_input_schema=lambda _name: None,
        on_list_tools=list_tools,
        on_call_tool=partial(_run_tool, gateway, Roots(gateway)),
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read,
        on_list_prompts=list_prompts,
        on_get_prompt=prompt,
    )


async def _run_tool(
    gateway: Gateway, roots: Roots, context: Context, params: types.CallToolRequestParams
) -> types.CallToolResult | types.InputRequiredResult:
    async def progress(percent: float, message: str) -> None:
        await context.session.report_progress(percent, 100, message)

    headers = context.request.headers if context.request else None
    try:
        arguments = await roots.arguments(context, params)
    except RootsNeededError as needed:
        return needed.question
    except ApmError as error:
        reply = failure(error)
    else:
        arguments.pop("wait_for_previous", None)  # Gemini CLI adds it to every schema, and obeys it itself
        reply = await call_tool(gateway, params.name, arguments, progress, _client_name(context), headers)
    reply, attachments = gateway.outgoing(reply)
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=bounded_json(reply))]
    content += [content_of(gateway.project(None).label, attachment) for attachment in attachments]
    return types.CallToolResult(content=content, is_error="error" in reply and reply.get("success") is False)


def describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=tool.open_world
    )
    return types.Tool(
        name=tool.name, description=tool.description(), input_schema=tool.input_schema(), annotations=hints
    )


def _client_name(context: Context) -> str:
    client = context.session.client_params
    return client.client_info.name if client else "mcp"
