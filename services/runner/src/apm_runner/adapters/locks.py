"""Locks that the programs we start hold too, so that after a kill none is free until they have ended."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apm_workspace.files import reporting_write_failure

_shared: set[int] = set()
_guard = threading.Lock()


class FileLock:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def release(self) -> None:
        with _guard:
            _shared.discard(self.descriptor)
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)  # unlike closing, this frees it for the programs too
        os.close(self.descriptor)


def lock(path: Path, *, wait: bool = False, with_programs: bool = True) -> FileLock | None:
    with reporting_write_failure(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(descriptor)
        return None
    if with_programs:
        with _guard:
            _shared.add(descriptor)
    return FileLock(descriptor)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def for_a_program() -> Iterator[list[int]]:
    """Give copies of the descriptors, which stay good if another thread releases a lock meanwhile."""
    with _guard:
        copies = [os.dup(descriptor) for descriptor in _shared]
    try:
        yield copies
    finally:
        for descriptor in copies:
            os.close(descriptor)
