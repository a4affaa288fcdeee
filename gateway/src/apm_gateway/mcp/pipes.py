"""Standard input and output on the event loop. The SDK's own reach them through threads, three times for each call."""

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator

import anyio


class Pipes:
    """As much of an async text file as the SDK's stdio transport uses."""

    def __init__(self, incoming: asyncio.StreamReader, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await self._incoming.readline():
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        # Not a write transport: that would hang up on a client that closes the unused half of its socket.
        left = memoryview(text.encode())
        while left:
            try:
                left = left[os.write(self._outgoing, left) :]
            except BlockingIOError:
                await anyio.wait_writable(self._outgoing)

    async def flush(self) -> None:
        """`write` holds nothing back."""


async def take_pipes() -> Pipes | None:
    """Take over standard input and output, unless they are something that an event loop can't wait on."""
    if os.name != "posix" or not (_is_private_pipe(0) and _is_private_pipe(1)):
        return None
    incoming, outgoing = os.fdopen(os.dup(0), "rb", 0), os.dup(1)
    os.set_blocking(outgoing, False)
    # From here on, a child process or a stray print can't disturb the protocol.
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    reader = asyncio.StreamReader(limit=sys.maxsize)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
    return Pipes(reader, outgoing)


def _is_private_pipe(descriptor: int) -> bool:
    """One that is shared with another standard stream must go on blocking."""
    try:
        own, *others = map(os.fstat, [descriptor, *{0, 1, 2} - {descriptor}])
    except OSError:
        return False
    is_shared = any(os.path.samestat(own, other) for other in others)
    return not is_shared and (stat.S_ISFIFO(own.st_mode) or stat.S_ISSOCK(own.st_mode))
