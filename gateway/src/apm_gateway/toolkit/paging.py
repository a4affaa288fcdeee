"""Paging a reply that holds several lists, all computed afresh on each call."""

import re
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from apm_errors import ApmError, Code
from apm_gateway.toolkit.replies import size_of, those_that_fit


class Page(NamedTuple):
    lists: list[list[Any]]
    next_cursor: str  # empty on the last page


def page_of(lists: Sequence[Sequence[Any]], cursor: str | None, room: int) -> Page:
    """Give the next rows of each list."""
    fingerprint = f"{zlib.crc32(msgspec.json.encode(lists)):08x}"
    starts = _starts(cursor, fingerprint, len(lists)) if cursor else [0] * len(lists)
    rests = [rows[start:] for rows, start in zip(lists, starts, strict=True)]
    shown = sharing(rests, room)
    if all(len(rows) == len(rest) for rows, rest in zip(shown, rests, strict=True)):
        return Page(shown, "")
    ends = [str(start + len(rows)) for start, rows in zip(starts, shown, strict=True)]
    return Page(shown, "-".join([fingerprint, *ends]))


def sharing(lists: Sequence[Sequence[Any]], room: int) -> list[list[Any]]:
    """Give the start of each list. The shortest is served first, so that a long one can't crowd out the others."""
    shown: list[list[Any]] = [[] for _ in lists]
    for served, index in enumerate(sorted(range(len(lists)), key=lambda index: size_of(lists[index]))):
        shown[index] = those_that_fit(lists[index], room // (len(lists) - served)) or list(lists[index][:1])
        room -= size_of(shown[index])
    return shown


def _starts(cursor: str, fingerprint: str, count: int) -> list[int]:
    if not re.fullmatch(rf"[0-9a-f]{{8}}(-[0-9]{{1,9}}){{{count}}}", cursor):
        message = "cursor must be the nextCursor of a reply to the same call. Leave it out to start again."
        raise ApmError(Code.INVALID_ARGUMENT, message, argument="cursor")
    given, *starts = cursor.split("-")
    if given != fingerprint:
        raise ApmError(Code.CONFLICT, "The answer has changed since that cursor. Leave it out to start again.")
    return [int(start) for start in starts]
