"""How the command line offers an action."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any

from msgspec import Struct, field

Arguments = Mapping[str, Any]


class Section(StrEnum):
    """Of `agentpm --help`."""

    START = "Start"
    SEE = "See the plan"
    CHANGE = "Change the plan"
    WORK = "Work on a task"
    MEND = "Mend and share"
    SERVE = "Run servers"


class Verb(Struct, frozen=True):
    """Its help is the docstring of the action's function, and its options are the action's other parameters."""

    usage: str  # its name, then the parameters that go by position: "depend id dependsOn"
    section: Section
    view: str = ""  # "module.function" in `cli.views`, which is imported only to print. By default, the reply's message
    exit_code: Callable[[dict[str, Any]], int] = lambda _reply: 0
    defaults: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    # Other actions that it carries out, each with the verb's arguments for that action's, so that remedies can name it.
    covers: Mapping[str, Callable[[Arguments], Arguments]] = field(default_factory=dict)
    reread: Callable[[Arguments], Arguments] = lambda typed: typed  # where an option changes what a position means
    asks_a_model: bool = False  # so it has --planner, which is no argument of the action: only a person may choose
    names_commands: bool = False  # in JSON too, where remedies are otherwise tool calls
    owns_stdout: Callable[[Arguments], bool] = lambda _arguments: False  # it writes there what JSON would spoil

    @property
    def name(self) -> str:
        return self.usage.split()[0]

    @property
    def positional(self) -> list[str]:
        return self.usage.split()[1:]
