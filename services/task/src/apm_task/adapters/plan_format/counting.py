"""Counts the tasks in a text without building them, so that millions are refused quickly and in little memory."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NoReturn

import msgspec
from msgspec import Raw

from apm_task.adapters.plan_format.values import with_known_spellings
from apm_task.domain.plan.limits import MOST_TASKS, check_task_count, too_many_tasks

_LARGE_BYTES = 16 << 20
_TASK_LIST = re.compile(rb'(?:\A[^{\[]*+|"tasks"\s*:\s*)(?=\[)', re.IGNORECASE)
_entries = msgspec.json.Decoder(list[Raw]).decode
_members = msgspec.json.Decoder(dict[str, Raw]).decode


def check_count(items: Iterator[object]) -> None:
    check_task_count(sum(1 for _ in islice(items, MOST_TASKS + 1)))


def check_first_list(data: bytes) -> None:
    """Refuse the usual case without reading to the end, or minding how the file was saved."""
    if len(data) > _LARGE_BYTES and (found := _TASK_LIST.search(data, endpos=100_000)):
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            _overlong_list().decode(memoryview(data)[found.end() :])


def entries_of(value: Raw | bytes) -> list[Raw]:
    """Split a list of tasks. Anything else has no entries."""
    if len(value) > 2 * MOST_TASKS:
        with suppress(msgspec.ValidationError):  # it is shorter
            _overlong_list().decode(value)
    try:
        return _entries(value)
    except msgspec.ValidationError:
        return []


def members_of(value: Raw | bytes) -> dict[str, Raw]:
    try:
        return _members(value)
    except msgspec.ValidationError:
        return {}


def check_subtasks(tasks: Iterable[Raw | bytes], count: int) -> None:
    """Refuse these tasks if their subtasks take `count` over the limit."""
    check_task_count(count)
    for members in map(members_of, tasks):
        if listed := members.get("subtasks") or with_known_spellings(members, ["subtasks"]).get("subtasks"):
            count += len(entries_of(listed))
            check_task_count(count)


class _OneTooMany:
    pass


@cache
def _overlong_list() -> msgspec.json.Decoder[Any]:
    """A decoder that gives up at the first entry past the limit. With `max_length`, msgspec would build them all."""

    def refuse(_kind: type, _value: object) -> NoReturn:
        raise too_many_tasks()

    kind: Any = tuple
    return msgspec.json.Decoder(kind[(Raw,) * MOST_TASKS + (_OneTooMany,)], dec_hook=refuse)
