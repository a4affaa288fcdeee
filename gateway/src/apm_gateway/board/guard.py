"""Keeps other web pages, and the machine's other users, away from the plan."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apm_errors import ApmError, Code
from apm_gateway.board.responses import error_response, json_response
from apm_gateway.toolkit.replies import failure

# Any port, so that the board can be reached through `ssh -L`. Any other name may be an attacker's, rebound to us.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # no string can become markup, even through a mistake in the page
    "trusted-types layout-worker",
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def with_policy(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_HEADERS)
        await send(message)

    return send_with_headers


class Keys:
    """The secrets of one run. They travel in a header: a cookie would also go to every other port of localhost."""

    def __init__(self) -> None:
        self.key = secrets.token_urlsafe(24)
        # The browser that we start gets this in place of the key, since other users can read its command line.
        self.ticket = secrets.token_urlsafe(24)

    def opens(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self.key.encode())

    def redeem(self, given: str) -> bool:
        """Accept the ticket, once."""
        is_ticket = secrets.compare_digest(given.encode(), self.ticket.encode())
        if is_ticket:
            self.ticket = secrets.token_urlsafe(24)
        return is_ticket


class Guard:
    """The page's own files hold nothing of the plan and need no key. Everything under /api/ does."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._answerer(scope["path"], Headers(scope=scope))(scope, receive, with_policy(send))

    def _answerer(self, path: str, headers: Headers) -> ASGIApp:
        host = headers.get("host", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            return error_response(
                failure(ApmError(Code.PERMISSION_DENIED, "Open the board at 127.0.0.1 or localhost."))
            )
        if not path.startswith("/api/"):
            return self._app
        is_ours = headers.get("origin") in (None, f"http://{host}")
        if not is_ours or headers.get("sec-fetch-site") not in (None, "same-origin"):
            return error_response(failure(ApmError(Code.PERMISSION_DENIED, "Only the board's own page may call it.")))
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if path == "/api/key" and (self._keys.opens(given) or self._keys.redeem(given)):
            return json_response({"key": self._keys.key})
        if not self._keys.opens(given):
            message = "Open the address that agentpm board printed. Its key is new on every run."
            return error_response(failure(ApmError(Code.UNAUTHENTICATED, message)))
        return self._app
