"""Requests to Plane under one API key: paced, retried only where that is safe, and never redirected with the key."""

import asyncio
from collections.abc import Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_fixed

from apm_errors import ApmError, Code
from apm_plane.adapters.http_errors import bad_answer, json_of, no_answer
from apm_plane.adapters.rate_limiter import MAX_WAIT_SECONDS, RateLimiter
from apm_plane.adapters.settings import Credentials

Query = Mapping[str, str | int]

_DOWNLOAD_SECONDS = 120
_MAX_REDIRECTS = 5


def new_client() -> httpx.AsyncClient:
    """Make the connection pool that all keys share. It holds nothing of theirs, not even a cookie."""
    return httpx.AsyncClient(
        headers={"User-Agent": "agentpm"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        timeout=httpx.Timeout(90, connect=10),
        # Shorter than servers keep one: a write on a connection that is closing has an unknown outcome.
        limits=httpx.Limits(max_connections=32, keepalive_expiry=1),
    )


class Session:
    def __init__(self, client: httpx.AsyncClient, credentials: Credentials) -> None:
        self._client = client
        self.credentials = credentials
        self.rate_limiter = RateLimiter()
        # What this server has turned out to need.
        self.items_route = "work-items"
        self.largest_page = 1000

    async def json(self, method: str, path: str, query: Query | None = None, body: Any = None, reserve: int = 0) -> Any:
        response = await self.send(method, path, query, body, reserve)
        if response.is_success and (answer := await asyncio.to_thread(json_of, response)) is not None:
            return answer
        raise bad_answer(response, self.credentials)

    async def send(
        self, method: str, path: str, query: Query | None = None, body: Any = None, reserve: int = 0
    ) -> httpx.Response:
        """Give any answer below 400. A 429 is waited out once, and a read that fails in transit is tried once more."""
        on_rate_limit = AsyncRetrying(
            retry=retry_if_exception(_is_rate_limit), stop=stop_after_attempt(2), before_sleep=self._hold, reraise=True
        )
        on_transient_error = AsyncRetrying(
            retry=retry_if_exception(lambda error: method == "GET" and _is_transient(error)),
            stop=stop_after_attempt(2),
            wait=wait_fixed(0.3),
            reraise=True,
        )
        return await on_rate_limit(on_transient_error, self._send_once, method, path, query, body, reserve)

    def _hold(self, attempt: Any) -> None:
        # The wait is the limiter's, so that the key's other requests keep to it too.
        self.rate_limiter.hold(min(attempt.outcome.exception().details["retry_after"], MAX_WAIT_SECONDS))

    async def _send_once(self, method: str, path: str, query: Query | None, body: Any, reserve: int) -> httpx.Response:
        headers = {**self.credentials.header, "Accept": "application/json"}
        async with self.rate_limiter.slot(reserve) as answered:
            try:
                response = await self._client.request(
                    method, self.credentials.base_url + path, params=query, json=body, headers=headers
                )
            except httpx.HTTPError as error:
                raise no_answer(error, method, self.credentials) from None
            answered.update(response.headers)
        if response.is_error:
            raise bad_answer(response, self.credentials)
        return response

    async def fetch_without_key(self, url: httpx.URL, max_bytes: int) -> bytes:
        """Download from a signed URL, stopping as soon as it passes the limit."""
        try:
            async with asyncio.timeout(_DOWNLOAD_SECONDS):
                # httpx would read a redirect's own body whole, past the limit.
                for _ in range(_MAX_REDIRECTS):
                    async with self._client.stream("GET", url, headers={"Accept-Encoding": "identity"}) as response:
                        if not response.next_request:
                            return await _capped_content(response, max_bytes)
                        url = response.next_request.url
            cause = "too many redirects"
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            cause = type(error).__name__  # its text may hold the URL's signature
        raise ApmError(Code.UNAVAILABLE, f"Plane's file store at {url.host} did not deliver the file ({cause}).")


async def _capped_content(response: httpx.Response, max_bytes: int) -> bytes:
    if not response.is_success:
        raise ApmError(Code.UNAVAILABLE, f"Plane's file store answered {response.status_code}.")
    too_large = ApmError(Code.LIMIT_EXCEEDED, f"The file is over the limit of {max_bytes >> 20} MB. Open it in Plane.")
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > max_bytes:
        raise too_large
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > max_bytes:
            raise too_large
    return bytes(content)


def _is_rate_limit(error: BaseException) -> bool:
    return isinstance(error, ApmError) and error.code == Code.RATE_LIMITED


def _is_transient(error: BaseException) -> bool:
    # Plane's own 500 comes from the request, and would only come again.
    return isinstance(error, ApmError) and error.code == Code.UNAVAILABLE and error.details.get("status") != 500
