"""Turns a servicer's methods into handlers that identify the caller and fail uniformly, with or without a socket."""

import asyncio
import logging
import secrets
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor
from msgspec import Struct, field

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_errors import ApmError, Code
from apm_rpc.addresses import refuse_if_forwarded
from apm_rpc.caller import Caller, current_caller
from apm_rpc.methods import method_at, plans_in
from apm_rpc.observing import observed
from apm_rpc.paths import error_without_paths, hide_paths_in
from apm_rpc.service import Service

if TYPE_CHECKING:
    from apm_rpc.tokens import Tokens

log = logging.getLogger(__name__)

_shares_disk = ContextVar("shares_disk", default=False)  # the caller named a folder here, so it may see paths


class Door(Struct):
    """What every RPC passes through before its servicer sees it."""

    place: Callable[[PlanRef], None]  # rewrites a reference to say where this server keeps that plan
    tokens: "Tokens | None" = None
    _watches: set[asyncio.Timeout] = field(default_factory=set)

    def admit(self, method: MethodDescriptor, metadata: Mapping[str, Any]) -> None:
        if self.tokens is None:
            refuse_if_forwarded(metadata)
        else:
            caller = self.tokens.authenticate(current_caller.get())
            current_caller.set(caller)
            if caller.grant:
                caller.grant.require_method(method, brings_plane_key=bool(caller.plane_key))

    def inspect(self, method: MethodDescriptor, request: Any, caller: Caller, *, is_first: bool = True) -> Any:
        if caller.grant:
            caller.grant.require_plans(method, request, is_first=is_first)
        for plan in plans_in(request):
            named = plan.root
            self.place(plan)
            _shares_disk.set(bool(named) and plan.root == named)
        return request

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Wrap a stream that never ends by itself, so that `end_watches` can end it."""
        try:
            async with asyncio.timeout(None) as watch:
                self._watches.add(watch)
                try:
                    yield
                finally:
                    self._watches.discard(watch)
        except TimeoutError:
            raise ApmError(Code.UNAVAILABLE, "The server is stopping. Watch again.") from None

    def end_watches(self) -> None:
        while self._watches:
            self._watches.pop().reschedule(0)


class Handler(NamedTuple):
    method: MethodDescriptor
    # Of the request, or the stream of them, and the call's context. It fails only with an ApmError.
    answer: Callable[[Any, Any], Awaitable[Any]]


def handler_at(path: str, service: Service, door: Door) -> Handler:
    """Give the handler of a path such as /apm_contracts.task.v1.TaskService/GetTask."""
    servicer = service.servicers[path.split("/")[1]]  # first, since importing it makes its contract known
    return _handler(method_at(path), servicer, door)


def method_handlers(service: Service, door: Door) -> dict[str, Handler]:
    """Give every handler, by path."""
    return {
        f"/{name}/{method.name}": _handler(method, servicer, door)
        for name, servicer in service.servicers.items()
        for method in descriptor_pool.Default().FindServiceByName(name).methods
    }


def _handler(method: MethodDescriptor, servicer: object, door: Door) -> Handler:
    implementation = getattr(servicer, method.name)

    async def one_response(request: Any, context: Any) -> Any:
        async with _serving(method, context, door):
            check = _inspect_each if method.client_streaming else Door.inspect
            return _shown(await implementation(check(door, method, request, current_caller.get()), context))

    async def many_responses(request: Any, context: Any) -> None:
        is_endless = method.name.startswith("Watch")
        async with _serving(method, context, door) as metadata, door.watching() if is_endless else nullcontext():
            door.inspect(method, request, current_caller.get())
            async with aclosing(implementation(request, context)) as responses:
                async for response in responses:
                    if is_endless:  # its token may have been revoked since
                        door.admit(method, metadata)
                    await context.write(_shown(response))

    return Handler(method, many_responses if method.server_streaming else one_response)


def _shown(response: Any) -> Any:
    if not _shares_disk.get():
        hide_paths_in(response)
    return response


async def _inspect_each(door: Door, method: MethodDescriptor, requests: Any, caller: Caller) -> AsyncIterator[Any]:
    is_first = True
    async for request in requests:
        yield door.inspect(method, request, caller, is_first=is_first)
        is_first = False


@asynccontextmanager
async def _serving(method: MethodDescriptor, context: Any, door: Door) -> AsyncIterator[Mapping[str, Any]]:
    metadata = dict(context.invocation_metadata() or ())
    caller = Caller.from_metadata(metadata)
    current_caller.set(caller if caller.request_id else replace(caller, request_id=secrets.token_hex(16)))
    _shares_disk.set(False)
    try:
        with observed("rpc", f"{method.containing_service.name}/{method.name}", metadata):
            door.admit(method, metadata)
            yield metadata
    except ApmError as error:
        traceback.clear_frames(error.__traceback__)  # or a cycle would keep what was refused until the next collection
        raise (error if _shares_disk.get() else error_without_paths(error)) from None
    except MemoryError:
        message = "The server ran out of memory. Send less, split the plan, or give the server more."
        raise ApmError(Code.LIMIT_EXCEEDED, message) from None
    except Exception as error:
        log.exception("%s failed", method.full_name)
        message = f"{method.name} met an unexpected {type(error).__name__}. Please report it, with the server's log."
        raise ApmError(Code.INTERNAL, message) from None
