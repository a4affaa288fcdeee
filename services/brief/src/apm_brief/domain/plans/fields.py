"""The plain fields of a task that planners write. Drafts, answer schemas, messages and checks all follow FIELDS."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import Any, Self

Fields = Mapping[str, Any]
"""Values by the names that the protos give them: a text, a word from a choice, or a tuple of texts."""


class Ask(Flag):
    """The answers of a model that can hold a field. A small plan and a revision hold them all."""

    OUTLINE = auto()  # the first pass over a large plan
    DETAIL = auto()  # the second
    SPLIT = auto()
    REWRITE = auto()
    ALL = OUTLINE | DETAIL | SPLIT | REWRITE


@dataclass(frozen=True, slots=True)
class Field:
    asked: Ask = Ask.ALL & ~Ask.DETAIL
    choices: tuple[str, ...] = ()
    is_list: bool = False
    is_id: bool = False
    required: bool = False
    default: str = ""  # if a model leaves it out of a new task
    hint: str = ""  # tells a model what to write, where the prompts don't


FIELDS = {
    "title": Field(required=True),
    "description": Field(),
    "details": Field(Ask.ALL & ~Ask.OUTLINE),
    "test_strategy": Field(Ask.ALL & ~Ask.OUTLINE),
    "priority": Field(Ask.OUTLINE, choices=("high", "medium", "low"), default="medium"),
    "type": Field(
        Ask.OUTLINE,
        choices=("task", "bug", "epic"),
        hint="epic if its subtasks should go to separate agents, bug if it mends a fault",
    ),
    "labels": Field(is_list=True, hint="One or two words for its area, such as api or ui"),
    "files": Field(is_list=True, hint="Globs for the files that it will touch, if the material says enough to tell"),
    "discovered_from": Field(Ask.REWRITE, is_id=True, hint="The id of the task whose work turned this one up"),
}
TEXTS = tuple(name for name, known in FIELDS.items() if not (known.choices or known.is_list or known.is_id))
BODY = tuple(name for name in TEXTS if name != "title")


def stored_name(name: str) -> str:
    """Give a field's name in the plan file, which is how users know it."""
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))


@dataclass(frozen=True, slots=True, kw_only=True)
class WithFields:
    """The properties are short for the fields that planning's own rules read. A new field needs none."""

    fields: Fields = field(default_factory=dict)

    def setting(self, values: Fields) -> Self:
        return replace(self, fields={**self.fields, **values})

    def text(self, name: str) -> str:
        value = self.fields.get(name, "")
        return value if isinstance(value, str) else ", ".join(value)

    @property
    def title(self) -> str:
        return self.text("title")

    @property
    def description(self) -> str:
        return self.text("description")

    @property
    def details(self) -> str:
        return self.text("details")

    @property
    def priority(self) -> str:
        return self.text("priority")
