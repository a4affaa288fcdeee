"""A channel with no socket. Calls reach the same handlers as the same bytes, and fail with the same statuses."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextvars import Context
from typing import Any, NoReturn, cast

import grpc

from apm_rpc.client import Hosted, Metadata
from apm_rpc.options import MOST_MESSAGE_BYTES

HandlerAt = Callable[[str], Any]  # gives the grpc.RpcMethodHandler of a path


def in_process(handler_at: HandlerAt) -> Hosted:
    return Hosted(cast(grpc.aio.Channel, _Channel(handler_at)))


class _Channel:
    def __init__(self, handler_at: HandlerAt) -> None:
        self._handler_at = handler_at

    def unary_stream(self, path: str, *, response_deserializer: Callable[[bytes], Any], **_: object) -> Any:
        return lambda request, **options: _Call(self._handler_at(path), request, response_deserializer, **options)

    def unary_unary(self, path: str, **codecs: Any) -> Any:
        return lambda request, **options: self.unary_stream(path, **codecs)(request, **options).read()

    stream_unary = unary_unary


class _Call:
    """To the caller it is the call, and to the handler its context."""

    def __init__(
        self, handler: Any, request: Any, parse: Callable[[bytes], Any], timeout: float, metadata: Metadata
    ) -> None:
        self._handler, self._parse, self._metadata = handler, parse, metadata
        self._responses: asyncio.Queue[Any] = asyncio.Queue(1)
        # As over a socket, the handler knows of its caller only what the metadata says.
        self._answering = asyncio.create_task(self._answer(request, timeout), context=Context())

    async def read(self) -> Any:
        try:
            response = await self._responses.get()
        except asyncio.CancelledError:
            self.cancel()
            raise
        if isinstance(response, Exception):
            raise response
        return response

    def cancel(self) -> None:
        self._answering.cancel()

    def invocation_metadata(self) -> Metadata:
        return self._metadata

    async def write(self, response: Any) -> None:
        await self._responses.put(self._parse(self._handler.response_serializer(response)))

    async def abort_with_status(self, status: grpc.Status) -> NoReturn:
        raise _failure(status.code, status.details, status.trailing_metadata)

    async def _answer(self, request: Any, timeout: float) -> None:
        handler = self._handler
        behaviour = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
        try:
            async with asyncio.timeout(timeout):
                received = self._each_received(request) if handler.request_streaming else self._received(request)
                response = await behaviour(received, self)
            await (self._responses.put(grpc.aio.EOF) if handler.response_streaming else self.write(response))
        except TimeoutError:
            await self._responses.put(_failure(grpc.StatusCode.DEADLINE_EXCEEDED))
        except Exception as error:
            await self._responses.put(error)

    def _received(self, request: Any) -> Any:
        data = request.SerializeToString()
        if len(data) > MOST_MESSAGE_BYTES:
            raise _failure(grpc.StatusCode.RESOURCE_EXHAUSTED, f"{len(data):,} bytes, over {MOST_MESSAGE_BYTES:,}")
        return self._handler.request_deserializer(data)

    async def _each_received(self, requests: Any) -> AsyncIterator[Any]:
        if isinstance(requests, AsyncIterable):
            async for request in requests:
                yield self._received(request)
        else:
            for request in requests:
                yield self._received(request)


def _failure(code: grpc.StatusCode, details: str = "", trailing: Any = ()) -> grpc.aio.AioRpcError:
    return grpc.aio.AioRpcError(code, grpc.aio.Metadata(), grpc.aio.Metadata(*trailing), details)
