"""Handlers as a gRPC server takes them."""

from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass

from apm_errors import ApmError
from apm_rpc.handlers import Handler
from apm_rpc.status import to_status

_KINDS: dict[tuple[bool, bool], Any] = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
}


def grpc_handler(handler: Handler) -> "grpc.RpcMethodHandler[Any, Any]":
    async def answer(request: Any, context: Any) -> Any:
        try:
            return await handler.answer(request, context)
        except ApmError as error:
            status = to_status(error)
        return await context.abort_with_status(status)

    method = handler.method
    made: grpc.RpcMethodHandler[Any, Any] = _KINDS[method.client_streaming, method.server_streaming](
        answer,
        request_deserializer=GetMessageClass(method.input_type).FromString,
        response_serializer=GetMessageClass(method.output_type).SerializeToString,
    )
    return made


def refusing(error: ApmError) -> "grpc.RpcMethodHandler[Any, Any]":
    async def refuse(_requests: object, context: Any) -> None:
        await context.abort_with_status(to_status(error))

    return grpc.stream_stream_rpc_method_handler(refuse)  # the one kind that can answer any call
