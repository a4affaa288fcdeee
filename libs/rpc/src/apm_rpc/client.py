"""Channels to the services. Every call gets a deadline and the caller's identity, and fails with an ApmError."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, cast

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from msgspec import Struct

from apm_errors import ApmError, Code
from apm_rpc.caller import SECRET_HEADER, Caller, current_caller
from apm_rpc.methods import is_repeatable, method_at
from apm_rpc.observing import trace_headers

if TYPE_CHECKING:
    import grpc

T = TypeVar("T")
ServiceName = Literal["task", "dependency", "brief", "plane-bridge", "runner"]
Metadata = Iterable[tuple[str, str | bytes]]

# By the second part of the proto package's name.
OWNERS: dict[str, ServiceName] = {
    "task": "task",
    "dependency": "dependency",
    "brief": "brief",
    "plane": "plane-bridge",
    "runner": "runner",
}
# The runner has none: it works on the disk of whoever calls it.
ADDRESS_VARIABLES: dict[ServiceName, str] = {
    "task": "APM_TASK_ADDR",
    "dependency": "APM_DEPENDENCY_ADDR",
    "brief": "APM_BRIEF_ADDR",
    "plane-bridge": "APM_PLANE_ADDR",
}
DEFAULT_DEADLINE_SECONDS = 60.0
_SHORTEST_DEADLINE_SECONDS = 10.0


def owner_of(name: str) -> ServiceName:
    """Give the service behind the full name or the path of an RPC."""
    return OWNERS[name.split(".")[1]]


class Hosted(Struct, frozen=True):
    """The way to the services that this process hosts. Whoever opens the channel closes it."""

    channel: grpc.aio.Channel
    secret: str = ""
    direct: Hosted | None = None  # to the same services, with no socket between

    async def send(self, attempt: Callable[[grpc.aio.Channel], Awaitable[T]], *, is_repeatable: bool) -> T:
        return await attempt(self.channel)

    async def close(self) -> None:
        pass


class Connections:
    """One lazily opened channel for each service. `own` has the credentials for callers who bring none."""

    def __init__(self, addresses: Mapping[ServiceName, str | Hosted], own: Caller | None = None) -> None:
        self._addresses = addresses
        self._own = own or Caller()
        self._channels: dict[ServiceName, _Channel] = {}

    def channel(self, service: ServiceName) -> grpc.aio.Channel:
        if service not in self._channels:
            self._channels[service] = self._open(service)
        return cast("grpc.aio.Channel", self._channels[service])

    def direct_channel(self, service: ServiceName) -> grpc.aio.Channel:
        """Skip the socket if this process hosts the service."""
        address = self._addresses.get(service)
        if isinstance(address, Hosted) and address.direct:
            return cast("grpc.aio.Channel", _Channel(service, address.direct, Caller(), []))
        return self.channel(service)

    def stub(self, service: ServiceDescriptor) -> Any:
        return SimpleNamespace(**{method.name: self.rpc(method) for method in service.methods})

    def rpc(self, method: MethodDescriptor, *, direct: bool = False) -> Any:
        """Give what a generated stub has for a method. Importing the stub would import grpc."""
        channel = (self.direct_channel if direct else self.channel)(owner_of(method.full_name))
        kind = "_".join("stream" if each else "unary" for each in (method.client_streaming, method.server_streaming))
        return getattr(channel, kind)(
            f"/{method.containing_service.full_name}/{method.name}",
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
            _registered_method=True,
        )

    async def close(self) -> None:
        while self._channels:
            await self._channels.popitem()[1].route.close()

    def _open(self, service: ServiceName) -> _Channel:
        address = self._addresses.get(service)
        if address is None:
            message = f"The {service} service has no address. Set {ADDRESS_VARIABLES[service]}."
            raise ApmError(Code.NOT_CONFIGURED, message)
        if isinstance(address, Hosted):
            return _Channel(service, address, Caller(), [(SECRET_HEADER, address.secret)])
        from apm_rpc.replicas import Replicas

        return _Channel(service, Replicas(service, address), self._own, [])


class Route(Protocol):
    """The way to a service."""

    async def send(self, attempt: Callable[[grpc.aio.Channel], Awaitable[T]], *, is_repeatable: bool) -> T: ...

    async def close(self) -> None: ...


async def _cancellable(waiting: Awaitable[T]) -> T:
    """Keep the caller's own CancelledError. grpc.aio raises a new one, which anyio takes for an order to shut down."""
    task = asyncio.ensure_future(waiting)
    try:
        return await asyncio.shield(task)
    finally:
        task.cancel()


