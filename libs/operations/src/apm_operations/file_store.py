"""Operations as files in a project's machine-local state. The lease is a lock that the OS frees with its holder.

operations/<id>.pb     the operation
operations/<id>.lock   held by its runner
operations/<key>/      the id of the request's latest run, and its checkpoints
"""

import asyncio
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import BaseFileLock, FileLock, Timeout
from google.protobuf.message import DecodeError

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.operations.v1.operation_pb2 import STATE_RUNNING, Operation, StoredOperation
from apm_errors import ApmError, Code
from apm_operations.store import KEPT_FOR, WELL_FORMED_ID
from apm_workspace.files import reporting_write_failure, write_atomically
from apm_workspace.layout import locate

VERSION = 1
_FOLDER = "operations"


class FileOperationStore:
    async def begin(self, plan: PlanRef, key: str, operation: Operation) -> "_FileLease | Operation":
        return await asyncio.to_thread(_begin, plan, key, operation)

    async def get(self, plan: PlanRef, operation_id: str) -> Operation | None:
        return await asyncio.to_thread(lambda: _get(locate(plan.root).state_dir / _FOLDER, operation_id))


@dataclass
class _FileLease:
    request_folder: Path
    lock: BaseFileLock
    checkpoints: dict[str, bytes]

    async def save(self, operation: Operation) -> None:
        await asyncio.to_thread(_write, self.request_folder.parent, operation)

    async def save_checkpoint(self, name: str, content: bytes) -> None:
        await asyncio.to_thread(write_atomically, self.request_folder / f"{quote(name, safe='')}.checkpoint", content)

    async def release(self, *, keep_checkpoints: bool) -> None:
        await asyncio.to_thread(self._release, keep_checkpoints)

    def _release(self, keep_checkpoints: bool) -> None:
        if not keep_checkpoints:
            for path in self.request_folder.glob("*.checkpoint"):
                with suppress(OSError):
                    path.unlink()
        self.lock.release()


def _begin(plan: PlanRef, key: str, operation: Operation) -> _FileLease | Operation:
    location = locate(plan.root)
    folder = location.state_dir / _FOLDER
    with reporting_write_failure(folder):
        location.make_state_dir()
        folder.mkdir(exist_ok=True)
        try:
            with FileLock(folder / "begin.lock", timeout=20):
                _prune(folder)
                return _running(folder / key) or _lease(folder / key, operation)
        except Timeout:
            raise ApmError(Code.BUSY, "Another process is starting an operation and seems stuck. Try again.") from None


def _running(request_folder: Path) -> Operation | None:
    try:
        latest = _get(request_folder.parent, (request_folder / "latest").read_text("ascii", "replace"))
    except FileNotFoundError:
        return None
    if latest is None or latest.interrupted:
        return None
    if latest.state == STATE_RUNNING:
        return latest
    with FileLock(request_folder.parent / f"{latest.id}.lock", timeout=5):  # its runner may still be tidying up
        return None


def _lease(request_folder: Path, operation: Operation) -> _FileLease:
    lock = FileLock(request_folder.parent / f"{operation.id}.lock", thread_local=False)
    lock.acquire()
    try:
        _write(request_folder.parent, operation)
        write_atomically(request_folder / "latest", operation.id.encode())
        checkpoints = {unquote(path.stem): path.read_bytes() for path in request_folder.glob("*.checkpoint")}
    except BaseException:
        lock.release()
        raise
    return _FileLease(request_folder, lock, checkpoints)


def _get(folder: Path, operation_id: str) -> Operation | None:
    operation = _read(folder, operation_id)
    if operation and operation.state == STATE_RUNNING:
        with suppress(Timeout), FileLock(folder / f"{operation_id}.lock", timeout=0):
            operation = _read(folder, operation_id)  # it may have ended since the first look
            if operation and operation.state == STATE_RUNNING:
                operation.interrupted = True
    return operation


def _read(folder: Path, operation_id: str) -> Operation | None:
    if not WELL_FORMED_ID.fullmatch(operation_id):
        return None
    try:
        stored = StoredOperation.FromString((folder / f"{operation_id}.pb").read_bytes())
    except (OSError, DecodeError):
        return None
    if stored.version > VERSION:
        raise ApmError(Code.FORMAT_TOO_NEW, f"A newer AgentPM stored the operation {operation_id}. Upgrade to read it.")
    return stored.operation if stored.operation.id == operation_id else None


def _write(folder: Path, operation: Operation) -> None:
    stored = StoredOperation(version=VERSION)
    stored.operation.CopyFrom(operation)  # the constructor would copy a large result three times
    write_atomically(folder / f"{operation.id}.pb", stored.SerializeToString())


def _prune(folder: Path) -> None:
    oldest = time.time() - KEPT_FOR.total_seconds()
    for path in folder.iterdir():
        with suppress(OSError):
            if path.name != "begin.lock" and path.stat().st_mtime < oldest:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
