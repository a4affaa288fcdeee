"""The tools that a server lists. An agent pays for the list in every conversation, and most only work on tasks."""

from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING

from msgspec.structs import replace

if TYPE_CHECKING:
    from apm_gateway.toolkit.tool import Tool

_WORKER = {
    "apm_dependencies": ("add", "why"),
    "apm_project_brief_result": ("",),  # this and the next follow a long check
    "apm_project_brief_status": ("",),
    "apm_task": ("get_single",),
    "apm_task_modify": ("create", "update_status", "add_subtask"),
    "apm_work": ("claim", "context", "note", "complete", "release", "ask", "approve", "reopen"),
}
_NOT_FOR_WORKERS = ("skipGenerate",)


class ToolSet(StrEnum):
    ALL = "all"
    WORKER = "worker"

    def among(self, tools: Iterable["Tool"]) -> list["Tool"]:
        """What is left out can still be called, as a remedy may ask for it."""
        return list(tools) if self is ToolSet.ALL else [_narrowed(tool) for tool in tools if tool.name in _WORKER]


def _narrowed(tool: "Tool") -> "Tool":
    actions = {
        name: replace(action, optional=[param for param in action.optional if param.name not in _NOT_FOR_WORKERS])
        for name, action in tool.actions.items()
        if name in _WORKER[tool.name]
    }
    return replace(tool, actions=actions)
