"""A bare MCP client over HTTP, so light that a thousand of them leave the cores to the servers. It retries nothing."""

import asyncio
import json
from typing import Any
from urllib.parse import urlsplit

PATIENCE_SECONDS = 60  # the time-out of MCP's TypeScript SDK, which most coding clients use
_VERSION = "2025-06-18"


class CallError(Exception):
    """Its text is the kind of failure, by which failures are counted."""


class HttpClient:
    """One connection, which is kept alive from call to call."""

    def __init__(self, url: str, token: str) -> None:
        self._url = urlsplit(url)
        self._head = (
            f"POST {self._url.path} HTTP/1.1\r\nhost: {self._url.netloc}\r\nauthorization: Bearer {token}\r\n"
            "content-type: application/json\r\naccept: application/json, text/event-stream\r\n"
            f"mcp-protocol-version: {_VERSION}\r\n"
        )
        self._connection: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._last_id = 0

    async def start(self) -> None:
        client = {"name": "benchmark", "version": "1"}
        await self._request("initialize", protocolVersion=_VERSION, capabilities={}, clientInfo=client)
        await self._post({"method": "notifications/initialized"})
        await self._request("tools/list")

    async def call(self, tool: str, /, **arguments: object) -> Any:
        """Give the reply's data."""
        result = await self._request("tools/call", name=tool, arguments=arguments)
        reply = json.loads(result["content"][0]["text"])
        if result.get("isError"):
            raise CallError(reply["error"]["code"])
        return reply["data"]

    def close(self) -> None:
        if self._connection:
            self._connection[1].close()
            self._connection = None

    async def _request(self, method: str, /, **params: object) -> Any:
        self._last_id += 1
        body = await self._post({"id": self._last_id, "method": method, "params": params})
        events = [line.removeprefix(b"data:") for line in body.splitlines() if line.startswith((b"data:", b"{"))]
        answer = json.loads(events[-1]) if events else {}
        if answer.get("id") != self._last_id or "result" not in answer:
            raise CallError(f"no result: {answer.get('error')}")
        return answer["result"]

    async def _post(self, message: dict[str, object]) -> bytes:
        body = json.dumps({"jsonrpc": "2.0", **message})
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                self._connection = self._connection or await asyncio.open_connection(self._url.hostname, self._url.port)
                reader, writer = self._connection
                writer.write(f"{self._head}content-length: {len(body)}\r\n\r\n{body}".encode())
                return await _response(reader)
        except (OSError, EOFError) as error:  # a time-out is one too
            self.close()
            raise CallError(type(error).__name__) from None


async def _response(reader: asyncio.StreamReader) -> bytes:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().strip().split("\r\n")
    if length := dict(line.split(": ", 1) for line in lines).get("content-length"):
        body = await reader.readexactly(int(length))
    else:
        body = b""
        while size := int(await reader.readuntil(b"\r\n"), 16):
            body += (await reader.readexactly(size + 2))[:-2]
        await reader.readexactly(2)
    if (status := int(first.split()[1])) >= 300:
        raise CallError(f"HTTP {status}")
    return body
