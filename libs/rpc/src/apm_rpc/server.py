"""A gRPC server for one service, with standard health checks and reflection."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_reflection.v1alpha import reflection

from apm_errors import ApmError, Code
from apm_rpc.addresses import Listener
from apm_rpc.grpc_handlers import grpc_handler
from apm_rpc.handlers import Door, Handler, method_handlers
from apm_rpc.open_files import allow_many_connections
from apm_rpc.options import NETWORK_SERVER_OPTIONS
from apm_rpc.service import Service
from apm_rpc.stopping import DRAIN_SECONDS

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKS = 1
_SECONDS_FOR_A_CHECK = 3


@asynccontextmanager
async def serving(service: Service, listener: Listener, door: Door) -> AsyncIterator[str]:
    """Serve while the block runs, giving it the address. On leaving, let calls in flight finish."""
    allow_many_connections()
    server = grpc.aio.server(options=NETWORK_SERVER_OPTIONS)
    server.add_generic_rpc_handlers([_Router(method_handlers(service, door))])
    checks = _Health(service)
    health_pb2_grpc.add_HealthServicer_to_server(checks.servicer, server)
    reflection.enable_server_reflection([*service.servicers, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    port = _bind(server, listener)
    await checks.update()
    await server.start()
    checking = asyncio.create_task(checks.keep_updated())
    try:
        yield listener.address(port)
    finally:
        checking.cancel()
        await checks.servicer.enter_graceful_shutdown()
        door.end_watches()
        await server.stop(DRAIN_SECONDS)
        await service.close()


def _bind(server: grpc.aio.Server, listener: Listener) -> int:
    try:
        if listener.certificate is None:
            return server.add_insecure_port(listener.address())
        pair = (listener.certificate.key.read_bytes(), listener.certificate.chain.read_bytes())
        return server.add_secure_port(listener.address(), grpc.ssl_server_credentials([pair]))
    except RuntimeError:
        message = f"Can't listen on {listener.address()}. Give a free address as HOST:PORT or unix:PATH."
        raise ApmError(Code.INVALID_ARGUMENT, message) from None


class _Health:
    def __init__(self, service: Service) -> None:
        self.servicer = health.aio.HealthServicer()
        self._service = service
        self._was_healthy: bool | None = None

    async def keep_updated(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
            await self.update()

    async def update(self) -> None:
        try:
            is_healthy = await asyncio.wait_for(self._service.is_healthy(), _SECONDS_FOR_A_CHECK)
        except Exception:
            is_healthy = False
        if is_healthy != self._was_healthy:
            self._was_healthy = is_healthy
            log.log(logging.INFO if is_healthy else logging.WARNING, "healthy" if is_healthy else "unhealthy")
            status = HealthCheckResponse.SERVING if is_healthy else HealthCheckResponse.NOT_SERVING
            for name in ("", *self._service.servicers):
                await self.servicer.set(name, status)


class _Router(grpc.GenericRpcHandler):
    def __init__(self, handlers: dict[str, Handler]) -> None:
        self._handlers = {path: grpc_handler(handler) for path, handler in handlers.items()}

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any] | None":
        return self._handlers.get(handler_call_details.method)
