"""Channels to the services. Every call gets a deadline and the caller's identity, and fails with an ApmError."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import grpc

from apm_errors import ApmError, Code
from apm_rpc.caller import current_caller
from apm_rpc.options import CHANNEL_OPTIONS
from apm_rpc.status import from_rpc_error

ServiceName = Literal["task", "dependency", "brief", "plane-bridge"]

ADDRESS_VARIABLES: dict[ServiceName, str] = {
    "task": "APM_TASK_ADDR",
    "dependency": "APM_DEPENDENCY_ADDR",
    "brief": "APM_BRIEF_ADDR",
    "plane-bridge": "APM_PLANE_ADDR",
}
DEFAULT_DEADLINE_SECONDS = 60.0


class Connections:
    """One lazily opened channel for each service."""

    def __init__(self, addresses: Mapping[ServiceName, str], tokens: Mapping[ServiceName, str] | None = None) -> None:
        self._addresses = addresses
        self._tokens = tokens or {}
        self._channels: dict[ServiceName, grpc.aio.Channel] = {}

    def channel(self, service: ServiceName) -> grpc.aio.Channel:
        if service not in self._channels:
            if service not in self._addresses:
                message = f"The {service} service has no address. Set {ADDRESS_VARIABLES[service]}."
                raise ApmError(Code.NOT_CONFIGURED, message)
            token = self._tokens.get(service, "")
            self._channels[service] = grpc.aio.insecure_channel(
                self._addresses[service],
                options=[*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 1000)],
                interceptors=[kind(service, token) for kind in (_UnaryUnary, _StreamUnary, _UnaryStream)],
            )
        return self._channels[service]

    async def close(self) -> None:
        while self._channels:
            await self._channels.popitem()[1].close()


class _Interceptor:
    def __init__(self, service: ServiceName, token: str) -> None:
        self._service = service
        self._token = token

    def _completed(self, details: Any) -> Any:
        caller = current_caller.get()
        if self._token:
            caller = replace(caller, token=self._token)
        metadata = grpc.aio.Metadata(*caller.to_metadata(), *(details.metadata or ()))
        return details._replace(timeout=details.timeout or DEFAULT_DEADLINE_SECONDS, metadata=metadata)

    async def _one_response(self, continuation: Any, details: Any, request: Any) -> Any:
        try:
            call = await continuation(self._completed(details), request)
            await call
        except grpc.aio.AioRpcError as error:
            raise from_rpc_error(error, self._service) from None
        return call


# grpc sorts interceptors by their class, so each kind of call needs its own.
class _UnaryUnary(_Interceptor, grpc.aio.UnaryUnaryClientInterceptor):
    async def intercept_unary_unary(self, continuation: Any, client_call_details: Any, request: Any) -> Any:
        return await self._one_response(continuation, client_call_details, request)


class _StreamUnary(_Interceptor, grpc.aio.StreamUnaryClientInterceptor):
    async def intercept_stream_unary(self, continuation: Any, client_call_details: Any, request_iterator: Any) -> Any:
        return await self._one_response(continuation, client_call_details, request_iterator)


class _UnaryStream(_Interceptor, grpc.aio.UnaryStreamClientInterceptor):
    async def intercept_unary_stream(self, continuation: Any, client_call_details: Any, request: Any) -> Any:
        return self._responses(await continuation(self._completed(client_call_details), request))

    async def _responses(self, call: Any) -> AsyncIterator[Any]:
        try:
            async for response in call:
                yield response
        except grpc.aio.AioRpcError as error:
            raise from_rpc_error(error, self._service) from None
        finally:
            call.cancel()
