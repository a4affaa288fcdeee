"""The board's routes. They serve its own page alone, and are no public interface."""

import asyncio
import mimetypes
from collections.abc import Callable
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from apm_errors import ApmError, Code
from apm_gateway.board.feed import feed
from apm_gateway.board.plan import BoardPlan
from apm_gateway.board.responses import Lines, error_response, json_response
from apm_gateway.toolkit.replies import Reply, failure

STATIC = Path(__file__).with_name("static")

_MOST_BODY_BYTES = 32 << 20  # every text of a task at its longest, before and after an edit


def build_app(plan_of_request: Callable[[], BoardPlan], closing: asyncio.Event) -> ASGIApp:
    """It lets anyone in, so it goes behind `Guard` or `TeamBoards`."""

    async def act(request: Request) -> Response:
        plan = plan_of_request()
        try:
            name, once = request.path_params["action"], request.headers.get("idempotency-key", "")[:100]
            return json_response(plan.shown(await plan.run(name, await _arguments(request), once)))
        except ApmError as error:
            return error_response(plan.shown(failure(error)))

    async def watch(_request: Request) -> Response:
        return Lines(feed(plan_of_request()), closing)

    # Windows takes these from its registry, where they are often wrong, and browsers then refuse the files.
    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(kind, suffix)
    routes = [
        Route("/api/watch", watch, methods=["POST"]),
        Route("/api/{action}", act, methods=["POST"]),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    return Starlette(routes=routes)


async def _arguments(request: Request) -> Reply:
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > _MOST_BODY_BYTES:
                raise ApmError(Code.LIMIT_EXCEEDED, "That is too much text for one task. Shorten it.")
        return msgspec.json.decode(body, type=Reply)
    except (msgspec.DecodeError, UnicodeDecodeError, ClientDisconnect) as error:
        raise ApmError(Code.INVALID_ARGUMENT, f"The request can't be read: {error}.") from error