class _Channel(Struct):
    """As much of a channel as generated stubs use. Interceptors would not do: they can't retry on another replica."""

    service: ServiceName
    route: Route
    own: Caller
    always_sent: Metadata

    def unary_unary(self, path: str, **codecs: Any) -> Callable[..., Awaitable[Any]]:
        return partial(self._one_response, lambda channel: channel.unary_unary(path, **codecs), path)

    def stream_unary(self, path: str, **codecs: Any) -> Callable[..., Awaitable[Any]]:
        return partial(self._one_response, lambda channel: channel.stream_unary(path, **codecs), path)

    def unary_stream(self, path: str, **codecs: Any) -> Callable[..., AsyncIterator[Any]]:
        return partial(self._many_responses, lambda channel: channel.unary_stream(path, **codecs), path)

    async def _one_response(
        self, rpc_on: Callable[..., Any], path: str, request: Any, timeout: float | None = None, metadata: Metadata = ()
    ) -> Any:
        options = self._options(path, request, timeout, metadata)
        with self._failing_with_our_errors():
            return await self._send(lambda channel: rpc_on(channel)(request, **options), path, request)

    async def _many_responses(
        self, rpc_on: Callable[..., Any], path: str, request: Any, timeout: float | None = None, metadata: Metadata = ()
    ) -> AsyncIterator[Any]:
        """A stream is tried again only until its first response."""
        options = self._options(path, request, timeout, metadata)
        call: Any = None

        async def first_response(channel: grpc.aio.Channel) -> Any:
            nonlocal call
            call = rpc_on(channel)(request, **options)
            return await call.read()

        try:
            with self._failing_with_our_errors():
                response = await self._send(first_response, path, request)
                while isinstance(response, Message):
                    yield response
                    response = await _cancellable(call.read())
        finally:
            if call is not None:
                call.cancel()

    @contextmanager
    def _failing_with_our_errors(self) -> Iterator[None]:
        try:
            yield
        except ApmError:
            raise
        except Exception as error:
            from grpc.aio import AioRpcError  # not before, since a call in this process needs no grpc

            from apm_rpc.status import from_rpc_error

            if isinstance(error, AioRpcError):
                raise from_rpc_error(error, self.service) from None
            raise

    async def _send(self, attempt: Callable[[grpc.aio.Channel], Awaitable[T]], path: str, request: Any) -> T:
        return await _cancellable(self.route.send(attempt, is_repeatable=is_repeatable(method_at(path), request)))

    def _options(self, path: str, request: Any, timeout: float | None, metadata: Metadata) -> dict[str, Any]:
        caller = current_caller.get()
        if caller.grant:  # checked at this end too, since the service may be one that asks for no token
            method = method_at(path)
            caller.grant.require_method(method, brings_plane_key=bool(caller.plane_key))
            if not method.client_streaming:
                caller.grant.require_plans(method, request)
        owner = caller if caller.plane_key else self.own
        plane_key = owner.plane_key if self.service == "plane-bridge" else ""
        sent = replace(caller, token=caller.token or self.own.token, plane_key=plane_key, plane_url=owner.plane_url)
        return {
            "timeout": timeout or max(DEFAULT_DEADLINE_SECONDS - caller.waited, _SHORTEST_DEADLINE_SECONDS),
            "metadata": (*sent.to_metadata(), *self.always_sent, *trace_headers(), *metadata),
        }
