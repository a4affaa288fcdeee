"""The values of a stored task, in all the ways that people and other tools write them."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import count
from typing import Any

import msgspec

from apm_task.adapters.plan_format.json_text import json_text
from apm_task.domain.plan.field import Field, Kind
from apm_task.domain.plan.task import FIELDS, PLAIN_FIELDS, Extra, Priority, Status, number_in
from apm_text import letters, split_list

_STATUS_WORDS = {
    Status.PENDING: "todo open new backlog notstarted",
    Status.IN_PROGRESS: "doing started active wip",
    Status.REVIEW: "inreview needsreview",
    Status.DONE: "completed complete finished closed",
    Status.DEFERRED: "onhold postponed",
    Status.CANCELLED: "canceled wontdo wontfix",
}
_WORDS = {field.name: {letters(each): each for each in field.choices} for field in PLAIN_FIELDS if field.choices}
_WORDS["status"] |= {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_WORDS["priority"]["normal"] = Priority.MEDIUM
# These say more than ours can, so the stored word is kept.
_NEAREST = {
    **{("priority", word): Priority.HIGH for word in ("critical", "urgent", "highest", "p0", "p1")},
    **{("priority", word): Priority.LOW for word in ("lowest", "minor", "p3", "p4")},
}
_UNKNOWN = {"status": Status.DEFERRED, "priority": Priority.MEDIUM}


class MisshapenError(Exception):
    """The JSON is sound, but something in it is of the wrong kind."""


def object_of(value: object, what: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise MisshapenError(f"{what} must be an object")
    return value or {}


def list_of(value: object, what: str) -> list[Any]:
    if not is_blank(value) and not isinstance(value, list):
        raise MisshapenError(f"{what} must be a list")
    return value if isinstance(value, list) else []


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def status_of(value: object) -> Status | None:
    """Give None for a word that we don't know."""
    status, is_known = _choice(FIELDS["status"], value)
    return status if is_known else None


def text_of(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return "" if value is None else json_text(value)


def id_of(value: object) -> str:
    text = text_of(value).strip()
    return text.removesuffix(".0") if isinstance(value, msgspec.Raw) else text


def ids_of(value: object) -> tuple[str, ...]:
    """Read a list of ids, any of which may itself be "1,2"."""
    items: list[Any] = value if isinstance(value, list) else [value]
    if all(type(item) is str and item.isalnum() for item in items):  # as nearly all are
        return tuple(dict.fromkeys(items))
    ids = (id_of(item.get("id", item) if isinstance(item, dict) else item) for item in items)
    return tuple(dict.fromkeys(part.strip() for each in ids for part in each.split(",") if part.strip()))


def count_of(value: object) -> int:
    return number_in(str(value) if type(value) is int else id_of(value))


def reader_of(field: Field) -> Callable[[Any], tuple[Any, bool]]:
    """Give what reads a plain field, and tells whether the result says all that the stored value does."""
    readers: dict[Kind, Callable[[Any], tuple[Any, bool]]] = {
        Kind.CHOICE: partial(_choice, field),
        Kind.IDS: lambda stored: (ids_of(stored), True),
        Kind.LIST: _texts,
        Kind.NUMBER: lambda stored: (number := min(count_of(stored), field.limit), stored in (None, number)),
        Kind.TASK_ID: _task_id,
    }
    return readers.get(field.kind, lambda stored: (text_of(stored), not isinstance(stored, list | dict)))


def _choice(field: Field, stored: object) -> tuple[Any, bool]:
    if field.name not in _UNKNOWN:  # other tools use such a key too, so their spelling stays
        found = _WORDS[field.name].get(letters(text_of(stored)))
        return found, found is not None and found == stored
    if is_blank(stored):
        return field.default, True
    found = _WORDS[field.name].get(word := letters(text_of(stored)))
    return found or _NEAREST.get((field.name, word)) or _UNKNOWN[field.name], bool(found)


def _texts(stored: object) -> tuple[tuple[str, ...], bool]:
    items = stored if isinstance(stored, list) else split_list(stored) if isinstance(stored, str) else []
    texts = tuple(dict.fromkeys(item.strip() for item in items if isinstance(item, str) and item.strip()))
    return texts, bool(texts) and list(texts) == stored


def _task_id(stored: object) -> tuple[str, bool]:
    name = "" if isinstance(stored, list | dict | bool) else id_of(stored)
    return name, bool(name) and name == stored


def with_known_spellings(stored: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """Rename a key such as "Title" or "test_strategy", unless the object has the usual one too."""
    absent = {letters(key): key for key in known if key not in stored}
    return {absent.pop(letters(key), key): value for key, value in stored.items()}


def extra_of(stored: Mapping[str, Any], known: Iterable[str], depth: int) -> Extra:
    return tuple((key, json_text(value, depth)) for key, value in stored.items() if key not in known)


def raw(extra: Extra) -> dict[str, msgspec.Raw]:
    return {key: msgspec.Raw(text) for key, text in extra}


def in_order(stored: dict[str, Any], order: tuple[str, ...]) -> dict[str, Any]:
    return {key: stored[key] for key in order if key in stored} | stored if order else stored


def free_key(extra: Extra, wanted: str) -> str:
    """Give a key for one more unknown field, which replaces none that is there."""
    taken = dict(extra)
    return next(key for number in count(1) if (key := f"{wanted}{number if number > 1 else ''}") not in taken)


@lru_cache(maxsize=256)
def unusual_order(keys: tuple[str, ...], usual: tuple[str, ...]) -> tuple[str, ...]:
    """Give the keys, or nothing if they are in the usual order, which has unknown ones just before the last."""
    ranks = [usual.index(key) if key in usual else len(usual) - 1.5 for key in keys]
    return () if ranks == sorted(ranks) else keys
