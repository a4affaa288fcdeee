"""A gRPC server that only the process which runs it can call."""

import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import grpc

from apm_errors import ApmError, Code
from apm_rpc.caller import SECRET_HEADER
from apm_rpc.client import Hosted
from apm_rpc.grpc_handlers import grpc_handler, refusing
from apm_rpc.in_process import HandlerAt, in_process
from apm_rpc.options import PRIVATE_CLIENT_OPTIONS, PRIVATE_SERVER_OPTIONS


@asynccontextmanager
async def served(handler_at: HandlerAt) -> AsyncIterator[Hosted]:
    secret = secrets.token_urlsafe()
    server = grpc.aio.server(handlers=[_Private(handler_at, secret)], options=PRIVATE_SERVER_OPTIONS)
    address = _listen(server)
    await server.start()
    try:
        async with grpc.aio.insecure_channel(address, options=PRIVATE_CLIENT_OPTIONS) as channel:
            yield Hosted(channel, secret, in_process(handler_at))
    finally:
        await server.stop(5)


def _listen(server: grpc.aio.Server) -> str:
    """Neither kind of address is a file, so a server that is killed leaves nothing behind."""
    try:
        if sys.platform != "linux":
            return f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        address = f"unix-abstract:agentpm-{os.getpid()}-{secrets.token_hex(8)}"
        server.add_insecure_port(address)
        return address
    except RuntimeError:
        message = "The server can't open its socket. Start it outside any sandbox, as MCP clients do."
        raise ApmError(Code.UNAVAILABLE, message) from None


class _Private(grpc.GenericRpcHandler):
    """Other users can reach the address, so a call without the secret is refused before its request is read."""

    def __init__(self, handler_at: HandlerAt, secret: str) -> None:
        self._handler_at = cache(lambda path: grpc_handler(handler_at(path)))
        self._secret = secret.encode()

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any] | None":
        given = dict(handler_call_details.invocation_metadata).get(SECRET_HEADER, "")
        if not secrets.compare_digest(str(given).encode(), self._secret):
            return refusing(ApmError(Code.UNAUTHENTICATED, "These services are private to their process."))
        try:
            return self._handler_at(handler_call_details.method)
        except ApmError as error:  # such as a setting that can't be used
            return refusing(error)
