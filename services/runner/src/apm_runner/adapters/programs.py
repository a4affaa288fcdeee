"""Starting agents under the supervisor, and set-ups and checks as `complete` does."""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from apm_runner.adapters import locks
from apm_runner.adapters.folders import remove_tree
from apm_runner.application.agents import Launch
from apm_runner.domain.work import Work
from apm_workspace.checks import Check, CheckResult, environment_without_keys, run_check

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_LONGEST_LINE = 16 << 20


class LocalPrograms:
    def __init__(self, scratch_of: Callable[[Work], Path]) -> None:
        self._scratch_of = scratch_of

    @contextmanager
    def scratch(self, work: Work) -> Iterator[Path]:
        remove_tree(folder := self._scratch_of(work))
        folder.mkdir(mode=0o700, parents=True)
        try:
            yield folder
        finally:
            remove_tree(folder)

    async def run_shell(self, command: str, folder: Path, seconds: float) -> CheckResult:
        return await run_check(Check(command, seconds), folder)

    async def run_agent(
        self, launch: Launch, folder: Path, prompt: str, on_line: Callable[[str], None], stop: asyncio.Event
    ) -> int | None:
        process, lifeline = _start(launch, folder)
        assert process.stdout
        assert process.stderr
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wait() -> None:
            process.wait()
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(ended.set)

        threading.Thread(target=_send, args=(process.stdin, prompt), daemon=True).start()
        threading.Thread(target=wait, daemon=True).start()
        streams = [_Lines(stream, on_line) for stream in (process.stdout, process.stderr)]
        waits = [asyncio.create_task(event.wait()) for event in (ended, stop)]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            was_stopped = not ended.is_set()
        finally:
            os.close(lifeline)
            waits[1].cancel()
            await waits[0]
            for stream in streams:
                stream.close()
        return None if was_stopped else process.returncode


def _start(launch: Launch, folder: Path) -> tuple["subprocess.Popen[bytes]", int]:
    for path, content in launch.files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    for link, target in launch.links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    theirs, ours = os.pipe()
    try:
        with locks.for_a_program() as held:
            passed = [theirs, *held]
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR, ",".join(map(str, passed)), *launch.argv],
                cwd=folder,
                env={**environment_without_keys(), "PWD": str(folder), **launch.env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=passed,
                start_new_session=True,
            )
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    return process, ours


def _send(stdin: IO[bytes], prompt: str) -> None:
    with suppress(BrokenPipeError), stdin:  # an agent need not read it
        stdin.write(prompt.encode(errors="replace"))


class _Lines:
    def __init__(self, stream: IO[bytes], on_line: Callable[[str], None]) -> None:
        self._stream, self._on_line, self._rest = stream, on_line, bytearray()
        os.set_blocking(stream.fileno(), False)
        asyncio.get_running_loop().add_reader(stream.fileno(), self._read)

    def _read(self) -> bool:
        try:
            chunk = os.read(self._stream.fileno(), 1 << 16)
        except BlockingIOError:
            return False
        if not chunk:
            asyncio.get_running_loop().remove_reader(self._stream.fileno())
        self._rest += chunk
        if b"\n" in chunk:
            *lines, self._rest = self._rest.split(b"\n")
            for line in lines:
                self._tell(line)
        if len(self._rest) > _LONGEST_LINE:
            self._tell_rest()
        return bool(chunk)

    def _tell(self, line: bytearray) -> None:
        self._on_line(line.decode(errors="replace").removesuffix("\r"))

    def _tell_rest(self) -> None:
        rest, self._rest = self._rest, bytearray()
        if rest:
            self._tell(rest)

    def close(self) -> None:
        for _ in range(16):  # more than a pipe holds
            if not self._read():
                break
        self._tell_rest()
        asyncio.get_running_loop().remove_reader(self._stream.fileno())
        self._stream.close()
