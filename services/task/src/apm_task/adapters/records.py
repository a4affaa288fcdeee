"""History and claims as stores keep them. Tasks are in the plan file's form, so they share its version."""

from collections.abc import Iterable
from itertools import starmap

import msgspec

from apm_task.adapters.plan_format.header import decode_header, encode_header
from apm_task.adapters.plan_format.tasks import decode_task, encode_task
from apm_task.domain.plan.delta import Delta, Edit
from apm_task.domain.plan.task import Claim, Header

ClaimChanges = dict[str, tuple[Claim | None, Claim | None]]
EditRow = tuple[bytes | None, bytes | None, int | None]


def edit_row(edit: Edit) -> EditRow:
    before, after = (encode_task(task) if task else None for task in (edit.before, edit.after))
    return before, after, edit.position


def edit_of(before: bytes | None, after: bytes | None, position: int | None) -> Edit:
    return Edit(decode_task(before) if before else None, decode_task(after) if after else None, position)


def header_row(delta: Delta) -> tuple[bytes | None, bytes | None]:
    return (encode_header(delta.header[0]), encode_header(delta.header[1])) if delta.header else (None, None)


def headers_of(before: bytes | None, after: bytes | None) -> tuple[Header, Header] | None:
    return (decode_header(before), decode_header(after)) if before and after else None


def delta_of(edits: Iterable[EditRow], claims: bytes, *headers: bytes | None) -> Delta:
    return Delta(tuple(starmap(edit_of, edits)), headers_of(*headers), msgspec.json.decode(claims, type=ClaimChanges))
