"""The event loop of commands and of the stdio server."""

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import asyncio


def new_event_loop() -> "asyncio.AbstractEventLoop":
    """Give uvloop's, where there is one.

    It is quicker. And a thread wakes asyncio's own by sending on a socket, which Codex's sandbox silently forbids.
    """
    # uvloop aborts on closing a descriptor below 3, which it would be given in place of a closed standard stream.
    if find_spec("uvloop") and None not in (sys.__stdin__, sys.__stdout__, sys.__stderr__):
        from uvloop import new_event_loop
    else:
        from asyncio import new_event_loop  # type: ignore[assignment]
    return new_event_loop()
