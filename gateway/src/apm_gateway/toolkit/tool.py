"""A tool: its actions, the schema it advertises, and the check of a call's arguments."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from apm_errors import ApmError, Code, Notice
from apm_gateway.toolkit.call import Call, Gateway
from apm_gateway.toolkit.params import Param, choice
from apm_gateway.toolkit.replies import Reply
from apm_text import shorten

Handler = Callable[[Call], Awaitable[Reply]]
Params = Sequence[Param[Any]]


@dataclass(frozen=True)
class Action:
    name: str  # empty in a tool that does one thing
    summary: str
    required: Params
    optional: Params
    handler: Handler

    def usage(self) -> str:
        names = [param.name for param in self.required] + [f"{param.name}?" for param in self.optional]
        return f"{self.name}({', '.join(names)})" + (f": {self.summary}" if self.summary else "")


@dataclass
class Tool:
    name: str
    summary: str
    common: Params = ()  # optional in every action
    read_only: bool = False
    destructive: bool = False
    open_world: bool = False
    aliases: Sequence[str] = ()  # accepted, but not listed
    is_listed: Callable[[Gateway], bool] = lambda _: True
    actions: dict[str, Action] = field(default_factory=dict)

    def action(
        self, name: str = "", summary: str = "", *, required: Params = (), optional: Params = ()
    ) -> Callable[[Handler], Handler]:
        """Register the decorated function as an action or, with no name, as all that the tool does."""

        def register(handler: Handler) -> Handler:
            self.actions[name] = Action(name, summary, required, optional, handler)
            return handler

        return register

    def description(self) -> str:
        return "\n".join([self.summary, *(action.usage() for action in self.actions.values() if action.name)])

    def input_schema(self) -> dict[str, Any]:
        required = [param.name for param in self.actions[""].required] if "" in self.actions else ["action"]
        properties = {name: dict(param.schema) for name, param in self._params().items()}
        return {"type": "object", "properties": properties, **({"required": required} if required else {})}

    def bind(self, arguments: Mapping[str, object]) -> tuple[Action, dict[str, object], list[Notice]]:
        """Check a call's arguments, giving its action, their parsed values, and warnings about those ignored."""
        known = self._params()
        for name in arguments:
            if name not in known:
                raise _unknown_argument(self.name, name, list(known))
        action = self.actions.get("") or self._chosen_action(known["action"], arguments)
        own = {param.name: param for param in (*self.common, *action.required, *action.optional)}
        foreign = {name: value for name, value in arguments.items() if name not in own and name != "action"}
        if "" in foreign.values():  # a client that fills in every field does not mean to clear any
            arguments = {name: value for name, value in arguments.items() if value != ""}
        values = {
            name: _parsed(param, arguments[name])
            for name, param in own.items()
            if name in arguments and _is_given(param, arguments[name])
        }
        if missing := [param.name for param in action.required if param.name not in values]:
            message = f"{action.name or self.name} needs {' and '.join(missing)}. Call it again with that."
            raise ApmError(Code.INVALID_ARGUMENT, message, missing=missing)
        ignored = [name for name, value in foreign.items() if value]
        notices = [Notice("ARGUMENT_IGNORED", f"{action.name} takes no {name}, so it was ignored.") for name in ignored]
        return action, values, notices

    def _params(self) -> dict[str, Param[Any]]:
        params: dict[str, Param[Any]] = {} if "" in self.actions else {"action": choice("action", list(self.actions))}
        of_actions = [param for action in self.actions.values() for param in (*action.required, *action.optional)]
        for param in (*self.common, *of_actions):
            # Actions may share a name. The one that has a description speaks for them all.
            if param.name not in params or "description" not in params[param.name].schema:
                params[param.name] = param
        return params

    def _chosen_action(self, param: Param[str], arguments: Mapping[str, object]) -> Action:
        if not _is_given(param, arguments.get("action")):
            raise ApmError(Code.INVALID_ARGUMENT, f"{self.name} needs action: one of {', '.join(self.actions)}.")
        return self.actions[str(_parsed(param, arguments["action"]))]


def _is_given(param: Param[Any], value: object) -> bool:
    if value is None:
        return param.keeps_null
    return param.keeps_empty or not (value == [] or (isinstance(value, str) and not value.strip()))


def _parsed(param: Param[Any], value: object) -> object:
    try:
        return param.parse(value)
    except ValueError as expected:
        message = f"{param.name} must be {expected}, not {shorten(repr(value), 100)}."
        raise ApmError(Code.INVALID_ARGUMENT, message, argument=param.name) from None


def _unknown_argument(tool: str, name: str, known: list[str]) -> ApmError:
    message = f"{tool} has no argument {shorten(name, 100)!r}.{suggestion(name, known)} It takes {', '.join(known)}."
    return ApmError(Code.INVALID_ARGUMENT, message, argument=shorten(name, 100))


def suggestion(name: str, known: Sequence[str]) -> str:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name[:100].lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
