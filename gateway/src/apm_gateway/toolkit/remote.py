"""The tools as callers over HTTP have them: with no argument that names a place on a disk."""

from collections.abc import Mapping
from dataclasses import replace

from apm_errors import ApmError, Code
from apm_gateway.toolkit.params import Param, identifier
from apm_gateway.toolkit.project import PROJECT_ROOT
from apm_gateway.toolkit.tool import Params, Tool

_IN_THE_REPLY = "Leave it out: what would be saved comes with the reply."
_PATHS = {
    "input": "Send the document's text as content.",
    "output": _IN_THE_REPLY,
    "markdownOutput": _IN_THE_REPLY,
    "dir": _IN_THE_REPLY,
}

FILE_CURSOR: Param[str] = identifier("cursor", "nextCursor of the previous reply")
_REWORDED: dict[str, tuple[str, Params]] = {
    "apm_task_generate": ("Get a Markdown file for each task, as resources.", [FILE_CURSOR]),
    "plane_get_issue_images": ("Get the images of a Plane item's description.", []),
}


def without_paths(tool: Tool) -> Tool:
    summary, more = _REWORDED.get(tool.name, (tool.summary.replace("(input ", "(content "), ()))
    actions = {
        name: replace(action, required=_kept(action.required), optional=[*_kept(action.optional), *more])
        for name, action in tool.actions.items()
    }
    read_only = tool.read_only or tool.name in _REWORDED  # they only wrote files
    return replace(tool, summary=summary, common=_kept(tool.common), actions=actions, read_only=read_only)


def arguments_without_paths(arguments: Mapping[str, object]) -> dict[str, object]:
    """Drop projectRoot, which agents send out of habit, and refuse the other paths."""
    for name, remedy in _PATHS.items():
        if arguments.get(name):
            message = f"This server can't see your disk, so it takes no {name}. {remedy}"
            raise ApmError(Code.INVALID_ARGUMENT, message, argument=name)
    return {name: value for name, value in arguments.items() if not _is_path(name)}


def _kept(params: Params) -> Params:
    return [
        replace(param, schema={**param.schema, "description": "The document's text"})
        if param.name == "content"
        else param
        for param in params
        if not _is_path(param.name)
    ]


def _is_path(name: str) -> bool:
    return name in _PATHS or name == PROJECT_ROOT.name
