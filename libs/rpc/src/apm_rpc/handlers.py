"""Turns a servicer's methods into gRPC handlers that identify the caller and report failures uniformly."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import MethodDescriptor

from apm_errors import ApmError, Code
from apm_rpc.caller import Caller, current_caller
from apm_rpc.service import Service
from apm_rpc.status import to_status

log = logging.getLogger(__name__)

Guard = Callable[[Caller], None]
"""Refuses a caller by raising ApmError."""

Handlers = dict[str, "grpc.RpcMethodHandler[Any, Any]"]


def method_handlers(service: Service, guard: Guard | None) -> Handlers:
    """Give the handlers by path, such as /apm_contracts.task.v1.TaskService/GetTask."""
    return {
        f"/{name}/{method.name}": _handler(method, getattr(servicer, method.name), guard)
        for name, servicer in service.servicers.items()
        for method in descriptor_pool.Default().FindServiceByName(name).methods
    }


def _handler(
    method: MethodDescriptor, implementation: Callable[..., Any], guard: Guard | None
) -> "grpc.RpcMethodHandler[Any, Any]":
    async def one_response(request: Any, context: Any) -> Any:
        async with _serving(method, context, guard):
            return await implementation(request, context)

    async def many_responses(request: Any, context: Any) -> None:
        async with _serving(method, context, guard):
            async for response in implementation(request, context):
                await context.write(response)

    kinds: dict[tuple[bool, bool], Callable[..., grpc.RpcMethodHandler[Any, Any]]] = {
        (False, False): grpc.unary_unary_rpc_method_handler,
        (False, True): grpc.unary_stream_rpc_method_handler,
        (True, False): grpc.stream_unary_rpc_method_handler,
    }
    return kinds[method.client_streaming, method.server_streaming](
        many_responses if method.server_streaming else one_response,
        request_deserializer=message_factory.GetMessageClass(method.input_type).FromString,
        response_serializer=message_factory.GetMessageClass(method.output_type).SerializeToString,
    )


@asynccontextmanager
async def _serving(method: MethodDescriptor, context: Any, guard: Guard | None) -> AsyncIterator[None]:
    caller = Caller.from_metadata(dict(context.invocation_metadata() or ()))
    current_caller.set(caller)
    try:
        if guard:
            guard(caller)
        yield
    except ApmError as error:
        await context.abort_with_status(to_status(error))
    except Exception as error:
        log.exception("%s failed", method.full_name)
        message = f"{method.name} met an unexpected {type(error).__name__}. Please report it, with the server's log."
        await context.abort_with_status(to_status(ApmError(Code.INTERNAL, message)))
