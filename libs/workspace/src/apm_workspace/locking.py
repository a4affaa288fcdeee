"""A lock between processes that the system frees when its holder dies."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from apm_errors import ApmError, Code
from apm_workspace.files import reporting_write_failure
from apm_workspace.layout import PlanLocation

LOCK_SECONDS = 15


@contextmanager
def locked(where: PlanLocation, name: str = "plan.lock", seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """Hold one of a plan's locks. The usual one keeps its writers out."""
    with ExitStack() as held:
        with reporting_write_failure(where.state_dir):
            try:
                held.enter_context(file_lock(where.make_state_dir() / name, seconds))
            except TimeoutError:
                raise busy(seconds) from None
        yield


def busy(seconds: float) -> ApmError:
    return ApmError(Code.BUSY, f"Others have held the plan for {seconds:g} s. Nothing was changed; try again.")


if sys.platform == "win32":
    import filelock

    def file_lock(path: Path, seconds: float) -> AbstractContextManager[object]:
        """Raises TimeoutError."""
        return filelock.FileLock(path, timeout=seconds, poll_interval=0.005)

else:
    import fcntl

    @contextmanager
    def file_lock(path: Path, seconds: float) -> Iterator[None]:
        """Raises TimeoutError. Waiters queue in the kernel: polling, as filelock does, starves some of a crowd."""
        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                # The wait can't be cut short. If it outlasts us, closing its copy of the descriptor frees the lock.
                waiter = threading.Thread(target=_wait, args=(os.dup(file.fileno()),), daemon=True)
                waiter.start()
                waiter.join(seconds)
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise TimeoutError from None
            yield

    def _wait(descriptor: int) -> None:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        finally:
            os.close(descriptor)
