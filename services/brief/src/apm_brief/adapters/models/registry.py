"""Which model providers there are, and which of them the person has chosen.

The choice is read from this process's environment and from git config, never from a request: no caller can have a
program started, or a subscription spent.
"""

import asyncio
import os
import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from apm_brief.application.ports import Advisers
from apm_errors import ApmError, Code
from apm_text import shorten
from apm_workspace.settings import own_settings

NO_MODEL = "outline"
VARIABLE = "APM_PLANNER"
_RESEARCH_KEY = "PERPLEXITY_API_KEY"


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _has_anthropic_key() -> bool:
    if _value("APM_MODEL_API_KEY") or _value("APM_MODEL_BASE_URL"):
        return _value("APM_MODEL_API_KEY").startswith("sk-ant-")
    return bool(_value("ANTHROPIC_API_KEY"))


class Registration(NamedTuple):
    name: str  # what people choose it by, and results call it
    factory: str  # as "module:name", since a server that has no use for it should not wait for its imports
    is_implied: Callable[[], bool] = lambda: False  # by its settings, where no planner is chosen
    program: str = ""  # of a coding client, which is offered if it is installed


_HERE = "apm_brief.adapters.models"
MODELS = [
    Registration("claude-code", f"{_HERE}.claude_code:ClaudeCode", program="claude"),
    Registration("codex", f"{_HERE}.codex:Codex", program="codex"),
    Registration("claude", f"{_HERE}.claude:Claude", _has_anthropic_key),
    Registration(
        "openai",
        f"{_HERE}.openai:OpenAiCompatible",
        lambda: bool(_value("APM_MODEL_BASE_URL") or _value("APM_MODEL_API_KEY")),
    ),
]


class Choice(NamedTuple):
    name: str
    source: str  # empty if nothing chose it


def planner_names() -> list[str]:
    return [*(known.name for known in MODELS), NO_MODEL]


def installed_clients() -> list[str]:
    return [known.name for known in MODELS if known.program and find_program(known.program)]


def find_program(name: str) -> str | None:
    """A relative folder on PATH would be one in the project, and its files may have come with a clone."""
    found = shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    return found if found and Path(found).is_absolute() else None


def chosen(root: str) -> Choice:
    if name := _value(VARIABLE):
        return Choice(name.lower(), f"--planner or {VARIABLE}")
    if name := own_settings(Path(root) if root else None).get("agentpm.planner", "").strip():
        return Choice(name.lower(), "git config agentpm.planner")
    implied = (Choice(known.name, "its variables") for known in MODELS if known.is_implied())
    return next(implied, Choice(NO_MODEL, ""))


class ConfiguredAdvisers:
    """Makes the advisers on their first use, so that a bad setting fails the calls that need it, not the server."""

    def __init__(self) -> None:
        self._making = asyncio.Lock()
        self._made: dict[str, Advisers] = {} if _value(_RESEARCH_KEY) else {NO_MODEL: Advisers(_RESEARCH_KEY)}
        self._opened: list[Any] = []

    async def choice(self, root: str) -> Choice:
        return await asyncio.to_thread(chosen, root)

    async def get(self, choice: Choice) -> Advisers:
        async with self._making:
            if choice.name not in self._made:  # this imports pydantic, which would hold up every other call
                self._made[choice.name] = await asyncio.to_thread(self._make, choice)
        return self._made[choice.name]

    async def close(self) -> None:
        for adviser in filter(None, self._opened):
            await adviser.close()

    def _make(self, choice: Choice) -> Advisers:
        from apm_brief.adapters.models.settings import Limits

        if choice.name not in planner_names():
            names = ", ".join(planner_names())
            message = f"There is no planner {shorten(choice.name, 60)!r}. Set {choice.source} to one of: {names}."
            raise ApmError(Code.NOT_CONFIGURED, message)
        limits = Limits.read()
        import_module("apm_brief.application.answers")  # here, rather than on the event loop
        model = next(
            (resolve_name(each.factory)(each.name, limits) for each in MODELS if each.name == choice.name), None
        )
        researcher = resolve_name(f"{_HERE}.perplexity:Perplexity")(limits) if _value(_RESEARCH_KEY) else None
        self._opened += [model, researcher]
        if model and "concurrency" not in limits.model_fields_set:
            return Advisers(_RESEARCH_KEY, model, researcher, model.usual_concurrency)
        return Advisers(_RESEARCH_KEY, model, researcher, limits.concurrency)
