"""Lets a burst of requests in a few at a time."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from starlette.types import ASGIApp, Receive, Scope, Send

from apm_rpc.caller import current_caller

_AT_A_TURN = 4


def paced(app: ASGIApp, clock: Callable[[], float] = time.monotonic) -> ASGIApp:
    """Admit a few requests at each turn of the event loop, so that those under way go on first.

    Let in together, a thousand would each advance a step at a turn: none would reach a service until all had been read,
    and no answer would leave for as long. A request that waits for a service holds no place here.
    """
    entrance = asyncio.Semaphore(_AT_A_TURN)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        came = clock()
        async with entrance:
            await asyncio.sleep(0)
        current_caller.set(replace(current_caller.get(), waited=clock() - came))
        await app(scope, receive, send)

    return answer
