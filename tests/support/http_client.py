"""The real MCP client, talking to the HTTP gateway."""

import json
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.mcp_client import Agent, Server


class RemoteServer(Server):
    attached = ()  # what came with the latest reply

    def reply(self, tool, /, on_progress=None, **arguments):
        result = self.request("call_tool", tool, arguments, progress_callback=on_progress)
        content, *self.attached = result.content
        assert len(content.text) <= 48_000
        return result.is_error, json.loads(content.text)


class RemoteAgent(Agent):
    def __init__(self, server):
        self.server = server

    @property
    def documents(self):
        """The texts that came with the latest reply, by file name."""
        return {str(part.resource.uri).rpartition("/")[2]: part.resource.text for part in self.server.attached}

    def _arguments(self, action, arguments):
        return {**({"action": action} if action else {}), **arguments}


def bearer(token):
    return {"authorization": f"Bearer {token}"} if token else {}


@contextmanager
def remote_agent(url, token="", headers=None, verify=True, **client_options):
    @asynccontextmanager
    async def connected():
        options = {"headers": bearer(token) | (headers or {}), "verify": verify, "timeout": 120, "trust_env": False}
        async with (
            httpx2.AsyncClient(**options) as http,
            Client(streamable_http_client(url, http_client=http), **client_options) as client,
        ):
            yield client

    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(connected())
        client = connection.__enter__()
        try:
            yield RemoteAgent(RemoteServer(portal, client))
        finally:
            connection.__exit__(None, None, None)  # given a test's failure, it would bury it in exception groups
