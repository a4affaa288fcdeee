"""Remedies as commands that can be pasted into a shell."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from apm_errors import YOURS, Value
from apm_gateway.toolkit.wording import Wording

_PARAMETERS = {
    "id": "task_id ids name",
    "dependsOn": "prerequisite",
    "status": "new_status",
    "confirm": "yes",
    "changeId": "change",
    "containsText": "search",
    "dependencies": "after",
    "leaseSeconds": "lease",
    "exportFormat": "export",
    "sessionId": "resume",
    "input": "document source",
    "cursor": "start",
    "projectRoot": "project",
    "project": "plane_project",
    "key": "import_key",
}
# `agentpm sync` tells its actions apart by an option.
_FLAGS = {"sync preview": "dry_run", "sync unlink": "unlink"}


class Commands(Wording):
    def __init__(self, context: Any) -> None:
        self._context = context

    def step(self, action: str, arguments: Mapping[str, Value]) -> str | None:
        command, values = self._context.command, dict(self._context.params)
        if action:
            command = self._context.find_root().command.commands.get(action.split()[0])
            values = {name: values.get(name) for name in ("project", "file")}
        if command is None:
            return None
        values |= {param.name: value for name, value in arguments.items() if (param := _parameter(command, name))}
        if action in _FLAGS:
            values[_FLAGS[action]] = True
        if action == "sync link":
            values["link"] = values.pop("import_key")
        positional: list[str] = []
        options: list[str] = []
        for param in command.params:
            value = values.get(param.name)
            if value is None and param.required:
                value = YOURS
            if value not in (None, param.default):
                word = (param.metavar or param.name).strip("[]").upper() if value == YOURS else shlex.quote(str(value))
                if param.param_type_name == "argument":
                    positional.append(word)
                else:
                    options += [param.opts[0]] if param.is_flag else [param.opts[0], word]
        is_dashed = any(word.lstrip("'").startswith("-") for word in positional)
        words = [*options, "--", *positional] if is_dashed else [*positional, *options]
        return f"run `{' '.join(['agentpm', command.name, *words])}`"

    def argument(self, name: str) -> str:
        if not (param := _parameter(self._context.command, name)):
            return name
        return str(param.opts[0] if param.param_type_name == "option" else param.human_readable_name.strip("[]"))


def _parameter(command: Any, name: str) -> Any:
    names = [re.sub("[A-Z]", r"_\g<0>", name).lower(), *_PARAMETERS.get(name, "").split()]
    return next((param for param in command.params if param.name in names), None)
