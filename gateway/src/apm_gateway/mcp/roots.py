"""Which project a local client's call is about, and where it may start a plan."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from apm_errors import ApmError, Code, invalid, listing
from apm_gateway.dispatch import call_tool
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT, Project, local_path
from apm_workspace.git import find_checkout
from apm_workspace.layout import ARTIFACTS, real_path

_SECONDS_FOR_ROOTS = 5


class RootsNeededError(Exception):
    """From 2026-07-28 a server can't send a request. It answers with `question`, and the client repeats the call."""

    question = types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})


class Roots:
    """Of one connection. The client is asked each time that it matters, since its roots may change."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._latest: list[Path] = []

    async def arguments(self, context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> dict[str, Any]:
        """Give the call's arguments, with projectRoot if it was left out."""
        arguments = dict(call.arguments or {})
        tool = next((tool for tool in self._gateway.tools().values() if call.name in (tool.name, *tool.aliases)), None)
        if tool is None or PROJECT_ROOT not in tool.common:
            return arguments
        given = str(arguments.get(PROJECT_ROOT.name) or "").strip()
        if not given and not os.environ.get("PROJECT_ROOT", "").strip():
            return arguments | {PROJECT_ROOT.name: default_project(await self._declared(context, call))}
        if given and not tool.read_only and not (self._latest and is_within(Project.at(given).root, self._latest)):
            await self._refuse_a_stray_plan(given, arguments.get(FILE.name), await self._declared(context, call))
        return arguments

    async def _declared(self, context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> list[Path]:
        uris = [str(root.uri) for root in await _roots_of_client(context, call)]
        self._latest = _folders(uris or [os.environ.get("CLAUDE_PROJECT_DIR", "")])
        return self._latest

    async def _refuse_a_stray_plan(self, given: str, file: object, roots: list[Path]) -> None:
        if not roots or is_within(Project.at(given).root, [*roots, *_folders([os.environ.get("PROJECT_ROOT", "")])]):
            return
        look = {"action": "get_all", "limit": 1, PROJECT_ROOT.name: given, FILE.name: file}
        if (await call_tool(self._gateway, "apm_task", look)).get("error", {}).get("code") == Code.PLAN_NOT_FOUND:
            raise invalid(
                PROJECT_ROOT.name,
                f"{given} has no plan, and is outside this session's folders ({listing(map(str, roots))}). Leave it "
                "out or name one of those. To start a plan there, open that folder in your client.",
            )


async def _roots_of_client(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> list[types.Root]:
    session, answer = context.session, (call.input_responses or {}).get("roots")
    if session.client_capabilities is None or session.client_capabilities.roots is None:
        return []
    if session.can_send_request:
        with suppress(MCPError, ValidationError):  # a client that can't say has none
            answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult, _SECONDS_FOR_ROOTS)
    elif call.input_responses is None:
        raise RootsNeededError
    return answer.roots if isinstance(answer, types.ListRootsResult) else []


def _folders(spellings: Sequence[str]) -> list[Path]:
    paths = (path for path in map(local_path, spellings) if path.is_absolute())
    return list(dict.fromkeys(map(real_path, filter(os.path.isdir, paths))))


def is_within(folder: Path, roots: Sequence[Path]) -> bool:
    """Whether it is inside a root, or in another worktree of a root's repository."""
    if any(map(folder.is_relative_to, roots)):
        return True
    own, *others = (checkout and checkout.common_dir for checkout in map(find_checkout, [folder, *roots]))
    return own is not None and own in others


def default_project(roots: Sequence[Path]) -> str | None:
    """Of several roots, take the one that the server was started in, or else the only one that has a plan."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        here = Path(os.sep)
    if not roots:
        return _project_around(here)
    started_in = [root for root in roots if here.is_relative_to(root)]
    for candidates in (roots, started_in, [root for root in roots if (root / ARTIFACTS).exists()]):
        if len(candidates) == 1:
            return str(candidates[0])
    raise ApmError(Code.INVALID_ARGUMENT, f"Give projectRoot: one of {listing(map(str, roots))}.")


def _project_around(here: Path) -> str | None:
    """A desktop client may start its servers in the home folder, whose repository of dotfiles is no project."""
    for folder in (here, *here.parents):
        if (folder / ARTIFACTS).exists() or ((folder / ".git").exists() and folder != Path.home()):
            return str(folder)
    return None
