"""A gRPC server for one service, with standard health checks and reflection."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from apm_errors import ApmError, Code
from apm_rpc.handlers import Guard, Handlers, method_handlers
from apm_rpc.options import CHANNEL_OPTIONS
from apm_rpc.service import Service

DRAIN_SECONDS = 20


@asynccontextmanager
async def serving(service: Service, address: str, guard: Guard | None = None) -> AsyncIterator[int]:
    """Serve while the block runs, giving it the port. On leaving, let calls in flight finish."""
    # Without this option, a second server would bind the same port in silence.
    server = grpc.aio.server(options=[*CHANNEL_OPTIONS, ("grpc.so_reuseport", 0)])
    server.add_generic_rpc_handlers([_Router(method_handlers(service, guard))])
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*service.servicers, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        message = f"Can't listen on {address}. Give a free address as HOST:PORT or unix:PATH."
        raise ApmError(Code.INVALID_ARGUMENT, message) from None
    await server.start()
    for name in ("", *service.servicers):
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    try:
        yield port
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(DRAIN_SECONDS)
        await service.close()


class _Router(grpc.GenericRpcHandler):
    def __init__(self, handlers: Handlers) -> None:
        self._handlers = handlers

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any] | None":
        return self._handlers.get(handler_call_details.method)
