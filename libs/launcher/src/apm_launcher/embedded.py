"""Hosts, inside this process, every service that has no address of its own."""

import os
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import grpc

from apm_errors import ApmError
from apm_launcher.placing import Placement
from apm_launcher.services import OWNERS, build_service, remote_addresses
from apm_rpc.caller import Caller
from apm_rpc.client import ADDRESS_VARIABLES, Connections, Hosted, ServiceName
from apm_rpc.handlers import Door, Handlers, method_handlers
from apm_rpc.options import PRIVATE_SERVER_OPTIONS
from apm_rpc.service import Service
from apm_rpc.status import to_status

_LONGEST_SOCKET_PATH = 100


@asynccontextmanager
async def embedded() -> AsyncIterator[Connections]:
    own = Caller(token=os.environ.get("APM_TOKEN", "").strip(), plane_key=os.environ.get("PLANE_API_KEY", "").strip())
    secret = secrets.token_urlsafe()
    async with AsyncExitStack() as stack:
        server = grpc.aio.server(options=PRIVATE_SERVER_OPTIONS)
        hosted = Hosted(_listen_privately(server, stack), secret)
        connections = Connections(dict.fromkeys(ADDRESS_VARIABLES, hosted) | remote_addresses(), own)
        services = _LazyServices(connections, secret)
        server.add_generic_rpc_handlers([services])
        await server.start()
        stack.push_async_callback(server.stop, 5)
        stack.push_async_callback(connections.close)
        stack.push_async_callback(services.close)
        yield connections


def _listen_privately(server: grpc.aio.Server, stack: AsyncExitStack) -> str:
    if os.name == "posix":
        socket = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="agentpm-"))) / "grpc"
        if len(bytes(socket)) <= _LONGEST_SOCKET_PATH:
            server.add_insecure_port(f"unix:{socket}")
            return f"unix:{socket}"
    # Other users can reach a loopback port, which is what the secret is for.
    return f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"


class _LazyServices(grpc.GenericRpcHandler):
    """Builds each service on its first call, so that a process pays only for those it uses."""

    def __init__(self, connections: Connections, secret: str) -> None:
        self._connections = connections
        self._secret = secret
        self._services: dict[ServiceName, Service] = {}
        self._handlers: Handlers = {}

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any] | None":
        path = handler_call_details.method
        if path not in self._handlers:
            owner = OWNERS.get(path.removeprefix("/apm_contracts.").partition(".")[0])
            if owner and owner not in self._services:
                try:
                    self._services[owner] = build_service(owner, self._connections)
                except ApmError as error:  # such as a setting that can't be used
                    return _refusing(error)
                door = Door(Placement(owner, trusts_roots=True).place, secret=self._secret)
                self._handlers |= method_handlers(self._services[owner], door)
        return self._handlers.get(path)

    async def close(self) -> None:
        # The task service goes last, because the others may still be writing through it.
        for name in sorted(self._services, key=lambda name: name == "task"):
            await self._services[name].close()


def _refusing(error: ApmError) -> "grpc.RpcMethodHandler[Any, Any]":
    async def refuse(_requests: object, context: Any) -> None:
        await context.abort_with_status(to_status(error))

    return grpc.stream_stream_rpc_method_handler(refuse)  # the one kind that can answer any call
