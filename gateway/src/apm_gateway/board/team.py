"""The boards of the HTTP gateway, at /board/{project}. A token opens them, and they use no disk."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from apm_errors import ApmError, Code
from apm_gateway.board.app import STATIC, build_app
from apm_gateway.board.buttons import BoardWording
from apm_gateway.board.feed import feed
from apm_gateway.board.guard import with_policy
from apm_gateway.board.plan import BoardPlan
from apm_gateway.board.responses import Lines, error_response, json_response
from apm_gateway.cli.runtime.wording import Commands
from apm_gateway.toolkit.remote import RemoteGateway, remote_project
from apm_gateway.toolkit.replies import Reply, failure
from apm_gateway.toolkit.wording import wording
from apm_rpc.caller import Caller, current_caller
from apm_rpc.client import Connections
from apm_rpc.projects import project_name

log = logging.getLogger(__name__)

BOARD_PATH = "/board/"

_CHECK_SECONDS = 1
_QUIET_SECONDS = 15  # a proxy cuts a reply that stays silent for long


class _PersonsGateway(RemoteGateway):
    def _tied(self, caller: Caller, user: str) -> Caller:
        """Their changes are not those of their agents, which may have the same token."""
        return replace(caller, connection="board", person=user)


class TeamBoards:
    """`admit` checks the caller's token for a project, and makes that the request's project."""

    def __init__(self, connections: Connections, admit: Callable[[Headers, str], None], closing: asyncio.Event) -> None:
        self._gateway = _PersonsGateway(connections, waits_to_the_end=True)
        self._admit = admit
        self._closing = closing
        self._app = build_app(self._plan, closing)
        names = (f"/{path.relative_to(STATIC).as_posix()}" for path in STATIC.rglob("*") if path.is_file())
        self._files = sorted(names, key=len, reverse=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wording.set(BoardWording(Commands(None, None)))
        try:
            app, path = self._route(Request(scope))
        except ApmError as error:
            log.warning("refused", extra={"code": error.code, "reason": error.message})
            app, path = error_response(failure(error)), ""
        await app({**scope, "path": path}, receive, with_policy(send))

    def _route(self, request: Request) -> tuple[ASGIApp, str]:
        """A project's name has slashes, so what is asked of its board is told from the end of the path."""
        path = request.scope["path"].removeprefix(BOARD_PATH)
        if request.method == "POST":
            project, _, action = path.rpartition("/api/")
            _refuse_other_pages(request.headers)
            self._admit(request.headers, project)
            if action == "account":
                return _account(), ""
            if action == "watch":
                news = _while_admitted(feed(self._plan()), lambda: self._admit(request.headers, project))
                return Lines(news, self._closing), ""
            return self._app, f"/api/{action}"
        if file := next(filter(path.endswith, self._files), None):
            return self._app, file
        if (name := project_name(path.removesuffix("/"))) + "/" != path:  # the page's own links are relative
            return RedirectResponse(f"{'../' * path.count('/')}{name}/"), ""
        return self._app, "/"

    def _plan(self) -> BoardPlan:
        return BoardPlan(self._gateway, remote_project.get(), None)


def _refuse_other_pages(headers: Headers) -> None:
    """A proxy may have rewritten Host, so the browser's own verdict counts if it gives one."""
    if site := headers.get("sec-fetch-site"):
        is_ours = site == "same-origin"
    else:
        is_ours = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not is_ours:
        raise ApmError(Code.PERMISSION_DENIED, "Only the board's own page may call it.")


def _account() -> Response:
    grant = current_caller.get().grant
    return json_response({"name": grant.name if grant else "", "mayWrite": not grant or grant.may_write})


async def _while_admitted(
    news: AsyncGenerator[Reply, None], admit: Callable[[], None]
) -> AsyncGenerator[Reply | None, None]:
    """End a feed once its token is revoked or expires, even if the plan is quiet. None only keeps the line open."""
    coming, spoke = asyncio.ensure_future(anext(news)), time.monotonic()
    try:
        while True:
            await asyncio.wait([coming], timeout=_CHECK_SECONDS)
            try:
                admit()
            except ApmError as error:
                yield failure(error)
                return
            if coming.done():
                yield coming.result()
                coming, spoke = asyncio.ensure_future(anext(news)), time.monotonic()
            elif time.monotonic() - spoke > _QUIET_SECONDS:
                yield None
                spoke = time.monotonic()
    finally:
        coming.cancel()
        await asyncio.wait([coming])
        await news.aclose()
