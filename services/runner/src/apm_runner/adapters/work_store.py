"""The records of unfinished work, and the locks by which runners share it."""

import asyncio
import os
from itertools import count
from pathlib import Path

import msgspec

from apm_runner.adapters import locks
from apm_runner.adapters.records import read_record
from apm_runner.application.ports import Seat
from apm_runner.domain.work import Work, digest
from apm_workspace.files import write_atomically


class FileSeat:
    """An agent's name, held by a lock. The lock's file is not empty while a claim may stand under that name."""

    def __init__(self, agent: str, lock: locks.FileLock) -> None:
        self.agent, self.release, self._descriptor = agent, lock.release, lock.descriptor

    @property
    def is_occupied(self) -> bool:
        return os.fstat(self._descriptor).st_size > 0

    def occupy(self) -> None:
        os.ftruncate(self._descriptor, 1)

    def vacate(self) -> None:
        os.ftruncate(self._descriptor, 0)


class FileWorkStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, uid: str) -> Path:
        return self._folder / "work" / f"{digest(uid)}.json"

    def all(self) -> list[Work]:
        return [work for path in sorted(self._folder.glob("work/*.json")) if (work := read_record(path, Work))]

    def get(self, uid: str) -> Work | None:
        return read_record(self._path(uid), Work)

    async def save(self, work: Work) -> None:
        await asyncio.to_thread(write_atomically, self._path(work.uid), msgspec.json.encode(work))

    def save_now(self, work: Work) -> None:
        write_atomically(self._path(work.uid), msgspec.json.encode(work))

    def forget(self, work: Work) -> None:
        self._path(work.uid).unlink(missing_ok=True)

    def lock(self, uid: str) -> locks.FileLock | None:
        """Its file stays: a runner may have opened it, and would then lock a file that the next can't see."""
        return locks.lock(self._folder / "locks" / digest(uid))

    def lock_landing(self) -> locks.FileLock | None:
        return locks.lock(self._folder / "locks" / "landing")

    def _seat(self, agent: str, *, occupied: bool) -> FileSeat | None:
        if lock := locks.lock(self._folder / "seats" / agent):
            if (seat := FileSeat(agent, lock)).is_occupied == occupied:
                return seat
            lock.release()
        return None

    def take_seat(self) -> FileSeat:
        seat = next(filter(None, (self._seat(f"runner-{number}", occupied=False) for number in count(1))))
        seat.occupy()
        return seat

    def abandoned_seats(self) -> list[Seat]:
        names = [path.name for path in self._folder.glob("seats/runner-*") if path.stat().st_size]
        return [seat for name in names if (seat := self._seat(name, occupied=True))]
