"""MCP at /mcp/{project}, and the board at /board/{project}. There are no sessions, so any replica can answer."""

import asyncio
import gc
import logging
import os
import socket
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apm_errors import ApmError, Code
from apm_gateway.mcp.http_app import HttpApp
from apm_gateway.mcp.pacing import paced
from apm_gateway.mcp.server import build_server
from apm_gateway.toolkit.remote import RemoteGateway
from apm_gateway.toolkit.tool_sets import ToolSet
from apm_gateway.web_server import serve_until
from apm_rpc.addresses import SERVER_VARIABLE, Listener, is_loopback, needs_tokens
from apm_rpc.client import Connections
from apm_rpc.memory import give_back_large_blocks
from apm_rpc.observing import observing
from apm_rpc.open_files import allow_many_connections
from apm_rpc.relay import relaying
from apm_rpc.stopping import DRAIN_SECONDS, stop_requested

log = logging.getLogger(__name__)

_LARGE_BODY_BYTES, _MOST_BODY_BYTES = 4 << 20, 32 << 20


async def serve_http(
    connecting: AbstractAsyncContextManager[Connections],
    listener: Listener,
    hosts: Sequence[str],
    tools: ToolSet,
    relay: Listener | None,
) -> None:
    if not listener.tokens:
        _refuse_exposure(hosts)
    if relay and os.environ.get(SERVER_VARIABLE, "").strip():
        message = f"{SERVER_VARIABLE} is for this server's callers, and it might relay to itself. Unset it here."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    give_back_large_blocks()
    allow_many_connections()
    stopping = stop_requested()
    certificate = listener.certificate
    with observing("gateway"), _bound(listener) as listening:
        async with connecting as connections:
            mcp = StreamableHTTPSessionManager(
                build_server(RemoteGateway(connections), tools),
                stateless=True,
                max_request_body_size=_MOST_BODY_BYTES,
            )
            answer = paced(_freeing_large_requests(mcp.handle_request))
            config = uvicorn.Config(
                HttpApp(answer, listener.tokens, [listener.host, *hosts], connections, stopping),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_keep_alive=75,  # longer than clients keep an idle connection, so that none is cut in use
                timeout_graceful_shutdown=DRAIN_SECONDS,
                ssl_certfile=certificate.chain if certificate else None,
                ssl_keyfile=certificate.key if certificate else None,
            )
            url = f"{'https' if certificate else 'http'}://{listener.address(listening.getsockname()[1])}"
            async with mcp.run():
                async with relaying(connections, relay) if relay else nullcontext() as relayed:
                    log.info("listening", extra={"address": url} | ({"grpc": relayed} if relayed else {}))
                    serving = asyncio.create_task(serve_until(stopping, config, listening))
                    await stopping.wait()  # the two then drain side by side
                await serving
        log.info("stopped")


def _refuse_exposure(hosts: Sequence[str]) -> None:
    for host in hosts:
        if not is_loopback(host):
            raise needs_tokens(f"The allowed host {host} lets other machines in", "leave --allowed-hosts out")
    if os.environ.get("APM_TOKEN", "").strip():
        raise needs_tokens("Every caller would act with this server's APM_TOKEN", "unset APM_TOKEN")


def _freeing_large_requests(app: ASGIApp) -> ASGIApp:
    """Cycles hold copies of a request, and the collector goes by the number of objects, not by their size."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            return message

        await app(scope, counting, send)
        if received > _LARGE_BODY_BYTES:
            gc.collect()

    return answer


def _bound(listener: Listener) -> socket.socket:
    if listener.port is None:
        raise ApmError(Code.INVALID_ARGUMENT, "--http takes HOST:PORT, like 127.0.0.1:8080.")
    family = socket.AF_INET6 if listener.host.startswith("[") else socket.AF_INET
    try:
        listening = socket.create_server((listener.host.strip("[]"), listener.port), family=family)
    except OSError as error:
        message = f"Can't listen on {listener.address()}: {error.strerror}. Give a free address."
        raise ApmError(Code.INVALID_ARGUMENT, message) from None
    # Connections inherit this. Without it, a reply that is written in parts waits 40 ms for an acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
