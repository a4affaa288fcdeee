"""A channel with no socket. Calls reach the same handlers as the same bytes, and fail with the same errors.

It does without grpc, whose import would be a tenth of a short command's time.
"""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextvars import Context
from typing import TYPE_CHECKING, Any, cast

from google.protobuf.message_factory import GetMessageClass

from apm_errors import ApmError
from apm_rpc.client import Hosted, Metadata, owner_of
from apm_rpc.failures import packed, too_large, too_late, unpacked
from apm_rpc.handlers import Handler
from apm_rpc.options import MOST_MESSAGE_BYTES

if TYPE_CHECKING:
    import grpc

HandlerAt = Callable[[str], Handler]


def in_process(handler_at: HandlerAt) -> Hosted:
    return Hosted(cast("grpc.aio.Channel", _Channel(handler_at)))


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
        self, handler: Handler, request: Any, parse: Callable[[bytes], Any], timeout: float, metadata: Metadata
    ) -> None:
        self._handler, self._parse, self._metadata = handler, parse, metadata
        self._responses: asyncio.Queue[Any] = asyncio.Queue(1)
        self._deadline = asyncio.get_running_loop().time() + timeout
        # As over a socket, the handler knows of its caller only what the metadata says.
        self._answering = asyncio.create_task(self._answer(request, timeout), context=Context())

    async def read(self) -> Any:
        """Give the next response, or None at the end of a stream."""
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

    def time_remaining(self) -> float:
        return self._deadline - asyncio.get_running_loop().time()

    def invocation_metadata(self) -> Metadata:
        return self._metadata

    async def write(self, response: Any) -> None:
        await self._responses.put(self._parse(response.SerializeToString()))

    async def _answer(self, request: Any, timeout: float) -> None:
        method = self._handler.method
        try:
            async with asyncio.timeout(timeout):
                received = self._each_received(request) if method.client_streaming else self._received(request)
                response = await self._handler.answer(received, self)
            await (self._responses.put(None) if method.server_streaming else self.write(response))
            return
        except TimeoutError:
            failure: Exception = too_late(owner_of(method.full_name))
        except ApmError as error:
            failure = unpacked(error.code, *packed(error))
        except Exception as error:
            failure = error
        await self._responses.put(failure)

    def _received(self, request: Any) -> Any:
        data = request.SerializeToString()
        if len(data) > MOST_MESSAGE_BYTES:
            raise too_large(f"{len(data):,} bytes, over {MOST_MESSAGE_BYTES:,}")
        return GetMessageClass(self._handler.method.input_type).FromString(data)

    async def _each_received(self, requests: Any) -> AsyncIterator[Any]:
        if isinstance(requests, AsyncIterable):
            async for request in requests:
                yield self._received(request)
        else:
            for request in requests:
                yield self._received(request)
