"""A task's values to and from messages. The messages' descriptors say how, so no field is named here."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message

from apm_brief.domain.plans.fields import Fields
from apm_contracts.task.v1.change_pb2 import TaskFields

_TASK_FIELDS = dict(TaskFields.DESCRIPTOR.fields_by_name)


def values_of(message: Message, names: Iterable[str]) -> dict[str, Any]:
    """Give these fields, with a word for an enum and a tuple for a list."""
    values = {}
    for name, read in _readers(message.DESCRIPTOR, tuple(names)):
        values[name] = read(getattr(message, name)) if read else getattr(message, name)
    return values


def given_values(message: Message) -> dict[str, Any]:
    return values_of(message, (field.name for field, _ in message.ListFields()))


def task_fields(values: Fields) -> TaskFields:
    return TaskFields(**{name: _written(_TASK_FIELDS[name], value) for name, value in values.items()})


@cache
def _readers(kind: Descriptor, names: tuple[str, ...]) -> list[tuple[str, Callable[[Any], Any] | None]]:
    return [(name, _reader(kind.fields_by_name[name])) for name in names]


def _reader(field: FieldDescriptor) -> Callable[[Any], Any] | None:
    if field.enum_type:
        words = _words(field.enum_type)
        return lambda number: words.get(number, "")
    if items := _items(field):
        return lambda wrapper: tuple(getattr(wrapper, items))
    # Slicing takes half the time of iterating.
    return (lambda listed: tuple(listed[:])) if field.is_repeated else None


def _written(field: Any, value: Any) -> Any:
    if field.enum_type:
        return next(number for number, word in _words(field.enum_type).items() if word == value)
    return {items: value} if (items := _items(field)) else value


def _items(field: FieldDescriptor) -> str:
    """Name the one field of a message that only wraps a list, as IdList does."""
    inner = field.message_type.fields if field.message_type else ()
    return inner[0].name if len(inner) == 1 and inner[0].is_repeated else ""


@cache
def _words(enum: EnumDescriptor) -> dict[int, str]:
    """STATUS_IN_PROGRESS is "in-progress", and STATUS_UNSPECIFIED is empty."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    words = {value.number: value.name.removeprefix(prefix).lower().replace("_", "-") for value in enum.values}
    return words | {0: ""}
