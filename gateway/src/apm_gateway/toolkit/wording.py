"""Remedies in the words of whoever is reading: tool calls for an agent, unless another surface has set its own."""

import json
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from apm_errors import YOURS, ApmError, Notice, Remedy, Value
from apm_gateway.toolkit.catalog import all_actions
from apm_gateway.toolkit.params import Param


class Wording:
    def step(self, action: str, arguments: Mapping[str, Value]) -> str | None:
        """Give the words that complete "To …,", or None if the reader has no way to do it."""
        given = [_spelled(name, value) for name, value in arguments.items() if value is not None]
        left_out = [name for name, value in arguments.items() if value is None]
        changes = [f"{word} {' and '.join(names)}" for word, names in (("with", given), ("without", left_out)) if names]
        if not action:
            return f"repeat the call {' and '.join(changes)}".rstrip()
        found = all_actions().get(action)
        if not (found and found.tool.name):
            return f"run `agentpm {action}` in a terminal"
        return " ".join(filter(None, ["call", found.tool.name, found.name, " and ".join(changes)]))

    def argument(self, name: str) -> str:
        return name


wording: ContextVar[Wording] = ContextVar("wording", default=Wording())  # noqa: B039 - it has no state


def worded(text: str, remedies: Iterable[Remedy]) -> str:
    """Follow a text with its remedies, each said once."""
    purposes: dict[str, dict[str, None]] = {}
    for action, purpose, arguments in remedies:
        if step := wording.get().step(action, dict(arguments)):
            purposes.setdefault(step, {})[purpose] = None
    steps: dict[str, list[str]] = {}
    for step, each in purposes.items():
        steps.setdefault(" and ".join(each), []).append(step)
    return " ".join([text, *(f"To {purpose}, {' or '.join(each)}." for purpose, each in steps.items())]).strip()


def spelled(param: Param[Any]) -> str:
    """Name an argument as the reader would give it."""
    return wording.get().argument(param.name)


def error_text(error: ApmError) -> str:
    message, name = error.message, error.details.get("argument")
    if isinstance(name, str) and message.startswith(f"{name} "):
        message = wording.get().argument(name) + message.removeprefix(name)
    return worded(message, error.remedies)


def warnings_json(notices: Iterable[Notice]) -> list[dict[str, str]]:
    return [{"code": notice.code, "message": worded(notice.message, notice.remedies)} for notice in notices]


def _spelled(name: str, value: Value) -> str:
    if value == YOURS:
        return name
    return f"{name}{':' if isinstance(value, bool) else ''} {json.dumps(value, ensure_ascii=False)}"
