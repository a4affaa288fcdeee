"""Serving callers over HTTP, whose disk is elsewhere: their project, and the tools with no argument that is a path."""

import dataclasses
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from datetime import datetime
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NoReturn

from msgspec import field
from msgspec.structs import replace

from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_errors import ApmError, Code, Notice
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.catalog import all_tools
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT, Attachment, Project, plan_named
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Params, Tool
from apm_rpc.caller import Caller
from apm_rpc.paths import without_paths
from apm_text import shorten
from apm_workspace.layout import DEFAULT_PLAN


class RemoteProject(Project, frozen=True, kw_only=True):
    """The project of a caller over HTTP. Nothing is read for it, and what is saved goes back with the reply."""

    is_remote = True

    name: str
    root: Path = Path("/", os.devnull)  # nothing can be inside it, should a tool look there
    attachments: list[Attachment] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.name

    def plan_ref(self, file: str | None = None) -> PlanRef:
        """Spell the plan's name as a local gateway would, or a write would start a plan that nobody else finds."""
        path = PureWindowsPath(plan_named(file or "", self.name))  # which takes either slash
        if path.anchor or ".." in path.parts:
            message = (
                "This server can't see your disk. Leave file out for the project's plan, or name another plan by its "
                "path within the project, like plans/next.json."
            )
            raise ApmError(Code.INVALID_ARGUMENT, message, argument=FILE.name)
        plan = "/".join(path.parts)
        return PlanRef(project=self.name, plan="" if plan == DEFAULT_PLAN else plan)

    def document_path(self, name: str, plan: PlanRef) -> Path:
        return Path(name)

    def save_document(self, document: Document, made: datetime, plan: PlanRef) -> list[Notice]:
        self.attachments.append(Attachment(document.name, document.content))
        return []

    def output_path(self, path: str) -> NoReturn:
        raise ApmError(Code.INVALID_ARGUMENT, "This server can't save to your disk. Use a local agentpm for that.")

    def input_path(self, path: str) -> NoReturn:
        raise ApmError(Code.INVALID_ARGUMENT, "This server can't see your disk. Send the document's text as content.")

    def work_tree(self) -> None:
        return None

    async def commit_hash(self, commit: str) -> str:
        if re.fullmatch(r"(HEAD|@)([~^@].*)?", commit):
            hash_of = f"git rev-parse {shorten(commit, 40)}"
            message = f"This server can't see your checkout. Give the hash that `{hash_of}` prints."
            raise ApmError(Code.INVALID_ARGUMENT, message, argument="commit")
        return commit

    async def sketch(self, seconds: float) -> str:
        return ""


remote_project: ContextVar[RemoteProject] = ContextVar("remote_project")
"""Of the HTTP request that is being answered."""


class RemoteGateway(Gateway):
    def project(self, root: str | None) -> Project:
        return remote_project.get()

    def tools(self) -> Mapping[str, Tool]:
        return _remote_tools()

    def admitted(self, arguments: Mapping[str, object]) -> Mapping[str, object]:
        """Drop projectRoot, which agents send out of habit, and refuse the other paths."""
        for name, instead in _paths().items():
            if arguments.get(name):
                message = f"This server can't see your disk, so it takes no {name}. {instead}"
                raise ApmError(Code.INVALID_ARGUMENT, message, argument=name)
        return {name: value for name, value in arguments.items() if name not in (PROJECT_ROOT.name, *_paths())}

    def outgoing(self, reply: Reply) -> tuple[Reply, Sequence[Attachment]]:
        hidden = {key: without_paths(reply[key]) for key in ("error", "warnings") if key in reply}
        return reply | hidden, remote_project.get().attachments  # the services have hidden their own paths

    def _tied(self, caller: Caller, user: str) -> Caller:
        """HTTP keeps no connection, so without a token nothing ties one request to another."""
        return dataclasses.replace(caller, connection=f"token {user}" if caller.grant else uuid.uuid4().hex, person="")


@cache
def _paths() -> dict[str, str]:
    params = (
        param for tool in all_tools().values() for each in tool.actions.values() for param in each.params.values()
    )
    return {param.name: param.instead_of_path for param in params if param.instead_of_path}


@cache
def _remote_tools() -> dict[str, Tool]:
    return {name: _without_paths(tool.remote or tool) for name, tool in all_tools().items()}


def _without_paths(tool: Tool) -> Tool:
    remote = replace(tool, summary=tool.summary.replace("(input ", "(content "), common=_kept(tool.common))
    remote.actions = {
        name: replace(action, tool=remote, required=_kept(action.required), optional=_kept(action.optional))
        for name, action in tool.actions.items()
    }
    return remote


def _kept(params: Params) -> Params:
    return [
        replace(param, schema={**param.schema, "description": "The document's text"})
        if param.name == "content"
        else param
        for param in params
        if not param.instead_of_path and param is not PROJECT_ROOT
    ]
