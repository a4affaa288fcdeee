"""Hearing that a server should stop."""

import asyncio
import signal

DRAIN_SECONDS = 20


def stop_requested(event: asyncio.Event | None = None) -> asyncio.Event:
    """Give an event that SIGINT and SIGTERM set."""
    stopping = event or asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    return stopping
