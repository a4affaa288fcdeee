"""A tool: its actions, the schema it advertises, and the check of a call's arguments."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice, invalid
from apm_gateway.toolkit.call import Call, Gateway, Progress, no_progress
from apm_gateway.toolkit.catalog import ACTIONS, VERBS
from apm_gateway.toolkit.landing import look_first
from apm_gateway.toolkit.naming import has_shared_store, settle_name
from apm_gateway.toolkit.params import Param, choice
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Verb
from apm_gateway.toolkit.wording import spelled, warnings_json
from apm_text import shorten

Handler = Callable[[Call], Awaitable[Reply]]
Params = Sequence[Param[Any]]


class Action(Struct, frozen=True, dict=True):
    """One thing that a user can do, on whichever surface."""

    tool: "Tool"
    name: str  # within its tool, and empty in one that does one thing
    summary: str
    required: Params
    optional: Params
    for_board: Params  # optional, and taken from the board alone
    handler: Handler
    verb: Verb | None = None
    for_people: Params = ()  # optional, and taken from the command line alone
    asks_first: bool = False  # it begins with a `Call.ask` that is one read or write of the plan

    @cached_property
    def params(self) -> dict[str, Param[Any]]:
        own = (*self.required, *self.optional, *self.for_board, *self.for_people)
        return {param.name: param for param in (*self.tool.common, *own)}

    def usage(self) -> str:
        names = [param.name for param in self.required] + [f"{param.name}?" for param in self.optional]
        return f"{self.name}({', '.join(names)})" + (f": {self.summary}" if self.summary else "")

    def bind(self, arguments: Mapping[str, object]) -> dict[str, object]:
        """Give the parsed values of those arguments that it takes."""
        values = {
            name: _parsed(param, arguments[name])
            for name, param in self.params.items()
            if name in arguments and _is_given(param, arguments[name])
        }
        if missing := [param for param in self.required if param.name not in values]:
            message = f"This needs {' and '.join(map(spelled, missing))}. Give that, and try again."
            raise ApmError(Code.INVALID_ARGUMENT, message, missing=[param.name for param in missing])
        return values

    def call(self, gateway: Gateway, arguments: Mapping[str, object], progress: Progress = no_progress) -> Call:
        return Call(gateway, self.name, self.bind(arguments), [], progress)

    async def run(self, call: Call) -> Reply:
        if has_shared_store() and PROJECT_ROOT in self.tool.common:
            await settle_name(call.gateway.connections, call.project.root)
        if FILE in self.tool.common and self.name != "undo":  # which must find the plan as its caller last saw it
            await look_first(call, can_wait=self.asks_first)
        reply = await self.handler(call)
        if (call.updates or "claimId" in call.values) and isinstance(reply.get("data"), dict):
            reply["data"].setdefault("updates", call.updates)
        if call.tasks_path and isinstance(reply.get("data"), dict):
            reply["data"].setdefault("tasksPath", call.tasks_path)
        if call.warnings:
            reply["warnings"] = [*reply.get("warnings", ()), *warnings_json(call.warnings)]
        return reply


class Tool(Struct, dict=True):
    name: str  # empty for actions that only the CLI or the board has
    summary: str
    common: Params = ()  # optional in every action
    read_only: bool = False
    destructive: bool = False
    open_world: bool = False
    aliases: Sequence[str] = ()  # accepted, but not listed
    is_listed: Callable[[], bool] = lambda: True
    actions: dict[str, Action] = field(default_factory=dict)
    remote: "Tool | None" = None

    def action(
        self,
        name: str = "",
        summary: str = "",
        *,
        required: Params = (),
        optional: Params = (),
        for_board: Params = (),
        for_people: Params = (),
        known_as: Sequence[str] = (),
        verb: Verb | None = None,
        asks_first: bool = False,
    ) -> Callable[[Handler], Handler]:
        """Register the decorated function as an action or, with no name, as all that the tool does.

        Remedies and the board know it by its verb's name, else by `known_as`, else by its own.
        """

        def register(handler: Handler) -> Handler:
            action = Action(self, name, summary, required, optional, for_board, handler, verb, for_people, asks_first)
            self.actions[name] = action
            if verb:
                VERBS[verb.name] = action
            for key in [verb.name] if verb else known_as or [name or self.name.replace("_", " ", 1)]:
                if self.name and ACTIONS.setdefault(key, action) is not action:
                    raise ValueError(f"two actions are known as {key}")
            return handler

        return register

    def over_http(self, summary: str, *, optional: Params = ()) -> Callable[[Handler], Handler]:
        """Register what a tool that only saves files does in its place, for callers whose disk is elsewhere."""

        def register(handler: Handler) -> Handler:
            action = replace(self.actions[""], optional=optional, handler=handler)
            self.remote = replace(self, summary=summary, read_only=True, actions={"": action})
            return handler

        return register

    def description(self) -> str:
        return "\n".join([self.summary, *(action.usage() for action in self.actions.values() if action.name)])

    def input_schema(self) -> dict[str, Any]:
        required = [param.name for param in self.actions[""].required] if "" in self.actions else ["action"]
        properties = {name: dict(param.schema) for name, param in self._params.items()}
        return {"type": "object", "properties": properties, **({"required": required} if required else {})}

    def bind(self, arguments: Mapping[str, object]) -> tuple[Action, dict[str, object], list[Notice]]:
        """Check a call's arguments, giving its action, their parsed values, and warnings about those ignored."""
        known = self._params
        for name in arguments:
            if name not in known:
                raise _unknown_argument(self.name, name, list(known))
        action = self.actions.get("") or self._chosen_action(known["action"], arguments)
        own = {param.name for param in (*self.common, *action.required, *action.optional)}
        foreign = {name: value for name, value in arguments.items() if name not in own and name != "action"}
        if "" in foreign.values():  # a client that fills in every field does not mean to clear any
            arguments = {name: value for name, value in arguments.items() if value not in ("", [])}
        values = action.bind({name: value for name, value in arguments.items() if name in own})
        ignored = [name for name, value in foreign.items() if value]
        notices = [Notice("ARGUMENT_IGNORED", f"{action.name} takes no {name}, so it was ignored.") for name in ignored]
        return action, values, notices

    @cached_property  # every action is registered before a tool is listed or called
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
        raise invalid(param.name, f"must be {expected}, not {shorten(repr(value), 100)}.") from None


def _unknown_argument(tool: str, name: str, known: list[str]) -> ApmError:
    message = f"{tool} has no argument {shorten(name, 100)!r}.{suggestion(name, known)} It takes {', '.join(known)}."
    return ApmError(Code.INVALID_ARGUMENT, message, argument=shorten(name, 100))


def suggestion(name: str, known: Sequence[str]) -> str:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name[:100].lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
