"""Keeps a process answering calls while one of its threads computes for seconds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL_SECONDS = sys.getswitchinterval()
_SHORT_SECONDS = 0.0002
_holders = 0


@contextmanager
def short_turns() -> Iterator[None]:
    """Make busy threads give up the interpreter's lock sooner. Use it on the event loop only.

    A call takes the lock anew after each of some twenty system calls, and by default waits 5 ms for it each time.
    """
    global _holders
    _holders += 1
    sys.setswitchinterval(_SHORT_SECONDS)
    try:
        yield
    finally:
        _holders -= 1
        if not _holders:
            sys.setswitchinterval(_USUAL_SECONDS)
