"""Gets the stdio server going quickly: a client waits for it at the start of every conversation."""

import asyncio
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def importing_the_sdk() -> Iterator[None]:
    """Have pydantic build each model that the block defines on first use.

    The SDK defines hundreds, for every version of the protocol, and a server uses about twenty.
    """
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True
    gc.disable()  # what an import makes is nearly all kept
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
        gc.freeze()
        gc.enable()


def quickest_loop() -> Callable[[], asyncio.AbstractEventLoop]:
    # uvloop aborts on closing a descriptor below 3, which it would be given in place of a closed standard stream.
    if sys.platform == "win32" or None in (sys.stdin, sys.stdout, sys.stderr):
        return asyncio.new_event_loop
    import uvloop

    return uvloop.new_event_loop
