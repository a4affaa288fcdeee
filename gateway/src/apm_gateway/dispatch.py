"""Runs a tool by name, for MCP and the CLI alike."""

import getpass
import logging
import os
import pkgutil
import platform
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module

import apm_gateway.tools
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call, Gateway, Progress, no_progress
from apm_gateway.toolkit.naming import has_shared_store, settle_name
from apm_gateway.toolkit.project import PROJECT_ROOT
from apm_gateway.toolkit.remote import arguments_without_paths, without_paths
from apm_gateway.toolkit.replies import Reply, failure
from apm_gateway.toolkit.tool import Tool, suggestion
from apm_gateway.toolkit.wording import warnings_json
from apm_rpc.caller import current_caller
from apm_rpc.observing import observed
from apm_text import shorten

log = logging.getLogger(__name__)


@cache
def all_tools() -> dict[str, Tool]:
    """Collect the tools from the modules of `apm_gateway.tools`, which register their actions when imported."""
    names = [found.name for found in pkgutil.walk_packages(apm_gateway.tools.__path__, "apm_gateway.tools.")]
    names.sort(key=lambda name: (name.count("."), name))  # so that a tool lists its everyday actions first
    members = [member for name in names for member in vars(import_module(name)).values()]
    tools = {tool.name: tool for tool in members if isinstance(tool, Tool) and tool.actions}
    return dict(sorted(tools.items()))


@cache
def _remote_tools() -> dict[str, Tool]:
    return {name: without_paths(tool) for name, tool in all_tools().items()}


def _tools_of(gateway: Gateway) -> Iterable[Tool]:
    return (_remote_tools() if gateway.is_remote else all_tools()).values()


def listed_tools(gateway: Gateway) -> list[Tool]:
    return [tool for tool in _tools_of(gateway) if tool.is_listed(gateway)]


async def call_tool(
    gateway: Gateway,
    name: str,
    arguments: Mapping[str, object],
    progress: Progress = no_progress,
    client: str = "cli",
    headers: Mapping[str, str] | None = None,
) -> Reply:
    """Give the tool's reply, or a failure, which has an `error` key."""
    identify_caller(gateway, client)
    try:
        tool = _tool_named(gateway, name)
        with observed("tool", tool.name, headers):
            action, values, warnings = tool.bind(arguments_without_paths(arguments) if gateway.is_remote else arguments)
            call = Call(gateway, action.name, values, warnings, progress)
            if not gateway.is_remote and has_shared_store() and PROJECT_ROOT in tool.common:
                await settle_name(gateway.connections, call.project.root)
            reply = await action.handler(call)
    except ApmError as error:
        return failure(error)
    except Exception as error:
        log.exception("%s failed", name)
        message = f"{name} met an unexpected {type(error).__name__}. Please report it, with the server's log."
        return failure(ApmError(Code.INTERNAL, message))
    if call.tasks_path and isinstance(reply.get("data"), dict):
        reply["data"].setdefault("tasksPath", call.tasks_path)
    if call.warnings:
        reply["warnings"] = [*reply.get("warnings", ()), *warnings_json(call.warnings)]
    return reply


def identify_caller(gateway: Gateway, client: str) -> None:
    """Name the caller, and the request, for the RPCs that follow."""
    caller = current_caller.get()
    request_id = caller.request_id if gateway.is_remote else uuid.uuid4().hex
    user = caller.grant.name if caller.grant else _user()
    if gateway.is_remote:  # HTTP keeps no connection, so without a token nothing ties one request to another
        connection, person = f"token {user}" if caller.grant else uuid.uuid4().hex, ""
    elif gateway.waits_to_the_end:  # a terminal or the board
        connection, person = platform.node(), user
    else:
        connection, person = gateway.session_id, ""
    actor = f"{user} ({client})"
    current_caller.set(replace(caller, request_id=request_id, actor=actor, connection=connection, person=person))


def _tool_named(gateway: Gateway, name: str) -> Tool:
    for tool in _tools_of(gateway):
        if name == tool.name or name in tool.aliases:
            return tool
    names = [tool.name for tool in listed_tools(gateway)]
    message = f"There is no tool {shorten(name, 100)!r}.{suggestion(name, names)} The tools are {', '.join(names)}."
    raise ApmError(Code.INVALID_ARGUMENT, message)


@cache
def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return os.environ.get("APM_ACTOR") or getpass.getuser()
    return "unknown"
