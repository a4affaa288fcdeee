"""Replies and failures as HTTP responses."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from apm_errors import Code
from apm_gateway.toolkit.replies import Reply

_STATUSES: dict[str, int] = {
    Code.INVALID_ARGUMENT: 400,
    Code.UNAUTHENTICATED: 401,
    Code.PERMISSION_DENIED: 403,
    Code.LIMIT_EXCEEDED: 413,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
}


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def error_response(failure: Reply) -> Response:
    code = failure["error"]["code"]
    return json_response(failure, _STATUSES.get(code, 404 if code.endswith("NOT_FOUND") else 409))


class Lines(Response):
    """One JSON value a line, until the page goes away or the server closes."""

    def __init__(self, values: AsyncGenerator[object, None], closing: asyncio.Event) -> None:
        self._values = values
        self._closing = closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write() -> None:
            async with aclosing(self._values) as values:
                async for value in values:
                    line = msgspec.json.encode(value) + b"\n"
                    await send({"type": "http.response.body", "body": line, "more_body": True})

        async def page_gone() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        headers = [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with asyncio.TaskGroup() as group:
            endings = [group.create_task(each) for each in (write(), page_gone(), self._closing.wait())]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            for ending in endings:
                ending.cancel()
        await send({"type": "http.response.body", "body": b""})
