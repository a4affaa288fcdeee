"""The board's routes. They serve its own page alone, and are no public interface."""

import asyncio
import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from apm_errors import ApmError, Code
from apm_gateway.board import reads, writes
from apm_gateway.board.feed import feed
from apm_gateway.board.guard import Guard, Keys
from apm_gateway.board.plan import BoardPlan
from apm_gateway.board.responses import Lines, error_response, json_response
from apm_gateway.toolkit.replies import Reply

T = TypeVar("T")

_MOST_BODY_BYTES = 32 << 20  # every text of a task at its longest, before and after an edit


def build_app(plan: BoardPlan, keys: Keys, closing: asyncio.Event) -> ASGIApp:
    def call(name: str, handler: Callable[[BoardPlan, T], Awaitable[Reply]], takes: type[T]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                return json_response(await handler(plan, await _body(request, takes)))
            except ApmError as error:
                return error_response(error)

        return Route(f"/api/{name}", endpoint, methods=["POST"])

    async def watch(_request: Request) -> Response:
        return Lines(feed(plan), closing)

    # Windows takes these from its registry, where they are often wrong, and browsers then refuse the files.
    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(kind, suffix)
    routes = [
        Route("/api/watch", watch, methods=["POST"]),
        call("project", reads.project, reads.Nothing),
        call("critical-path", reads.critical_path, reads.Nothing),
        call("task", reads.task, reads.OneTask),
        call("search", reads.search, reads.Search),
        call("history", reads.history, reads.HistoryPage),
        call("create", writes.create, writes.Fields),
        call("edit", writes.edit, writes.Edit),
        call("release", writes.release, writes.Release),
        call("undo", writes.undo, writes.Undo),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Guard(Starlette(routes=routes), keys)


async def _body(request: Request, takes: type[T]) -> T:
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > _MOST_BODY_BYTES:
                raise ApmError(Code.LIMIT_EXCEEDED, "That is too much text for one task. Shorten it.")
        return msgspec.json.decode(body, type=takes)
    except (msgspec.DecodeError, UnicodeDecodeError, ClientDisconnect) as error:
        raise ApmError(Code.INVALID_ARGUMENT, f"The request can't be read: {error}.") from error
