"""The envelopes that replies come in, and the limit on their size."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from apm_errors import ApmError
from apm_gateway.toolkit.wording import error_text

Reply = dict[str, Any]

MOST_CHARACTERS = 48_000
ROOM_FOR_DATA = 43_000  # what a tool that pages may fill, leaving the rest to its envelope and warnings


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def size_of(value: object) -> int:
    return len(to_json(value))


def those_that_fit(rows: Iterable[Any], room: int) -> list[Any]:
    fitting = []
    for row in rows:
        room -= size_of(row) + 1
        if room < 1:
            break
        fitting.append(row)
    return fitting


def success(data: Reply, message: str) -> Reply:
    return {"success": True, "data": data, "message": message}


def guidance(data: Reply, message: str, instructions: str) -> Reply:
    """The envelope of `apm_task_modify`."""
    return success(data, message) | {"userCommunication": {"message": message}, "agentInstructions": instructions}


def failure(error: ApmError) -> Reply:
    return {"success": False, "error": {"code": error.code, "message": error_text(error), "details": error.details}}


def bounded_json(reply: Reply) -> str:
    """Write a reply within the limit. If its tool left it too long, cut the largest parts and say which."""
    whole = to_json(reply)
    if len(whole) <= MOST_CHARACTERS:
        return whole
    most = MOST_CHARACTERS
    while True:
        most = most * 3 // 4
        cuts: dict[str, None] = {}
        short = _cut(reply, "", most, cuts)
        message = f"The reply passed {MOST_CHARACTERS:,} characters, so these were cut: {', '.join(list(cuts)[:10])}."
        remedy = " Nothing stored was cut. apm_task get_single reads a whole task, in parts."
        short["warnings"] = [*short.get("warnings", ()), {"code": "REPLY_TRUNCATED", "message": message + remedy}]
        if len(text := to_json(short)) <= MOST_CHARACTERS or not most:
            return text


def _cut(value: Any, path: str, most: int, cuts: dict[str, None]) -> Any:
    """Hold every string and list, and every object of very many keys, to about `most` characters."""
    if isinstance(value, msgspec.Raw) and len(value) > max(most, 100):
        value = bytes(value).decode()
    if isinstance(value, str) and len(value) > max(most, 100):
        cuts[path[:100]] = None
        return f"{value[:most]}… [{len(value) - most:,} more characters]"
    if isinstance(value, list | tuple):
        items = (_cut(item, f"{path}[]", most // 2, cuts) for item in value)
        kept = [*islice(items, 1 if most else 0)]  # even if it is too long yet, so that a list never looks empty
        kept += those_that_fit(items, most - size_of(kept))
    elif isinstance(value, dict):
        entries = _cut_entries(value, path, most, cuts)
        kept = those_that_fit(entries, most) if len(value) > 40 else list(entries)
    else:
        return value
    if len(kept) < len(value):
        cuts[f"{path[:100]} ({len(kept):,} of {len(value):,} shown)"] = None
    return dict(kept) if isinstance(value, dict) else kept


def _cut_entries(value: Reply, path: str, most: int, cuts: dict[str, None]) -> Iterator[tuple[str, Any]]:
    for key, item in value.items():
        inner = f"{path}.{key}".lstrip(".")
        yield _cut(key, path, most, cuts), _cut(item, inner, most, cuts)
