"""Runs a tool by name, as MCP calls it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call, Gateway, Progress, no_progress
from apm_gateway.toolkit.replies import Reply, failure
from apm_gateway.toolkit.tool import Tool, suggestion
from apm_rpc.observing import observed
from apm_text import shorten

log = logging.getLogger(__name__)


def listed_tools(gateway: Gateway) -> list[Tool]:
    return [tool for tool in gateway.tools().values() if tool.is_listed()]


async def call_tool(
    gateway: Gateway,
    name: str,
    arguments: Mapping[str, object],
    progress: Progress = no_progress,
    client: str = "cli",
    headers: Mapping[str, str] | None = None,
) -> Reply:
    """Give the tool's reply, or a failure, which has an `error` key."""
    gateway.identify(client)
    try:
        tool = _tool_named(gateway, name)
        with unexpected_as_internal(tool.name), observed("tool", tool.name, headers):
            action, values, warnings = tool.bind(gateway.admitted(arguments))
            return await action.run(Call(gateway, action.name, values, warnings, progress))
    except ApmError as error:
        return failure(error)


@contextmanager
def unexpected_as_internal(name: str, but: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, (ApmError, *but)):
            raise
        log.exception("%s failed", name)
        message = f"{name} met an unexpected {type(error).__name__}. Please report it, with the server's log."
        raise ApmError(Code.INTERNAL, message) from None


def _tool_named(gateway: Gateway, name: str) -> Tool:
    for tool in gateway.tools().values():
        if name == tool.name or name in tool.aliases:
            return tool
    names = [tool.name for tool in listed_tools(gateway)]
    message = f"There is no tool {shorten(name, 100)!r}.{suggestion(name, names)} The tools are {', '.join(names)}."
    raise ApmError(Code.INVALID_ARGUMENT, message)
