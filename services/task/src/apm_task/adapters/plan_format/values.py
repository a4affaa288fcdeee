"""The values of a stored task, in all the ways that people and other tools write them."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec

from apm_task.adapters.plan_format.json_text import json_text
from apm_task.domain.plan.task import Extra, Priority, Status, number_in
from apm_text import letters

_STATUS_WORDS = {
    Status.PENDING: "pending todo open new backlog notstarted",
    Status.IN_PROGRESS: "inprogress doing started active wip",
    Status.REVIEW: "review inreview needsreview",
    Status.DONE: "done completed complete finished closed",
    Status.DEFERRED: "deferred onhold postponed",
    Status.CANCELLED: "cancelled canceled wontdo wontfix",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_PRIORITIES = {"high": Priority.HIGH, "medium": Priority.MEDIUM, "normal": Priority.MEDIUM, "low": Priority.LOW}
# These say more than ours can, so the stored word is kept.
_NEAREST_PRIORITIES = {
    **dict.fromkeys(["critical", "urgent", "highest", "p0", "p1"], Priority.HIGH),
    **dict.fromkeys(["lowest", "minor", "p3", "p4"], Priority.LOW),
}


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def status_of(value: object) -> Status | None:
    """Give None for a word that we don't know."""
    return Status.PENDING if is_blank(value) else _STATUSES.get(letters(text_of(value)))


def priority_of(value: object) -> Priority | None:
    return _PRIORITIES.get(letters(text_of(value)))


def nearest_priority(value: object) -> Priority:
    return priority_of(value) or _NEAREST_PRIORITIES.get(letters(text_of(value)), Priority.MEDIUM)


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
    items = value if isinstance(value, list) else [value]
    ids = (id_of(item.get("id", item) if isinstance(item, dict) else item) for item in items)
    return tuple(dict.fromkeys(part.strip() for each in ids for part in each.split(",") if part.strip()))


def count_of(value: object) -> int:
    return number_in(id_of(value))


def with_known_spellings(stored: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """Rename a key such as "Title" or "test_strategy", unless the object has the usual one too."""
    absent = {letters(key): key for key in known if key not in stored}
    return {absent.pop(letters(key), key): value for key, value in stored.items()}


def extra_of(stored: Mapping[str, Any], known: Iterable[str], depth: int) -> Extra:
    return tuple((key, json_text(value, depth)) for key, value in stored.items() if key not in known)


def free_key(extra: Extra, wanted: str) -> str:
    """Give a key for one more unknown field, which replaces none that is there."""
    taken = dict(extra)
    return next(key for number in count(1) if (key := f"{wanted}{number if number > 1 else ''}") not in taken)


@lru_cache(maxsize=256)
def unusual_order(keys: tuple[str, ...], usual: tuple[str, ...]) -> tuple[str, ...]:
    """Give the keys, or nothing if they are in the usual order, which has unknown ones just before the last."""
    ranks = [usual.index(key) if key in usual else len(usual) - 1.5 for key in keys]
    return () if ranks == sorted(ranks) else keys
