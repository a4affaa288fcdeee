"""Writes that a crash can't leave half done."""

import os
import secrets
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from apm_errors import ApmError, Code

_ACL = "system.posix_acl_access"
_BUFFER_BYTES = 512 << 10  # large, aligned writes cost Linux about a third less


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
    with drafted(path, parts, temporary) as sync:
        sync()
        yield temporary


@contextmanager
def drafted(path: Path, parts: Iterable[bytes], temporary: Path) -> Iterator[Callable[[], None]]:
    """Like `staged`, but the block may do other things while the disk works, and must then call what it is given."""

    def sync() -> None:
        if not file.closed:
            os.fsync(file.fileno())
            file.close()

    temporary.unlink(missing_ok=True)  # left by a crash
    try:
        with temporary.open("xb", _BUFFER_BYTES) as file:
            with suppress(FileNotFoundError):
                _copy_access(path, temporary)
            file.writelines(parts)
            file.flush()
            if sys.platform == "linux":
                with suppress(OSError):  # this starts the write to disk now, and drops no unwritten page
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            else:
                sync()  # nothing is gained by waiting, and Windows settles a file's times only when it is closed
            yield sync
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def _copy_access(path: Path, temporary: Path) -> None:
    """Give a new file the owner, group and permissions of the one that it replaces, as far as this user may."""
    status = path.stat()
    if sys.platform != "win32":
        for owner in (status.st_uid, -1):  # only root may give a file away, but a member may keep its group
            with suppress(OSError):
                os.chown(temporary, owner, status.st_gid)
                break
    temporary.chmod(stat.S_IMODE(status.st_mode))
    if sys.platform == "linux":
        with suppress(OSError):  # it has none
            os.setxattr(temporary, _ACL, os.getxattr(path, _ACL))


def publish(temporary: Path, path: Path) -> None:
    temporary.replace(path)
    # The new file is in place by now. Windows and some network file systems can't sync a folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
