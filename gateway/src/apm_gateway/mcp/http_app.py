"""What an HTTP request must pass before it reaches MCP or a board, and what it then knows about its caller."""

import asyncio
import logging
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apm_errors import ApmError, Code
from apm_gateway.board.team import BOARD_PATH, TeamBoards
from apm_gateway.mcp.plane_webhook import WEBHOOK_PATH, PlaneWebhook
from apm_gateway.toolkit.remote import RemoteProject, remote_project
from apm_gateway.toolkit.replies import failure
from apm_rpc.addresses import refuse_if_forwarded
from apm_rpc.caller import Caller, current_caller
from apm_rpc.client import Connections
from apm_rpc.projects import project_name
from apm_rpc.tokens import Tokens

log = logging.getLogger(__name__)

HOST_NOT_ALLOWED, ORIGIN_NOT_ALLOWED, PATH_NOT_FOUND = "HOST_NOT_ALLOWED", "ORIGIN_NOT_ALLOWED", "PATH_NOT_FOUND"
_STATUSES = {
    Code.INVALID_ARGUMENT: 400,
    Code.UNAUTHENTICATED: 401,
    Code.PERMISSION_DENIED: 403,
    ORIGIN_NOT_ALLOWED: 403,
    PATH_NOT_FOUND: 404,
    HOST_NOT_ALLOWED: 421,
}


class HttpApp:
    def __init__(
        self,
        mcp: ASGIApp,
        tokens: Tokens | None,
        hosts: Sequence[str],
        connections: Connections,
        closing: asyncio.Event,
    ) -> None:
        self._webhook = PlaneWebhook(connections)
        self._boards = TeamBoards(connections, self._enter, closing)
        self._mcp = mcp
        self._tokens = tokens
        names = [f"{host}{port}" for host in ("localhost", "127.0.0.1", "[::1]", *hosts) for port in ("", ":*")]
        origins = [f"{scheme}://{name}" for scheme in ("http", "https") for name in names]
        self._security = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=names, allowed_origins=origins)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = _caller(Headers(scope=scope))
        current_caller.set(caller)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", caller.request_id.encode())]
            await send(message)

        try:
            app = await self._admit(Request(scope, receive))
        except ApmError as error:
            log.warning("refused", extra={"code": error.code, "reason": error.message})
            app = _refusal(error)
        await app(scope, receive, send_with_id)

    async def _admit(self, request: Request) -> ASGIApp:
        if refused := await self._security.validate_request(request):
            code, header = (HOST_NOT_ALLOWED, "Host") if refused.status_code == 421 else (ORIGIN_NOT_ALLOWED, "Origin")
            raise ApmError(
                code, f"The {header} header names another site. If it is yours, add it to APM_ALLOWED_HOSTS."
            )
        path = request.scope["path"].rstrip("/")
        if path == "/healthz":
            return JSONResponse({"status": "serving"})
        if path == WEBHOOK_PATH and self._webhook.is_on:
            return await self._webhook.receive(request)
        if path.startswith(BOARD_PATH):
            return self._boards
        if not path.startswith("/mcp/"):
            message = (
                "MCP is served at /mcp/PROJECT, and the board at /board/PROJECT. Put your project's name in the URL."
            )
            raise ApmError(PATH_NOT_FOUND, message)
        self._enter(request.headers, path.removeprefix("/mcp/"))
        return self._mcp

    def _enter(self, headers: Headers, named: str) -> None:
        """Check the caller's token, and make this the request's project."""
        caller = current_caller.get()
        if self._tokens is None:
            refuse_if_forwarded(headers)
        else:
            caller = self._tokens.authenticate(caller)
            current_caller.set(caller)
        project = project_name(named)
        if caller.grant:
            caller.grant.require_project(project)
        remote_project.set(RemoteProject(name=project))


def _caller(headers: Headers) -> Caller:
    caller = Caller.from_metadata(headers)
    is_usable = re.fullmatch(r"[\w.-]+", caller.request_id, re.ASCII)
    request_id = caller.request_id if is_usable else secrets.token_hex(16)
    return replace(caller, request_id=request_id, actor="http", signer="")


def _refusal(error: ApmError) -> Response:
    status = _STATUSES.get(error.code, 503)
    return JSONResponse(failure(error), status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
