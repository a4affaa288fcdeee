"""Runs and their logs, in files that any process on the machine can follow."""

import asyncio
import codecs
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from apm_errors import ApmError, Code
from apm_runner.adapters import locks
from apm_runner.adapters.folders import remove_tree
from apm_runner.adapters.records import read_record
from apm_runner.domain.runs import Run
from apm_workspace.files import reporting_write_failure

RUNS_KEPT = 50
_MOST_LOG_BYTES = 20 << 20
_PAGE_BYTES = 1 << 20
_LAST_PROGRAMS_SECONDS = 30
_CUT = b"== The log is full. Only the runner's own lines follow\n"


class _Running:
    def __init__(self, *held: locks.FileLock | None) -> None:
        self._held = held

    def release(self) -> None:
        for lock in filter(None, self._held):
            lock.release()


class FileRunStore:
    """A run holds `alive` itself, and `programs` together with what it starts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "runs"

    def _folders(self) -> list[Path]:
        return sorted((path.parent for path in self._folder.glob("*/run.json")), reverse=True)

    async def begin(self, run: Run) -> _Running:
        deadline = time.monotonic() + _LAST_PROGRAMS_SECONDS
        ended = [folder for folder in self._folders() if not locks.is_held(folder / "alive")]
        while time.monotonic() < deadline and any(locks.is_held(folder / "programs") for folder in ended):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        folder = self._folder / run.id
        with reporting_write_failure(folder):
            for old in ended[RUNS_KEPT - 1 :]:
                remove_tree(old)
            folder.mkdir(mode=0o700, parents=True)  # what agents print is as private as the person's terminal
        running = _Running(locks.lock(folder / "programs"), locks.lock(folder / "alive", with_programs=False))
        self.save(run)
        return running

    def save(self, run: Run) -> None:
        """It is written several times a second, so it is not synced."""
        path = self._folder / run.id / "run.json"
        with reporting_write_failure(path):
            (draft := path.with_suffix(".tmp")).write_bytes(msgspec.json.encode(run))
            draft.replace(path)

    def append_log(self, run_id: str, index: int, text: str) -> None:
        path, content = self._folder / run_id / f"{index}.log", text.encode(errors="replace")
        with reporting_write_failure(path), path.open("ab") as file:
            if (room := _MOST_LOG_BYTES - file.tell()) > 0:
                file.write(content if len(content) < room else content[:room] + b"\n" + _CUT)
            elif text.startswith("== ") and room > -_PAGE_BYTES:
                file.write(content)

    def stops_asked(self, run_id: str) -> set[int]:
        return {int(path.name) for path in (self._folder / run_id).glob("stop/*") if path.name.isdecimal()}

    def ask_to_stop(self, run_id: str, index: int) -> None:
        path = self._folder / run_id / "stop" / str(index)
        with reporting_write_failure(path):
            path.parent.mkdir(exist_ok=True)
            path.touch()

    def runs(self) -> Iterator[Run]:
        """Give the newest first."""
        return filter(None, map(self._read, self._folders()))

    def run(self, run_id: str) -> Run | None:
        return self._read(self._folder / run_id) if re.fullmatch(r"[\w-]{1,64}", run_id) else None

    def _read(self, folder: Path) -> Run | None:
        is_alive = locks.is_held(folder / "alive")  # asked first, since a run writes its last record before it lets go
        try:
            run = read_record(folder / "run.json", Run)
        except ApmError as error:
            if error.code == Code.FORMAT_TOO_NEW:
                raise
            return None  # cut short by a power failure
        if run and run.state == "running" and not is_alive:
            with suppress(OSError):
                run.mark_killed((folder / "run.json").stat().st_mtime)
        return run

    def read_log(self, run_id: str, index: int, offset: int) -> tuple[str, int, bool]:
        """Give a page of whole characters, the offset after it, and whether there is more."""
        try:
            with (self._folder / run_id / f"{index}.log").open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                start = file.seek(max(size + offset, 0) if offset < 0 else min(offset, size))
                content = file.read(_PAGE_BYTES)
        except FileNotFoundError:
            return "", 0, False
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        text, end = decoder.decode(content), start + len(content)
        return text, end - len(decoder.getstate()[0]), end < size
