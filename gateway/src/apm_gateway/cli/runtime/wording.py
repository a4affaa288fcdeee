"""Arguments as options, and remedies as commands that can be pasted into a shell."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from apm_errors import YOURS, Value
from apm_gateway.cli.runtime.index import read_index, verb_action
from apm_gateway.toolkit.catalog import ACTIONS
from apm_gateway.toolkit.params import Param
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT
from apm_gateway.toolkit.tool import Action
from apm_gateway.toolkit.verb import Arguments, Verb
from apm_gateway.toolkit.wording import Wording, wording

_DASHED = re.compile("'?-.")


def offered(action: Action) -> list[Param[Any]]:
    """Give a verb's own parameters, those that go by position first."""
    positional = action.verb.positional if action.verb else []
    listed = (action.params[name] for name in dict.fromkeys([*positional, *action.params]))
    return [param for param in listed if param.in_cli and param not in (PROJECT_ROOT, FILE, *action.for_board)]


def option_names(param: Param[Any]) -> list[str]:
    return re.findall(r"-\S+", param.spelling) or ["--" + re.sub("[A-Z]", r"-\g<0>", param.name).lower()]


def placeholder(param: Param[Any]) -> str:
    given = [word for word in param.spelling.split() if not word.startswith("-")]
    return given[0] if given else option_names(param)[0].lstrip("-").upper().replace("-", "_")


class _Slot(NamedTuple):
    """Where a parameter goes in a command."""

    name: str
    option: str  # none if it goes by position
    placeholder: str
    is_required: bool


def _slots_of(action: Action, verb: Verb) -> list[_Slot]:
    options = ((param, "" if param.name in verb.positional else option_names(param)[0]) for param in offered(action))
    return [_Slot(param.name, option, placeholder(param), param in action.required) for param, option in options]


class Commands(Wording):
    """A command keeps the project and the plan that the running verb was given."""

    def __init__(
        self,
        project: Path | None,
        file: str | None,
        running: Action | None = None,
        given: Arguments | None = None,
        planner: str | None = None,
    ) -> None:
        where = (("--project", project), ("--file", file))
        self._where = [word for option, value in where if value for word in (option, shlex.quote(str(value)))]
        self._planner = ["--planner", shlex.quote(planner)] if planner else []
        self._running = running
        self._given = given or {}
        self._slots: dict[str, list[_Slot]] = {}  # by the verb's usage. A table may have a command in every row

    def step(self, action: str, arguments: Mapping[str, Value]) -> str | None:
        command = self.command(action, arguments)
        return command and f"run `{command}`"

    def command(self, action: str, arguments: Mapping[str, Value]) -> str | None:
        if not action:
            if not self._running or arguments.keys() - {param.name for param in offered(self._running)}:
                return None
            return self._line(self._running, {**self._given, **arguments})
        if (name := action if action in read_index() else re.split("[ _]", action)[0]) not in read_index():
            return None
        if not (found := verb_action(name)) or not found.verb:
            return f"agentpm {action}"
        needed = {param.name: YOURS for param in ACTIONS.get(action, found).required}
        if action == name:
            return self._line(found, {**needed, **arguments})
        respell = found.verb.covers.get(action)
        return self._line(found, respell({**needed, **arguments})) if respell else None

    def argument(self, name: str) -> str:
        if name in (PROJECT_ROOT.name, FILE.name):
            return "--file" if name == FILE.name else "--project"
        if not (self._running and self._running.verb and (param := self._running.params.get(name))):
            return name
        return placeholder(param) if name in self._running.verb.positional else option_names(param)[0]

    def _line(self, action: Action, arguments: Arguments) -> str:
        verb = action.verb
        assert verb
        if verb.usage not in self._slots:
            self._slots[verb.usage] = _slots_of(action, verb)
        positional, options = [], []
        for name, option, stand_in, is_required in self._slots[verb.usage]:
            value = arguments.get(name, YOURS if is_required else None)
            if value is None or value is False or (value == YOURS and name in verb.defaults):
                continue
            word = stand_in if value == YOURS else shlex.quote(str(value))
            if option:
                options += [option] if value is True else [option, word]
            else:
                positional.append(word)
        options += [*(self._planner if verb.asks_a_model else ()), *self._where]
        words = [*options, "--", *positional] if any(map(_DASHED.match, positional)) else [*positional, *options]
        return " ".join(["agentpm", verb.name, *words])


def command_line(action: str, /, **arguments: Value) -> str:
    """For a view, which only a terminal shows."""
    return cast(Commands, wording.get()).command(action, arguments) or ""
