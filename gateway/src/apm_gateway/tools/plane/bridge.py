"""What the Plane tools share: their parameters, the call to the bridge, and paging."""

import os
from collections.abc import AsyncIterator, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.params import Param, identifier
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, those_that_fit
from apm_gateway.toolkit.tool import Tool
from apm_rpc.addresses import address_from

R = TypeVar("R", bound=Message)

SLUG = identifier("slug", "Another workspace")
KEY = identifier("key", "ACME-130, or its URL")
PROJECT = identifier("project", "Identifier or name")

_DEADLINE_SECONDS = 1800  # a search of a large project can wait out the rate limit many times


def _offset(value: object) -> int:
    text = str(value).strip()
    if not (text.isdecimal() and len(text) < 10):
        raise ValueError("the next_cursor of an earlier reply")
    return int(text)


CURSOR = Param("cursor", {"type": "string"}, _offset)


def plane_tool(name: str, summary: str, *, read_only: bool = True, destructive: bool = False) -> Tool:
    return Tool(name, summary, [SLUG], read_only, destructive, open_world=True, is_listed=is_configured)


def is_configured() -> bool:
    return bool(os.environ.get("PLANE_API_KEY", "").strip() or address_from("APM_PLANE_ADDR"))


async def results(call: Call, kind: type[R], /, **fields: object) -> AsyncIterator[R]:
    """Give the results of the RPC that answers with this type, passing its progress and warnings on."""
    reports = 0
    async for response in call.rpc(kind)(call.request(kind, **fields), timeout=_DEADLINE_SECONDS):
        if response.HasField("progress"):
            reports += 1  # how much is left is unknown, but progress must rise
            await call.progress(100 * reports / (reports + 12), response.progress.message)
            continue
        call.heed(getattr(response, "warnings", ()))
        yield response


async def ask(call: Call, kind: type[R], /, **fields: object) -> R:
    responses = [response async for response in results(call, kind, **fields)]
    if not responses:
        raise ApmError(Code.UNAVAILABLE, "The plane-bridge service ended the call with no answer. Check its log.")
    return responses[-1]


def page(call: Call, rows: Sequence[Any]) -> Reply:
    start = call.get(CURSOR, 0)
    items = those_that_fit(rows[start:], ROOM_FOR_DATA) or list(rows[start : start + 1])
    end = start + len(items)
    return {"items": items, "next_cursor": str(end) if end < len(rows) else None}
