"""Writes that a crash can't leave half done."""

import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from apm_errors import ApmError, Code


@contextmanager
def reporting_write_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Can't write {path}: {error.strerror or error}. Nothing was changed. Mend that, then try again."
        raise ApmError(Code.WRITE_FAILED, message, path=str(path)) from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace or create a file, and its folder if need be. Fails with WRITE_FAILED."""
    with reporting_write_failure(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with staged(path, [content], f".{secrets.token_hex(6)}.tmp") as temporary:
            publish(temporary, path)


@contextmanager
def staged(path: Path, parts: Iterable[bytes], temporary_name: str) -> Iterator[Path]:
    """Write and sync a file's next content beside it. Unless the block publishes that, it is removed."""
    temporary = path.with_name(temporary_name)
    with drafted(path, parts, temporary) as file:
        os.fsync(file.fileno())
        file.close()
        yield temporary


@contextmanager
def drafted(path: Path, parts: Iterable[bytes], temporary: Path) -> Iterator[BinaryIO]:
    """Like `staged`, but the block must sync and close the file, and may do other things while the disk works."""
    temporary.unlink(missing_ok=True)  # left by a crash
    try:
        with temporary.open("xb") as file:
            with suppress(FileNotFoundError):
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))
            file.writelines(parts)
            file.flush()
            _start_writing_back(file.fileno())
            yield file
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def _start_writing_back(descriptor: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)  # it drops only pages that are clean already


def publish(temporary: Path, path: Path) -> None:
    temporary.replace(path)
    # The new file is in place by now. Windows and some network file systems can't sync a folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
