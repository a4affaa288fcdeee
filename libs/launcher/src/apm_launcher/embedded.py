"""Hosts, inside this process, every service that has no address of its own."""

import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import grpc

from apm_errors import ApmError, Code
from apm_launcher.placing import Placement
from apm_launcher.services import build_service, remote_addresses
from apm_rpc.caller import SECRET_HEADER, Caller
from apm_rpc.client import OWNERS, Connections, Hosted, ServiceName
from apm_rpc.handlers import Door, Handlers, method_handlers
from apm_rpc.in_process import in_process
from apm_rpc.options import PRIVATE_CLIENT_OPTIONS, PRIVATE_SERVER_OPTIONS
from apm_rpc.service import Service
from apm_rpc.status import to_status


@asynccontextmanager
async def embedded(*, over_grpc: bool = False) -> AsyncIterator[Connections]:
    """Without `over_grpc` there is no socket, which a coding agent's sandbox would forbid."""
    token, key, url = (os.environ.get(name, "").strip() for name in ("APM_TOKEN", "PLANE_API_KEY", "PLANE_BASE_URL"))
    own = Caller(token=token, plane_key=key, plane_url=url)
    addresses: dict[ServiceName, str | Hosted] = {}
    connections = Connections(addresses, own)
    services = _LazyServices(connections)
    async with _served(services) if over_grpc else nullcontext(in_process(services.handler_at)) as hosted:
        addresses |= dict.fromkeys(OWNERS.values(), hosted) | remote_addresses()
        try:
            yield connections
        finally:
            await services.close()
            await connections.close()


@asynccontextmanager
async def _served(services: "_LazyServices") -> AsyncIterator[Hosted]:
    secret = secrets.token_urlsafe()
    server = grpc.aio.server(handlers=[_Private(services, secret)], options=PRIVATE_SERVER_OPTIONS)
    address = _listen(server)
    await server.start()
    try:
        async with grpc.aio.insecure_channel(address, options=PRIVATE_CLIENT_OPTIONS) as channel:
            yield Hosted(channel, secret, in_process(services.handler_at))
    finally:
        await server.stop(5)


def _listen(server: grpc.aio.Server) -> str:
    """Neither kind of address is a file, so a server that is killed leaves nothing behind."""
    try:
        if sys.platform != "linux":
            return f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        address = f"unix-abstract:agentpm-{os.getpid()}-{secrets.token_hex(8)}"
        server.add_insecure_port(address)
        return address
    except RuntimeError:
        message = "The server can't open its socket. Start it outside any sandbox, as MCP clients do."
        raise ApmError(Code.UNAVAILABLE, message) from None


class _Private(grpc.GenericRpcHandler):
    """Other users can reach the address, so a call without the secret is refused before its request is read."""

    def __init__(self, services: "_LazyServices", secret: str) -> None:
        self._services, self._secret = services, secret.encode()

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any] | None":
        given = dict(handler_call_details.invocation_metadata).get(SECRET_HEADER, "")
        if not secrets.compare_digest(str(given).encode(), self._secret):
            return _refusing(ApmError(Code.UNAUTHENTICATED, "These services are private to their process."))
        return self._services.handler_at(handler_call_details.method)


class _LazyServices:
    """Builds each service on its first call, so that a process pays only for those it uses."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._services: dict[ServiceName, Service] = {}
        self._handlers: Handlers = {}

    def handler_at(self, path: str) -> "grpc.RpcMethodHandler[Any, Any]":
        owner = OWNERS[path.removeprefix("/apm_contracts.").partition(".")[0]]
        if owner not in self._services:
            try:
                self._services[owner] = build_service(owner, self._connections)
            except ApmError as error:  # such as a setting that can't be used
                return _refusing(error)
            self._handlers |= method_handlers(self._services[owner], Door(Placement(owner, trusts_roots=True).place))
        return self._handlers[path]

    async def close(self) -> None:
        # The task service goes last, because the others may still be writing through it.
        for name in sorted(self._services, key=lambda name: name == "task"):
            await self._services[name].close()


def _refusing(error: ApmError) -> "grpc.RpcMethodHandler[Any, Any]":
    async def refuse(_requests: object, context: Any) -> None:
        await context.abort_with_status(to_status(error))

    return grpc.stream_stream_rpc_method_handler(refuse)  # the one kind that can answer any call
