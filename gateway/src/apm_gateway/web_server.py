"""Runs uvicorn under our own handling of signals."""

import asyncio
import logging
import socket

import uvicorn

from apm_rpc.stopping import stop_requested

log = logging.getLogger(__name__)


async def serve_until(stopping: asyncio.Event, config: uvicorn.Config, listening: socket.socket) -> None:
    """Serve until a signal sets the event, then let the requests in flight finish."""
    server = uvicorn.Server(config)
    serving = asyncio.create_task(server.serve([listening]))
    serving.add_done_callback(lambda _: stopping.set())
    # uvicorn takes the signals as it starts. With its handlers, the SDK would cut the replies that are being streamed.
    await asyncio.sleep(0)
    stop_requested(stopping)
    await stopping.wait()
    log.info("draining")
    server.should_exit = True
    await serving
