"""A task's fields. A row here gives a field its argument, its place in replies, its CLI option and its form control."""

from collections.abc import Callable, Mapping
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any

from google.protobuf.message import Message
from msgspec import Struct
from msgspec.structs import replace

from apm_contracts.task.v1.task_pb2 import Task
from apm_gateway.toolkit import params


class Kind(StrEnum):
    LINE = "line"
    TEXT = "text"  # Markdown, of any length
    CHOICE = "choice"  # one value of its enum in the proto
    ID = "id"
    IDS = "ids"  # as an argument, one string with commas
    LIST = "list"
    NUMBER = "number"


class Detail(IntEnum):
    """How much of a task a reply shows."""

    ROW = 1  # the least that tells tasks apart
    SUMMARY = 2  # in a list
    WHOLE = 3


_PARAMS: dict[Kind, Callable[[str, str], params.Param[Any]]] = {
    Kind.LINE: params.text,
    Kind.TEXT: lambda key, description: params.text(key, description, keeps_empty=True),
    Kind.ID: lambda key, description: replace(params.identifier(key, description), keeps_empty=True),
    Kind.IDS: params.id_list,
    Kind.LIST: lambda key, description: params.text_list(key, description, keeps_empty=True),
    Kind.NUMBER: params.integer,
}


class Field(Struct, frozen=True, dict=True):
    key: str  # the JSON name of the proto's field
    label: str
    kind: Kind
    description: str = ""  # for agents, who pay for each word
    shown_from: Detail = Detail.WHOLE
    shown_empty: bool = False
    set_by: tuple[str, ...] = ("add", "edit", "submit")  # the actions that take it
    option: str = ""  # as for `Param.cli`
    help: str = ""

    @cached_property
    def attribute(self) -> str:
        return Task.DESCRIPTOR.fields_by_camelcase_name[self.key].name

    @cached_property
    def choices(self) -> dict[str, Any]:
        """The enum's numbers by our names: STATUS_IN_PROGRESS is "in-progress"."""
        enum = Task.DESCRIPTOR.fields_by_name[self.attribute].enum_type
        if not enum:
            return {}
        start = len(enum.values[0].name.removesuffix("UNSPECIFIED"))
        return {value.name[start:].lower().replace("_", "-"): value.number for value in enum.values if value.number}

    @cached_property
    def names(self) -> dict[int, str]:
        return {number: name for name, number in self.choices.items()}

    @cached_property
    def param(self) -> params.Param[Any]:
        if self.kind is Kind.CHOICE:
            return params.choice(self.key, list(self.choices), self.description).cli(self.option, self.help)
        return _PARAMS[self.kind](self.key, self.description).cli(self.option, self.help)

    def read(self, task: Task) -> Any:
        value = getattr(task, self.attribute)
        if self.names:
            return self.names.get(value, "")
        return value if isinstance(value, (str, int)) else value[:]  # a list, in half the time that list() takes

    def write(self, message: Message, value: Any) -> None:
        """Set the field of a `TaskFields`, or of a message like it, where a list has a wrapper to tell [] from none."""
        target = message.DESCRIPTOR.fields_by_name[self.attribute]
        if target.message_type:
            wrapper = getattr(message, self.attribute)
            wrapper.SetInParent()
            getattr(wrapper, target.message_type.fields[0].name).extend(value)
        else:
            setattr(message, self.attribute, self.choices.get(value, 0) if target.enum_type else value)


FIELDS: Mapping[str, Field] = {
    field.key: field
    for field in (
        Field("title", "Title", Kind.LINE, "", Detail.ROW, True, help="What is to be done."),
        Field("description", "Description", Kind.TEXT, "", Detail.SUMMARY, True, option="--description -d",
              help="What the task is for."),
        Field("details", "Details", Kind.TEXT, "How to implement it", shown_empty=True),
        Field("testStrategy", "Test strategy", Kind.TEXT, shown_empty=True, help="How to check it."),
        Field("priority", "Priority", Kind.CHOICE, "", Detail.ROW, option="--priority -p"),
        Field("dependencies", "Waits for", Kind.IDS, 'Ids it waits for: "1,2.3"', Detail.ROW, True, ("add", "submit"),
              option="--after"),
        Field("status", "Status", Kind.CHOICE, "", Detail.ROW, set_by=("add", "status"), option="--status -s"),
        Field("requirements", "Requirements", Kind.IDS, "Ids such as R1", set_by=("submit",)),
        Field("type", "Type", Kind.CHOICE, "An epic's subtasks are claimed separately", Detail.ROW),
        Field("labels", "Labels", Kind.LIST, "", Detail.SUMMARY, option="--labels --label -l", help="With commas."),
        Field("files", "Files", Kind.LIST, "Globs it will touch", help="Globs that it will touch, with commas."),
        Field("discoveredFrom", "Discovered from", Kind.ID, "Task id", help="The task whose work turned this one up."),
        Field("complexity", "Complexity", Kind.NUMBER, set_by=()),
    )
}  # fmt: skip


def fields_set_by(action: str) -> list[Field]:
    return [field for field in FIELDS.values() if action in field.set_by]


def params_of(action: str) -> list[params.Param[Any]]:
    return [field.param for field in fields_set_by(action)]
