"""What a request was answered with, as it is kept for a repeat."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from apm_errors import ApmError, Code, Notice
from apm_task.domain.history.abridging import filled_from, without_what_is_in
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Task
from apm_task.domain.work.updates import Update

T = TypeVar("T")


class _Kept(NamedTuple):
    value: Any
    notices: list[Notice]
    updates: tuple[Update, ...] = ()
    refusal: tuple[Notice, dict[str, Any]] | None = None


def encode_outcome(plan: Plan, value: object, notices: list[Notice], updates: tuple[Update, ...]) -> bytes:
    if isinstance(value, ApmError):
        return msgspec.msgpack.encode(
            _Kept(None, [], (), (Notice(value.code, value.message, value.remedies), value.details))
        )
    return msgspec.msgpack.encode(_Kept(_with_tasks_changed(plan, value, without_what_is_in), notices, updates))


def decode_outcome(plan: Plan, encoded: bytes, outcome: type[T]) -> tuple[T, list[Notice], tuple[Update, ...]]:
    value, notices, updates, refusal = msgspec.msgpack.decode(encoded, type=_Kept)
    if refusal:
        (code, message, remedies), details = refusal
        raise ApmError(code, message, *remedies, **details)
    try:
        value = msgspec.convert(value, outcome)
    except msgspec.ValidationError:
        message = "That request id was used for another kind of call. Use a new one."
        raise ApmError(Code.INVALID_ARGUMENT, message) from None
    return _with_tasks_changed(plan, value, filled_from), notices, updates


def _with_tasks_changed(plan: Plan, value: Any, change: Callable[[Task, Task | None], Task]) -> Any:
    """`change` gets each task that is in the value, with the plan's version of it."""

    def visit(part: Any) -> Any:
        if isinstance(part, Task):
            task = change(part, plan.by_uid(part.uid))
            return replace(task, subtasks=visit(task.subtasks)) if task.subtasks else task
        if isinstance(part, msgspec.Struct):
            return replace(part, **{name: visit(each) for name, each in asdict(part).items() if each})
        return type(part)(map(visit, part)) if type(part) in (list, tuple) else part

    return visit(value)
